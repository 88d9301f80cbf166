"""Replays a reader's own history."""

import numpy as np

from r4_common.errors import R4Error
from r4_common.knowledge import Knowledge
from r4_rank.history import History
from r4_rank.learner import Learner
from r4_rank.loading import Past, load_history
from r4_rank.parameters import load_parameters
from r4_rank.rivals import supposed_visit
from r4_rank.visits import Choice, choices
from r4_replay.baselines import personal_baselines
from r4_replay.schedule import train_hourly
from r4_replay.scored import R4, Scored, scored
from r4_train.examples import examples_of
from r4_train.report import LEAST_VISITS_TO_TELL

WITHOUT_SHOWINGS = "Few showings are on record, so each article that you read is set against recent unread ones."
_NOTHING_TO_REPLAY = "There is no reading to replay yet. Read for a few days, or name a click log: `r4 replay DIR`."


def replay_own(knowledge: Knowledge) -> tuple[Scored, str]:
    """Also returns what the reader should know about how the visits were found."""
    impressions = knowledge.impressions()
    history = load_history(knowledge, Past(impressions), knowledge.candidates())
    visits, note = choices(impressions), ""
    if len(visits) < LEAST_VISITS_TO_TELL and len(supposed := _supposed_visits(history)) > len(visits):
        visits, note = supposed, WITHOUT_SHOWINGS
    if not visits:
        raise R4Error(_NOTHING_TO_REPLAY)
    examples = examples_of(Learner(history, None, load_parameters(knowledge)), visits)
    result = scored(0, history, visits, examples, personal_baselines)
    if not result.is_judged.any():
        raise R4Error("The articles that you read have no vectors yet. Run `r4 embedding` first.")
    # The train stage would have had nothing to fit on supposed visits.
    if not note:
        result.scores[R4] = train_hourly(examples).scores(examples).astype(np.float64)
    return result, note


def _supposed_visits(history: History) -> list[Choice]:
    return [visit for at, row in history.read_elsewhere if (visit := supposed_visit(history, row, at))]
