"""Items and actions by number, which is how the models see them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from r4_collab.arrays import Floats, Growing, Ints, Mask, sum_by
from r4_collab.model import DISLIKES, IMPRESSIONS, Event, Query
from r4_collab.ordering import Ordering

MAX_HISTORY = 1000


@dataclass(frozen=True)
class History:
    """One user's latest events, oldest first. An action that the build has not seen is -1."""

    items: Ints
    actions: Ints
    times: Ints
    attributes: Sequence[str] = ()
    """The user's own, such as `country=dk`."""

    @cached_property
    def ages(self) -> Ints:
        """How many distinct moments follow each event: a measure of recency that suits logs of any pace."""
        steps = np.cumsum(np.diff(self.times, prepend=self.times[:1]) > 0)
        return steps[-1:] - steps

    @cached_property
    def slots(self) -> tuple[Ints, Ints]:
        """Each item once, and where among those each event's item stands."""
        return np.unique(self.items, return_inverse=True)

    def recency(self, memory: float) -> Floats:
        """1 for the latest event, and a quarter for one of age `memory`."""
        return 1 / (1 + self.ages / memory) ** 2

    def distinct(self, weights: Floats, chosen: Mask | None = None) -> tuple[Ints, Floats]:
        """Each item once, with the root of the sum of its events' squared weights, so that repeats add ever less."""
        found, slots = self.slots
        totals = np.sqrt(sum_by(slots, weights**2 if chosen is None else weights**2 * chosen, len(found)))
        return found[totals > 0], totals[totals > 0]


class Catalog:
    def __init__(self, items: list[str], actions: list[str], primary: str | None, offerable: Mask) -> None:
        """`offerable` leaves out what is no product, such as the words of a `search` action."""
        self._offerable, self._ordering = Growing(offerable), Ordering()
        self.items, self.actions, self.primary = items, actions, primary
        self._action_numbers = {action: number for number, action in enumerate(actions)}

    @property
    def size(self) -> int:
        return len(self.items)

    @property
    def offerable(self) -> Mask:
        return self._offerable.values

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.items, range(self.size), strict=True))

    def after(self, item: str) -> Iterator[str]:
        """The later ids, in order."""
        return self._ordering.after(self.numbers, item)

    def copy(self) -> "Catalog":
        return Catalog(list(self.items), self.actions, self.primary, self.offerable)

    def add(self, items: Sequence[str]) -> Ints:
        """Their numbers. New ones come after all others, and are not yet offerable."""
        numbers = self.numbers
        for item in items:
            if item not in numbers:
                numbers[item] = len(self.items)
                self.items.append(item)
        self._offerable.grow_to(self.size)
        return self.find(items)

    def action_number(self, action: str) -> int:
        return self._action_numbers.get(action, -1)

    def is_primary(self, actions: Ints) -> Mask:
        return np.ones(len(actions), bool) if self.primary is None else actions == self.action_number(self.primary)

    def find(self, items: Iterable[str]) -> Ints:
        """Unknown items are left out."""
        numbers = self.numbers
        return np.array([numbers[item] for item in items if item in numbers], np.int64)

    def history(self, events: Sequence[Event]) -> History:
        numbers = self.numbers
        rows = [
            (numbers[event.item], self.action_number(event.action), event.timestamp)
            for event in events[-MAX_HISTORY:]
            if event.item in numbers and event.action not in DISLIKES + IMPRESSIONS
        ]
        return History(*np.array(rows, np.int64).reshape(-1, 3).T)

    def allowed(self, query: Query) -> Mask:
        allowed = self.offerable.copy() if query.among is None else self.offerable & self.mask(query.among)
        allowed[self.find(query.exclude)] = False
        return allowed

    def mask(self, items: Iterable[str]) -> Mask:
        mask = np.zeros(self.size, bool)
        mask[self.find(items)] = True
        return mask
