"""What is happening now: each item's heat at several time scales, and who touched what lately.

It hears of each user's first event on each item. Serving feeds it as events arrive, and training feeds it a log up
to each moment, so both see the same. Its "now" is its newest event.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from r4_collab.arrays import Floats, Growing, Ints, load_array, save_arrays
from r4_collab.dataset import Dataset
from r4_collab.model import HALF_LIVES
from r4_collab.parts import in_parts
from r4_common import clock

RECENT_TOUCHES = 20_000
LONGEST_SILENCE = 7 * clock.DAY
"""A longer one counts as this long, so that one event after an old log's end does not make all the rest cold."""
_NEGLIGIBLE_EXPONENT = -100


class Touches(NamedTuple):
    users: Ints
    items: Ints
    times: Ints

    def cut(self, chosen: slice) -> "Touches":
        return Touches(*(column[chosen] for column in self))


def touches_of(data: Dataset) -> Touches:
    firsts = data.first_touches()
    return Touches(data.users[firsts], data.items[firsts], data.times[firsts])


class Pulse:
    def __init__(self, size: int) -> None:
        self.now = 0
        self.revision = 0
        """Grows with every event, and with every item that is added or described."""
        self._heat = {scale: Growing(np.full(size, -np.inf), -np.inf) for scale in HALF_LIVES}
        self._totals = np.full(len(HALF_LIVES), -np.inf)
        self._first, self._last, self._described = (Growing(np.full(size, np.nan), np.nan) for _ in range(3))
        self._began = Growing(np.full(size, np.nan), np.nan)
        self._recent = [Growing(np.zeros(0, np.int64)) for _ in Touches._fields]

    @property
    def first(self) -> Floats:
        """When each item was first touched; NaN if never."""
        return self._first.values

    @property
    def began(self) -> Floats:
        """The same by the clock: no silence moves it, and events without a time do not count."""
        return self._began.values

    @property
    def last(self) -> Floats:
        return self._last.values

    @property
    def described(self) -> Floats:
        """When each item was published, or else first described, if that is known."""
        return self._described.values

    @property
    def born(self) -> Floats:
        return np.asarray(np.fmin(self.first, self.described))

    @property
    def recent(self) -> Touches:
        return Touches(*(column.values[-RECENT_TOUCHES:] for column in self._recent))

    def heat(self, scale: str) -> Floats:
        """The binary logarithm of each item's decayed count of users, plus a constant that grows with time."""
        return self._heat[scale].values

    def counts(self, scale: str, items: Ints) -> Floats:
        return np.asarray(np.exp2(self.heat(scale)[items] - self.now / HALF_LIVES[scale]))

    def total(self, scale: str) -> float:
        return float(np.exp2(self._totals[list(HALF_LIVES).index(scale)] - self.now / HALF_LIVES[scale]))

    def describe(self, items: Ints, dates: Floats) -> None:
        self.revision += 1
        self.described[items] = dates

    def grow_to(self, size: int) -> None:
        self.revision += 1
        for array in (*self._heat.values(), self._first, self._began, self._last, self._described):
            array.grow_to(size)

    def add(self, touches: Touches) -> None:
        for part in in_parts(touches):
            self._add(Touches(*part))

    def _add(self, touches: Touches) -> None:
        self.revision += 1
        # A date in the future must not age everything else.
        times = np.minimum(touches.times, clock.now())
        np.fmin.at(self.began, touches.items, np.where(times > 0, times, np.nan))
        latest = np.maximum.accumulate(np.maximum(times, self.now))
        silent = np.cumsum(np.maximum(np.diff(latest, prepend=self.now) - LONGEST_SILENCE, 0))
        if silent[-1]:
            self._move_forward(int(silent[-1]))
            times = times + silent[-1] - silent
        self.now = int(latest[-1])
        self._warm(touches.items, times)
        np.fmin.at(self.first, touches.items, times.astype(float))
        np.fmax.at(self.last, touches.items, times.astype(float))
        if len(self._recent[0].values) > 2 * RECENT_TOUCHES:
            self._recent = list(map(Growing, self.recent))
        for column, values in zip(self._recent, touches._replace(times=times), strict=True):
            column.extend(values[-RECENT_TOUCHES:])

    def _warm(self, items: Ints, times: Ints) -> None:
        order = np.argsort(items)
        items, times = items[order], times[order]
        starts = np.flatnonzero(np.diff(items, prepend=-1))
        # Counted back from each item's latest touch, no sum overflows or vanishes.
        latest = np.maximum.reduceat(times, starts)
        ages, items = np.repeat(latest, np.diff(starts, append=len(times))) - times, items[starts]
        for number, (scale, half_life) in enumerate(HALF_LIVES.items()):
            counts = np.add.reduceat(np.exp2(np.maximum(ages / -half_life, _NEGLIGIBLE_EXPONENT)), starts)
            added = latest / half_life + np.log2(counts)
            self.heat(scale)[items] = np.logaddexp2(self.heat(scale)[items], added)
            self._totals[number] = np.logaddexp2.reduce(added, initial=self._totals[number])

    def _move_forward(self, seconds: int) -> None:
        for scale, half_life in HALF_LIVES.items():
            self.heat(scale)[:] += seconds / half_life
        self._totals += seconds / np.array(list(HALF_LIVES.values()))
        for times in (self._first, self._last, self._recent[-1]):
            times.values += seconds

    def save(self, folder: Path) -> None:
        heat, recent = np.stack([self.heat(scale) for scale in HALF_LIVES]), np.stack(self.recent)
        now, seen = np.array([self.now]), np.stack([self.first, self.began, self.last])
        save_arrays(folder, now=now, heat=heat, totals=self._totals, seen=seen, recent=recent)

    @classmethod
    def load(cls, folder: Path) -> Self:
        pulse = cls((heat := load_array(folder, "heat")).shape[1])
        pulse.now, pulse._totals = int(load_array(folder, "now")[0]), load_array(folder, "totals").copy()
        for scale, values in zip(HALF_LIVES, heat, strict=True):
            pulse.heat(scale)[:] = values
        pulse.first[:], pulse.began[:], pulse.last[:] = load_array(folder, "seen")
        pulse._recent = list(map(Growing, load_array(folder, "recent")))
        return pulse

    @classmethod
    def of(cls, data: Dataset) -> Self:
        pulse = cls(data.catalog.size)
        pulse.add(touches_of(data.without_dislikes()))
        return pulse
