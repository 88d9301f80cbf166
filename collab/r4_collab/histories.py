"""Each user's events: those in the build, and those that the log has gained since."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import filterfalse, pairwise
from typing import NamedTuple

import numpy as np

from r4_collab.arrays import Ints
from r4_collab.catalog import MAX_HISTORY, History
from r4_collab.dataset import Dataset
from r4_collab.events import Table, from_table
from r4_collab.log import EventLog, Revision
from r4_collab.model import DISLIKES, IMPRESSIONS, Event


class Past(NamedTuple):
    """All that one user did, as numbers and oldest first."""

    items: Ints
    actions: Ints
    times: Ints
    disliked: Ints
    is_known: bool

    def latest(self, attributes: Sequence[str]) -> History:
        return History(self.items[-MAX_HISTORY:], self.actions[-MAX_HISTORY:], self.times[-MAX_HISTORY:], attributes)


class Histories:
    def __init__(self, log: EventLog, data: Dataset, built: Revision, erasures: int) -> None:
        self._data = data
        self._is_erased = log.erased_since(built.end) if erasures != built.erasures else lambda _: False
        # A large import stays in Arrow until one of its users is asked for.
        self._unread: dict[str, list[tuple[Table, int, int]]] = {}
        self._newer: dict[str, list[Event]] = {}

    def add(self, events: Table) -> None:
        encoded = events["user"].combine_chunks().dictionary_encode()
        codes = encoded.indices.to_numpy()
        events = events.take(np.argsort(codes, kind="stable"))
        bounds = pairwise([0, *np.cumsum(np.bincount(codes)).tolist()])
        for user, (start, end) in zip(encoded.dictionary.to_pylist(), bounds, strict=True):
            self._unread.setdefault(user, []).append((events, start, end))

    def of(self, user: str) -> list[Event]:
        built = [] if self._is_erased(user) else self._data.events_of(user)
        return [event for event in built if event.action not in IMPRESSIONS] + self._newer_of(user)

    def past(self, user: str | None, given: Sequence[Event] = ()) -> Past:
        """`given` are events that count as the user's too."""
        data, catalog = self._data, self._data.catalog
        number = None if user is None or self._is_erased(user) else data.number_of(user)
        span = slice(0) if number is None else data.span(number)
        built = np.stack([data.items[span], data.actions[span], data.times[span]], axis=1)
        disliked = built[np.isin(built[:, 1], list(map(catalog.action_number, DISLIKES))), 0]
        built = built[~np.isin(built[:, 1], list(map(catalog.action_number, DISLIKES + IMPRESSIONS)))]

        events = [*(() if user is None else self._newer_of(user)), *given]
        known = [event for event in events if event.item in catalog.numbers and event.action not in IMPRESSIONS]
        disliked = np.append(disliked, catalog.find(event.item for event in known if event.action in DISLIKES))
        newer = [
            (catalog.numbers[event.item], catalog.action_number(event.action), event.timestamp)
            for event in known
            if event.action not in DISLIKES
        ]
        rows = np.concatenate([built, np.array(newer, np.int64).reshape(-1, 3)])
        items, actions, times = rows[np.argsort(rows[:, 2], kind="stable")].T
        return Past(items, actions, times, disliked, number is not None or bool(events))

    def users(self, after: str = "") -> Iterator[str]:
        """In order. One may come twice."""
        ids, newer = self._data.user_ids, self._unread.keys() | self._newer.keys()
        built = (held.as_py() for held in ids[bisect_right(ids, after, key=lambda held: held.as_py()) :])
        return heapq.merge(filterfalse(self._is_erased, built), sorted(user for user in newer if user > after))

    def _newer_of(self, user: str) -> list[Event]:
        for events, start, end in self._unread.pop(user, ()):
            self._newer.setdefault(user, []).extend(from_table(events.slice(start, end - start)))
        return self._newer.get(user, [])
