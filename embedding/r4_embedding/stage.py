"""Embedding: encodes new text, and folds new reading into the profiles."""

from collections.abc import Iterable

from r4_common import keys
from r4_common.gate import Gate
from r4_common.knowledge import Knowledge
from r4_common.stage import Outcome, Run, Stage


def _inputs(knowledge: Knowledge) -> object:
    return knowledge.settings.model_name, [knowledge.config(keys.FEEDBACK, source) for source in keys.OTHER_SOURCES]


def _work(run: Run) -> Iterable[Outcome]:
    from r4_embedding.work import embed

    return embed(run)


STAGE = Stage(
    "embedding",
    Gate(
        "there is no new reading, interest or text",
        watches=(keys.FEEDBACK, keys.PREFERENCES),
        inputs=_inputs,
        due=lambda knowledge: knowledge.has_new_text(),
    ),
    _work,
    units=("texts encoded", "interests"),
)
