"""Learns the prior's weights for one reader: a Bayesian conditional logit, centred on the defaults."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from r4_common.clock import DAY
from r4_rank.crowd import Crowd
from r4_rank.features import Features, features_of_visits
from r4_rank.history import History
from r4_rank.parameters import Parameters
from r4_rank.prior import BOUNDS, BOUNDS_ON_A_PAGE, DEFAULTS, DEVIATIONS, Weights, fixed_part, signals
from r4_rank.rivals import supposed_visit
from r4_rank.visits import Choice, offsets_of

MOST_SHOWINGS = 1000
MOST_SUPPOSED = 40
_MEMORY = 90 * DAY
_VISITS_THAT_SUFFICE = 3
_SITTING = 1800
_MOST_STEPS = 20
_CLOSE_ENOUGH = 1e-3

Doubles = NDArray[np.float64]


class _Evidence(NamedTuple):
    known_at: int
    table: NDArray[np.float32]
    """A row for each article: its signals, then the rest of its log-odds, then 1 if it was chosen."""


class Taught(NamedTuple):
    among_all: Weights
    """For picking a page among all candidates, as a reader does who reads elsewhere."""
    on_a_page: Weights
    """For ordering a page."""


class Learner:
    """The most probable weights as of any moment, given what was settled before it."""

    def __init__(self, history: History, crowd: Crowd | None, parameters: Parameters) -> None:
        self.history, self.crowd, self.parameters = history, crowd, parameters
        self._shown: list[_Evidence] = []
        self._supposed: dict[tuple[int, int], _Evidence | None] = {}

    def add(self, visits: Sequence[Choice], features: Features) -> None:
        found = (each for visit, each in zip(visits, _evidence(visits, features), strict=True) if _teaches(visit))
        self._shown = sorted([*self._shown, *found], key=_known_at)

    def among_all(self, moment: int) -> Weights:
        return _fitted(self._shown_before(moment), self._supposed_before(moment), 1, BOUNDS)

    def on_a_page(self, moment: int) -> Weights:
        """Reading elsewhere tells little of this, since its rivals may never have been seen. It only stands in."""
        shown = self._shown_before(moment)
        if len(shown) >= _VISITS_THAT_SUFFICE:
            return _fitted(shown, [], 0, BOUNDS_ON_A_PAGE)
        return _fitted(shown, self._supposed_before(moment), (1 + len(shown)) ** -2, BOUNDS_ON_A_PAGE)

    def _shown_before(self, moment: int) -> list[_Evidence]:
        first, end = (bisect_left(self._shown, edge, key=_known_at) for edge in (moment - _MEMORY, moment))
        recent = self._shown[max(first, end - MOST_SHOWINGS // 2) : end]
        return recent[_first_kept([len(each.table) for each in recent]) :]

    def _supposed_before(self, moment: int) -> list[_Evidence]:
        history = self.history
        first, end = (bisect_left(history.read_elsewhere, (edge, 0)) for edge in (moment - _MEMORY, moment))
        reads = history.read_elsewhere[max(first, end - MOST_SUPPOSED) : end]
        new = {(at, row): supposed_visit(history, row, at) for at, row in reads if (at, row) not in self._supposed}
        self._supposed |= dict.fromkeys(new)
        if visits := {read: visit for read, visit in new.items() if visit}:
            columns = features_of_visits(history, self.crowd, list(visits.values()), self.parameters)
            self._supposed |= zip(visits, _evidence(list(visits.values()), columns), strict=True)
        return [found for read in reads if (found := self._supposed[read])]


def current_weights(history: History, crowd: Crowd | None, moment: int, parameters: Parameters) -> Taught:
    visits = [visit for visit in history.visits if moment - _MEMORY <= visit.at < moment]
    visits = visits[_first_kept([len(visit.urls) for visit in visits]) :]
    learner = Learner(history, crowd, parameters)
    learner.add(visits, features_of_visits(history, crowd, visits, parameters))
    return Taught(learner.among_all(moment), learner.on_a_page(moment))


def _teaches(visit: Choice) -> bool:
    return not visit.is_supposed and len(set(visit.chosen)) == 2


def _evidence(visits: Sequence[Choice], features: Features) -> list[_Evidence]:
    chosen = [each for visit in visits for each in visit.chosen]
    table = np.column_stack([signals(features), fixed_part(features) + offsets_of(visits), chosen]).astype(np.float32)
    tables = np.split(table, np.cumsum([len(visit.urls) for visit in visits], dtype=np.int64))
    return [_Evidence(max(visit.at, visit.settled_at), each) for visit, each in zip(visits, tables, strict=False)]


def _fitted(shown: list[_Evidence], supposed: list[_Evidence], trust_in_supposed: float, bounds: Doubles) -> Weights:
    if not (shown or supposed):
        return DEFAULTS
    # The reads of one sitting are like the clicks of one visit.
    times = np.array([each.known_at for each in supposed])
    in_its_sitting = (abs(times[:, None] - times) <= _SITTING).sum(axis=1)
    trust = np.concatenate([np.ones(len(shown)), trust_in_supposed / np.sqrt(in_its_sitting)])
    return _posterior_mode([each.table for each in shown + supposed], trust, bounds)


def _known_at(evidence: _Evidence) -> int:
    return evidence.known_at


def _first_kept(sizes: list[int]) -> int:
    return len(sizes) - int(np.searchsorted(np.cumsum(sizes[::-1]), MOST_SHOWINGS, side="right"))


def _posterior_mode(tables: list[NDArray[np.float32]], trust: Doubles, bounds: Doubles) -> Weights:
    """By Newton's method within the bounds, in units of the prior's deviations. `trust` weighs each visit."""
    table, sizes = np.concatenate(tables, dtype=np.float64), np.array([len(each) for each in tables])
    starts = np.cumsum(sizes) - sizes
    x, at_defaults = table[:, :-2] * DEVIATIONS, table[:, :-2] @ DEFAULTS + table[:, -2]
    # Five clicks in one visit are not five times the evidence.
    clicks = np.add.reduceat(table[:, -1], starts)
    chosen = table[:, -1] * np.repeat(trust / np.sqrt(clicks), sizes)
    mass = trust * np.sqrt(clicks)

    def loss_and_chances(shift: Doubles) -> tuple[float, Doubles]:
        scores = at_defaults + x @ shift
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        odds = np.exp(scores)
        totals = np.add.reduceat(odds, starts)
        return float(mass @ np.log(totals) - chosen @ scores + shift @ shift / 2), odds / np.repeat(totals, sizes)

    shift, (least, most) = np.zeros(len(DEFAULTS)), (bounds - DEFAULTS) / DEVIATIONS
    loss, chances = loss_and_chances(shift)
    for _ in range(_MOST_STEPS):
        expected, means = chances * np.repeat(mass, sizes), np.add.reduceat(x * chances[:, None], starts)
        gradient = (expected - chosen) @ x + shift
        curvature = (x.T * expected) @ x - (means.T * mass) @ means + np.eye(len(shift))
        free = np.flatnonzero(np.where(gradient > 0, shift > least, shift < most))
        step = np.zeros(len(shift))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        if step @ gradient < _CLOSE_ENOUGH:
            break
        while (tried := loss_and_chances(np.clip(shift - step, least, most)))[0] > loss:
            step /= 2
        shift, (loss, chances) = np.clip(shift - step, least, most), tried
    return np.asarray(DEFAULTS + DEVIATIONS * shift)
