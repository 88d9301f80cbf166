"""The log as arrays of numbers, ordered by user and then by time."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from r4_collab.arrays import Floats, Ints, Mask, load_array, offsets_of, save_arrays
from r4_collab.catalog import MAX_HISTORY, Catalog, History
from r4_collab.events import Table
from r4_collab.formats import JSON
from r4_collab.model import DISLIKES, IMPRESSIONS, Event

_COLUMNS = ("users", "actions", "items", "times", "scores")


@dataclass(frozen=True)
class Dataset:
    catalog: Catalog
    user_ids: pa.Array
    """Sorted. A user's number is its position."""
    users: Ints
    actions: Ints
    items: Ints
    times: Ints
    scores: Floats
    """NaN where an event has none."""

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def offsets(self) -> Ints:
        return offsets_of(np.bincount(self.users, minlength=len(self.user_ids)))

    def where(self, chosen: Mask) -> Self:
        return self if chosen.all() else replace(self, **{name: getattr(self, name)[chosen] for name in _COLUMNS})

    def without_dislikes(self) -> Self:
        """A build of format 1 may hold impressions, which go too."""
        return self.where(~np.isin(self.actions, list(map(self.catalog.action_number, DISLIKES + IMPRESSIONS))))

    def latest_of_pairs(self) -> Mask:
        """Marks one event of each user on each item."""
        keys, order = self._pairs_in_order()
        marked = np.zeros(len(self), bool)
        marked[order[np.diff(keys, append=-1) != 0]] = True
        return marked

    def first_touches(self) -> Ints:
        """The positions of each user's first event on each item, in the order of time."""
        keys, order = self._pairs_in_order()
        firsts = np.sort(order[np.diff(keys, prepend=-1) != 0])
        return firsts[np.argsort(self.times[firsts], kind="stable")]

    def _pairs_in_order(self) -> tuple[Ints, Ints]:
        keys = self.users.astype(np.int64) * self.catalog.size + self.items
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def span(self, user: int) -> slice:
        return slice(self.offsets[user], self.offsets[user + 1])

    def history(self, user: int) -> History:
        return self.history_in(self.span(user))

    def history_in(self, span: slice) -> History:
        latest = slice(max(span.start, span.stop - MAX_HISTORY), span.stop)
        return History(self.items[latest], self.actions[latest], self.times[latest])

    def number_of(self, user: str) -> int | None:
        number = bisect_left(self.user_ids, user, key=lambda held: held.as_py())
        return number if number < len(self.user_ids) and self.user_ids[number].as_py() == user else None

    def events_of(self, user: str) -> list[Event]:
        if (number := self.number_of(user)) is None:
            return []
        span = self.span(number)
        columns = (column[span].tolist() for column in (self.actions, self.items, self.times, self.scores))
        actions, items = self.catalog.actions, self.catalog.items
        return [
            Event(user, actions[action], items[item], time, score if score == score else None)
            for action, item, time, score in zip(*columns, strict=True)
        ]

    def table(self) -> Table:
        """What the SQL calls `events`. `seq` grows with time within a user."""
        order = np.arange(len(self), dtype=np.int32)
        return pa.table({"u": self.users, "act": self.actions, "i": self.items, "ts": self.times, "seq": order})

    def save(self, folder: Path) -> None:
        save_arrays(folder, offerable=self.catalog.offerable, **{name: getattr(self, name) for name in _COLUMNS})
        pq.write_table(pa.table({"id": self.user_ids}), folder / "users.parquet")
        pq.write_table(pa.table({"id": pa.array(self.catalog.items, pa.string())}), folder / "items.parquet")
        JSON.write(folder / "actions.json", {"actions": self.catalog.actions, "primary": self.catalog.primary})

    @classmethod
    def empty(cls) -> Self:
        nothing = np.zeros(0, np.int64)
        catalog = Catalog([], [], None, np.zeros(0, bool))
        return cls(catalog, pa.array([], pa.string()), nothing, nothing, nothing, nothing, np.zeros(0))

    @classmethod
    def load(cls, folder: Path) -> Self:
        users, items = (pq.ParquetFile(folder / f"{name}.parquet").read()["id"] for name in ("users", "items"))
        catalog = Catalog(
            items.to_pylist(), offerable=load_array(folder, "offerable"), **JSON.read(folder / "actions.json")
        )
        return cls(catalog, users.combine_chunks(), *(load_array(folder, name) for name in _COLUMNS))
