"""Scores every visit of a log's last period with what the product would have known, and have learnt, by then."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from r4_common.console import progress
from r4_rank.crowd import Crowd
from r4_rank.history import History
from r4_rank.learner import Learner
from r4_rank.parameters import Parameters
from r4_rank.prior import Weights
from r4_rank.rivals import supposed_visit
from r4_rank.timeline import Ints, Timeline
from r4_rank.visits import Choice
from r4_replay.baselines import MOST_CLICKED_WITHIN, personal_baselines
from r4_replay.log import Visit
from r4_replay.schedule import Schedule, train_hourly
from r4_replay.scored import R4, Scored, all_of, scored
from r4_replay.world import World
from r4_train.examples import Examples, examples_of, in_time_order, joined
from r4_train.metrics import Doubles


@dataclass
class Replayed:
    visits: list[Visit]
    """In the order of `scored`."""
    scored: Scored
    weights: Weights
    """The prior's, at each visit."""
    schedules: dict[str, Schedule]
    """By reader. In a crowd they all share one."""


class Engine:
    def __init__(self, world: World, is_crowd: bool) -> None:
        self.world = world
        self.last_period = len(world.visits) - 1
        # Features see only what lies before their moment, so one crowd serves all periods.
        self.crowd = Crowd(world.activity(self.last_period)) if is_crowd else None

    def history(self, reader: str, period: int) -> History:
        return History(self.world.catalog, self.world.impressions(reader, period))

    def baselines(self, history: History, rows: Ints, moments: Ints) -> dict[str, Doubles]:
        return personal_baselines(history, rows, moments) | {
            name: self._clicks.count(rows, moments, window).astype(np.float64)
            for name, window in MOST_CLICKED_WITHIN.items()
        }

    def run(self) -> Replayed:
        latest = self.world.visits[-1]
        readers = [reader for reader in self.world.readers if self.crowd or reader in latest]
        parts: list[Scored] = []
        pooled: list[Examples] = []
        waiting: list[Examples] = []
        visits: list[Visit] = []
        schedules = {}
        with progress("Replaying readers", len(readers)) as advance:
            for code, reader in enumerate(readers):
                history, choices, examples, for_trees = self._examples(reader)
                if reader in latest:
                    waiting.append(examples.shown())
                    parts.append(scored(code, history, choices, waiting[-1], self.baselines))
                    pairs = zip(latest[reader], choices, strict=True)
                    visits += [visit._replace(shown=choice.urls) for visit, choice in pairs]
                if self.crowd:
                    pooled += for_trees
                else:
                    schedules[reader] = train_hourly(joined(for_trees))
                advance(1)
        readers = [reader for reader in readers if reader in latest]
        if self.crowd:
            schedules = dict.fromkeys(readers, _train_on_all(pooled))
        result = all_of(parts)
        scores = [schedules[reader].scores(examples) for reader, examples in zip(readers, waiting, strict=True)]
        result.scores[R4] = np.concatenate(scores, dtype=np.float64)
        return Replayed(visits, result, np.concatenate([examples.weights for examples in waiting]), schedules)

    def _examples(self, reader: str) -> tuple[History, list[Choice], Examples, list[Examples]]:
        """Those of the last period in which the reader came, and for each period those that had showings."""
        learner, for_trees = Learner(), []
        for period, visits in enumerate(self.world.visits):
            if reader in visits:
                history = self.history(reader, period)
                choices = [_choice(history, visit) for visit in visits[reader]]
                examples = examples_of(history, self.crowd, choices, Parameters(), learner)
                had_showings = np.array([bool(visit.shown) for visit in visits[reader]])
                for_trees.append(examples if had_showings.all() else examples.take(np.flatnonzero(had_showings)))
        return history, choices, examples, for_trees

    @cached_property
    def _clicks(self) -> Timeline:
        row_of = self.world.catalog.row_of
        visits = (visit for period in self.world.log.periods for visit in period.visits)
        clicks = [(row_of[key], visit.at) for visit in visits for key in visit.clicked]
        return Timeline(*np.array(clicks, np.int64).reshape(-1, 2).T)


def _choice(history: History, visit: Visit) -> Choice:
    if visit.shown:
        return Choice(visit.at, visit.shown, [key in visit.clicked for key in visit.shown])
    key = visit.clicked[0]
    return supposed_visit(history, history.catalog.row_of[key], visit.at) or Choice(visit.at, [key], [True])


def _train_on_all(parts: list[Examples]) -> Schedule:
    """Empties `parts`, which take most of a replay's memory."""
    everyone = joined(parts)
    parts.clear()
    everyone = in_time_order(everyone)
    with progress("Training", len(everyone)) as advance:
        return train_hourly(everyone, advance)
