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
from r4_rank.prior import BOUNDS, DEFAULTS, DEVIATIONS, Weights, fixed_part, signals
from r4_rank.rivals import supposed_visit
from r4_rank.visits import Choice, offsets_of

MOST_SHOWINGS = 1000
MOST_SUPPOSED = 40
_MEMORY = 90 * DAY
# With this many real visits, a supposed one counts half: its rivals may never have been seen.
_VISITS_THAT_HALVE_SUPPOSED = 2
_MOST_STEPS = 20
_CLOSE_ENOUGH = 1e-3

Doubles = NDArray[np.float64]


class _Evidence(NamedTuple):
    known_at: int
    table: NDArray[np.float32]
    """A row for each article: its signals, then the rest of its log-odds, then 1 if it was chosen."""


class Learner:
    def __init__(self) -> None:
        self._shown: list[_Evidence] = []
        self._supposed: list[_Evidence] = []

    def add(self, visits: Sequence[Choice], features: Features) -> None:
        self._shown = sorted(self._shown + _evidence(visits, features, supposed=False), key=_known_at)

    def suppose(self, history: History, crowd: Crowd | None, first: int, last: int, parameters: Parameters) -> None:
        """Takes in the reading without showings that moments from `first` to `last` learn from."""
        reads = history.read_elsewhere
        start, end = (bisect_left(reads, (moment, 0)) for moment in (first, last))
        found = (supposed_visit(history, row, at) for at, row in reads[max(start - MOST_SUPPOSED, 0) : end])
        visits = [visit for visit in found if visit]
        self._supposed = _evidence(visits, features_of_visits(history, crowd, visits, parameters), supposed=True)

    def weights(self, moment: int) -> Weights:
        """The most probable, given what was settled before `moment`."""
        shown, supposed = (_recent(each, moment) for each in (self._shown, self._supposed))
        shown, supposed = shown[_first_kept([len(each.table) for each in shown]) :], supposed[-MOST_SUPPOSED:]
        if not (shown or supposed):
            return DEFAULTS
        doubt = _VISITS_THAT_HALVE_SUPPOSED / (_VISITS_THAT_HALVE_SUPPOSED + len(shown))
        trust = np.repeat([1.0, doubt], [len(shown), len(supposed)])
        return _posterior_mode([each.table for each in shown + supposed], trust)


def current_weights(history: History, crowd: Crowd | None, moment: int, parameters: Parameters) -> Weights:
    visits = [visit for visit in history.visits if moment - _MEMORY <= visit.at < moment]
    visits = visits[_first_kept([len(visit.urls) for visit in visits]) :]
    learner = Learner()
    learner.add(visits, features_of_visits(history, crowd, visits, parameters))
    learner.suppose(history, crowd, moment, moment, parameters)
    return learner.weights(moment)


def _evidence(visits: Sequence[Choice], features: Features, supposed: bool) -> list[_Evidence]:
    chosen = [each for visit in visits for each in visit.chosen]
    table = np.column_stack([signals(features), fixed_part(features) + offsets_of(visits), chosen]).astype(np.float32)
    found, start = [], 0
    for visit in visits:
        if visit.is_supposed == supposed and len(set(visit.chosen)) == 2:
            found.append(_Evidence(max(visit.at, visit.settled_at), table[start : start + len(visit.urls)]))
        start += len(visit.urls)
    return found


def _known_at(evidence: _Evidence) -> int:
    return evidence.known_at


def _recent(evidence: list[_Evidence], moment: int) -> list[_Evidence]:
    first, end = (bisect_left(evidence, edge, key=_known_at) for edge in (moment - _MEMORY, moment))
    return evidence[max(first, end - MOST_SHOWINGS // 2) : end]


def _first_kept(sizes: list[int]) -> int:
    return len(sizes) - int(np.searchsorted(np.cumsum(sizes[::-1]), MOST_SHOWINGS, side="right"))


def _posterior_mode(tables: list[NDArray[np.float32]], trust: Doubles) -> Weights:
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

    shift, (least, most) = np.zeros(len(DEFAULTS)), (BOUNDS - DEFAULTS) / DEVIATIONS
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
