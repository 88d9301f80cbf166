"""Feeds and provider packages in, embedded entry packages out."""

from collections.abc import Iterator

from r4_common.gate import Gate
from r4_common.knowledge import Knowledge
from r4_common.stage import Outcome, Run, Stage


def _has_sources(knowledge: Knowledge) -> bool:
    return bool(knowledge.settings.providers or knowledge.polled_feeds())


def _work(run: Run) -> Iterator[Outcome]:
    from r4_sync.work import sync, take_first_look

    if run.settings.first_look:
        yield take_first_look(run.readers[0], run.started_at)
    else:
        yield sync(run.readers[0], run.started_at, run.force)


STAGE = Stage(
    "sync",
    Gate("there are no feeds; add some with `r4 feeds add` or `r4 feeds import`", due=_has_sources),
    _work,
    units=("feeds polled", "articles packaged"),
)
