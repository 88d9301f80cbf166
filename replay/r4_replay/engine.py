"""Scores every visit of a log's last period with what the product would have known, and have learnt, by then."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from r4_common.console import progress
from r4_rank.crowd import Crowd
from r4_rank.history import History
from r4_rank.parameters import Parameters
from r4_rank.timeline import Ints, Timeline
from r4_replay.baselines import MOST_CLICKED_WITHIN, personal_baselines
from r4_replay.log import Visit
from r4_replay.schedule import Schedule, train_hourly
from r4_replay.scored import R4, Scored, all_of, scored
from r4_replay.world import World
from r4_train.examples import Examples, examples_of, in_time_order, joined
from r4_train.metrics import Doubles
from r4_train.visits import Choice


@dataclass
class Replayed:
    visits: list[Visit]
    """In the order of `scored`."""
    scored: Scored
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
        schedules = {}
        with progress("Replaying readers", len(readers)) as advance:
            for code, reader in enumerate(readers):
                history, periods = self._examples(reader)
                if reader in latest:
                    waiting.append(periods[-1])
                    parts.append(scored(code, history, _choices(latest[reader]), waiting[-1], self.baselines))
                if self.crowd:
                    pooled += periods
                else:
                    schedules[reader] = train_hourly(joined(periods))
                advance(1)
        readers = [reader for reader in readers if reader in latest]
        if self.crowd:
            schedules = dict.fromkeys(readers, _train_on_all(pooled))
        result = all_of(parts)
        scores = [schedules[reader].scores(examples) for reader, examples in zip(readers, waiting, strict=True)]
        result.scores[R4] = np.concatenate(scores, dtype=np.float64)
        return Replayed([visit for reader in readers for visit in latest[reader]], result, schedules)

    def _examples(self, reader: str) -> tuple[History, list[Examples]]:
        """For each period in which the reader came, with the history of the last."""
        periods = []
        for period, visits in enumerate(self.world.visits):
            if reader in visits:
                history = self.history(reader, period)
                periods.append(examples_of(history, self.crowd, _choices(visits[reader]), Parameters()))
        return history, periods

    @cached_property
    def _clicks(self) -> Timeline:
        row_of = self.world.catalog.row_of
        visits = (visit for period in self.world.log.periods for visit in period.visits)
        clicks = [(row_of[key], visit.at) for visit in visits for key in visit.clicked]
        return Timeline(*np.array(clicks, np.int64).reshape(-1, 2).T)


def _choices(visits: Sequence[Visit]) -> list[Choice]:
    return [Choice(visit.at, visit.shown, [key in visit.clicked for key in visit.shown]) for visit in visits]


def _train_on_all(parts: list[Examples]) -> Schedule:
    """Empties `parts`, which take most of a replay's memory."""
    everyone = joined(parts)
    parts.clear()
    everyone = in_time_order(everyone)
    with progress("Training", len(everyone)) as advance:
        return train_hourly(everyone, advance)
