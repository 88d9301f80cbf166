"""Each user's events: those in the build, and those that the log has gained since."""

import threading
from itertools import pairwise

import numpy as np

from r4_collab.dataset import Dataset
from r4_collab.events import Table, from_table
from r4_collab.log import EventLog, Revision
from r4_collab.model import Event


class Histories:
    def __init__(self, log: EventLog, data: Dataset | None, built: Revision) -> None:
        self._log, self._data, self._built = log, data, built
        self._lock = threading.Lock()
        self._followed = built
        # A large import stays in Arrow until one of its users is asked for.
        self._unread: dict[str, list[tuple[Table, int, int]]] = {}
        self._newer: dict[str, list[Event]] = {}

    def of(self, user: str) -> list[Event]:
        with self._lock:
            self._catch_up()
            for events, start, end in self._unread.pop(user, ()):
                self._newer.setdefault(user, []).extend(from_table(events.slice(start, end - start)))
            newer = list(self._newer.get(user, ()))
        is_erased = self._followed.erasures != self._built.erasures and self._log.erased_since(user, self._built.end)
        return newer if is_erased or self._data is None else self._data.events_of(user) + newer

    def users(self) -> list[str]:
        with self._lock:
            self._catch_up()
            newer = self._unread.keys() | self._newer.keys()
        known = sorted(newer.union(self._data.user_ids.to_pylist() if self._data else ()))
        return known if self._followed.erasures == self._built.erasures else [user for user in known if self.of(user)]

    def _catch_up(self) -> None:
        revision, cursor = self._log.revision(), self._followed.end
        if revision.erasures != self._followed.erasures:
            self._unread, self._newer, cursor = {}, {}, self._built.end
        if revision.end > cursor:
            events, cursor = self._log.follow(cursor)
            encoded = events["user"].combine_chunks().dictionary_encode()
            codes = encoded.indices.to_numpy()
            events = events.take(np.argsort(codes, kind="stable"))
            bounds = pairwise([0, *np.cumsum(np.bincount(codes)).tolist()])
            for user, (start, end) in zip(encoded.dictionary.to_pylist(), bounds, strict=True):
                self._unread.setdefault(user, []).append((events, start, end))
        self._followed = Revision(cursor, revision.erasures)
