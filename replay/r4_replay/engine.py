"""Scores every visit of a log's last period with what the product would have known, and have learnt, by then."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from r4_common.console import progress
from r4_rank.crowd import Crowd
from r4_rank.history import History
from r4_rank.learner import Learner
from r4_rank.parameters import Parameters
from r4_rank.rivals import supposed_visit
from r4_rank.timeline import Ints, Timeline
from r4_rank.visits import Choice
from r4_replay.baselines import MOST_CLICKED_WITHIN, personal_baselines
from r4_replay.log import Visit
from r4_replay.schedule import Schedule, train_hourly
from r4_replay.scored import R4, Scored, all_of, scored
from r4_replay.world import World
from r4_train.examples import Examples, examples_of, in_time_order, joined, pools_of
from r4_train.metrics import Doubles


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
        everyones: list[Examples] = []
        pools: list[Examples] = []
        waiting: list[Examples] = []
        visits: list[Visit] = []
        schedules = {}
        with progress("Replaying readers", len(readers)) as advance:
            for code, reader in enumerate(readers):
                learner, own = Learner(History(self.world.catalog, []), self.crowd, Parameters()), []
                for period in (number for number, by_reader in enumerate(self.world.visits) if reader in by_reader):
                    history = learner.history = self.history(reader, period)
                    choices = [_choice(history, visit) for visit in self.world.visits[period][reader]]
                    examples = examples_of(learner, choices)
                    own.append(_with_showings(examples, choices))
                    if self.crowd and len(own[-1]):
                        pools.append(pools_of(learner, choices))
                if reader in latest:
                    waiting.append(examples)
                    parts.append(scored(code, history, choices, examples, self.baselines))
                    pairs = zip(latest[reader], choices, strict=True)
                    visits += [visit._replace(shown=choice.urls) for visit, choice in pairs]
                if self.crowd:
                    everyones += own
                else:
                    schedules[reader] = train_hourly(joined(own))
                advance(1)
        readers = [reader for reader in readers if reader in latest]
        if self.crowd:
            schedules = dict.fromkeys(readers, _train_on_all(everyones, pools))
        result = all_of(parts)
        scores = [schedules[reader].scores(examples) for reader, examples in zip(readers, waiting, strict=True)]
        result.scores[R4] = np.concatenate(scores, dtype=np.float64)
        return Replayed(visits, result, schedules)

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
    among_rivals = supposed_visit(history, history.catalog.row_of[key], visit.at)
    return among_rivals or Choice(visit.at, [key], [True], is_supposed=True)


def _with_showings(examples: Examples, choices: list[Choice]) -> Examples:
    """Train fits no trees on supposed visits."""
    kept = np.flatnonzero([not choice.is_supposed for choice in choices])
    return examples if len(kept) == len(examples) else examples.take(kept)


def _train_on_all(visits: list[Examples], pools: list[Examples]) -> Schedule:
    everyones = _drained(visits)
    with progress("Training", len(everyones)) as advance:
        return train_hourly(everyones, _drained(pools) if pools else None, advance)


def _drained(parts: list[Examples]) -> Examples:
    """Empties `parts`, which take most of a replay's memory."""
    whole = joined(parts)
    parts.clear()
    return in_time_order(whole)
