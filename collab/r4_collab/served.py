"""The record of the lists that callers were given."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from r4_collab.journal import Journal, erasure_key
from r4_collab.journal_files import journal_place
from r4_common import clock
from r4_common.console import log
from r4_common.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

MOST_WAITING_ITEMS = 1_000_000
_ITEMS_A_LIST_WEIGHS = 10
"""A list takes about as much memory as this many of its items."""
_LISTS_PER_STEP = 500
"""Arrow holds the GIL while it converts, and requests go on between steps."""


class Placing(NamedTuple):
    """A list's part in an experiment."""

    experiment: str
    salt: str
    """Tells the experiment from an earlier one of the same name."""
    arm: str
    as_planned: bool
    """False if the arm's model could not answer, or a rule on trial had been changed."""


class Served(NamedTuple):
    timestamp: int
    request_id: str
    user: str | None
    kind: str
    model: str
    first: int
    """The place of its first item, from 1."""
    items: Sequence[str]
    cursor: int
    """The end of the event log then. Events before it cannot have followed from the list, whatever their times."""
    placings: Sequence[Placing] = ()


class ServedLog(Journal):
    place = journal_place("collab/served")

    def schema(self) -> pa.Schema:
        import pyarrow as pa

        text, number = pa.string(), pa.int64()
        placing = pa.struct(zip(Placing._fields, (text, text, text, pa.bool_()), strict=True))
        kinds = (number, text, text, text, text, number, pa.list_(text), number, pa.list_(placing))
        return pa.schema(zip(Served._fields, kinds, strict=True))

    def add(self, lists: Sequence[tuple[int, Served]]) -> None:
        """Each comes with the nanosecond at which it was answered, and is dropped if its user was erased since."""
        import pyarrow as pa

        row = pa.struct(self.schema())
        with self._lock():
            erased = self._erased()
            kept = [one for at, one in lists if not (erased and one.user) or at > erased.get(erasure_key(one.user), 0)]
            steps = [pa.array(kept[n : n + _LISTS_PER_STEP], row) for n in range(0, len(kept), _LISTS_PER_STEP)]
            if steps:
                self.append(pa.Table.from_struct_array(pa.chunked_array(steps)))

    def erase(self, user: str) -> None:
        """Leaves a note for a week, by which every server drops the lists of theirs that it has yet to write."""
        if not self.folder.parent.exists():
            return
        with self._lock():
            now, notes = time.time_ns(), self._erased()
            recent = {digest: at for digest, at in notes.items() if at > now - 7 * clock.DAY * 10**9}
            self._note(erased=recent | {erasure_key(user): now})
            if self._parts():
                import pyarrow.compute as pc

                self.remove(pc.field("user") == user)


class Recorder:
    """Holds lists until `flush`. If it cannot write for long, it gives up the newest, and no request waits."""

    def __init__(self, settings: Settings) -> None:
        self._log = ServedLog(settings)
        self._waiting: deque[tuple[int, Served]] = deque()
        self._weight = self._dropped = 0
        self._lock, self._flushing = threading.Lock(), threading.Lock()

    def record(self, served: Served) -> None:
        with self._lock:
            if self._weight + _weight(served) > MOST_WAITING_ITEMS:
                self._dropped += 1
            else:
                self._weight += _weight(served)
                self._waiting.append((time.time_ns(), served))

    def flush(self) -> None:
        """After a failure the lists are still held, for the next try."""
        with self._flushing:
            with self._lock:
                lists, weight, dropped, self._dropped = list(self._waiting), self._weight, self._dropped, 0
            if dropped:
                log.warning("%s lists were not recorded, as %s was not written in time.", dropped, self._log.folder)
            if lists:
                self._log.add(lists)
                with self._lock:
                    self._weight -= weight
                    for _ in lists:
                        self._waiting.popleft()


def _weight(served: Served) -> int:
    return _ITEMS_A_LIST_WEIGHS + len(served.items)
