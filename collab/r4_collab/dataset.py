"""The log as arrays of numbers, ordered by user and then by time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from r4_collab.arrays import Floats, Ints, Mask, load_array, save_arrays, sum_by
from r4_collab.catalog import MAX_HISTORY, Catalog, History
from r4_collab.events import Table
from r4_collab.formats import JSON
from r4_collab.model import DISLIKES, IMPRESSIONS, Event
from r4_collab.parts import Columns, in_parts, save_parts, spooled

COLUMNS = {"users": np.int32, "actions": np.int32, "items": np.int32, "times": np.int64, "scores": np.float32}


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
        return self.users.searchsorted(np.arange(len(self.user_ids) + 1, dtype=self.users.dtype))

    @property
    def columns(self) -> Columns:
        return [getattr(self, name) for name in COLUMNS]

    def parts(self) -> Iterator[Self]:
        """Each holds whole users. Going through these takes no more memory for a longer log."""
        return map(self._with, in_parts(self.columns, self.users))

    def _with(self, columns: Iterable[np.ndarray]) -> Self:
        return replace(self, **dict(zip(COLUMNS, columns, strict=True)))  # type: ignore[arg-type]

    def where(self, chosen: Mask) -> Self:
        return self if chosen.all() else self._with(column[chosen] for column in self.columns)

    def without_dislikes(self) -> Self:
        """A build of format 1 may hold impressions, which go too."""
        return self.where(~np.isin(self.actions, self._unliked)) if self._unliked else self

    def spooled_without_dislikes(self, scratch: Path) -> Self:
        parts = (part.without_dislikes().columns for part in self.parts())
        return self._with(spooled(scratch, list(COLUMNS.values()), parts)) if self._unliked else self

    @property
    def _unliked(self) -> list[int]:
        return [number for number in map(self.catalog.action_number, DISLIKES + IMPRESSIONS) if number >= 0]

    def of_users(self, chosen: Mask) -> Self:
        parts = (part.where(chosen[part.users]).columns for part in self.parts())
        return self if chosen.all() else self._with(map(np.concatenate, zip(*parts, strict=True)))

    def choices(self) -> Self:
        """Each user's latest primary event on each item."""
        primary = self.where(self.catalog.is_primary(self.actions))
        return primary.where(primary.latest_of_pairs())

    def users_by_item(self) -> Floats:
        return sum_by(self.items[self.latest_of_pairs()], None, self.catalog.size)

    def latest_of_pairs(self) -> Mask:
        """Marks each user's latest event on each item."""
        marked = np.ones(len(self), bool)
        marked[self._repeats()[0]] = False
        return marked

    def first_of_pairs(self) -> Mask:
        marked = np.ones(len(self), bool)
        marked[self._repeats()[1]] = False
        return marked

    def first_touches(self) -> Ints:
        """The positions of each user's first event on each item, in the order of time."""
        firsts = np.flatnonzero(self.first_of_pairs())
        return firsts[np.argsort(self.times[firsts], kind="stable")]

    def _repeats(self) -> tuple[Ints, Ints]:
        """The positions of the events after which a user came back to the item, and of those with which they did."""
        keys = np.sort(self.items.astype(np.int64) << 32 | np.arange(len(self)))
        order = keys & 0xFFFFFFFF
        users, items = self.users[order], keys >> 32
        (repeats,) = ((items[1:] == items[:-1]) & (users[1:] == users[:-1])).nonzero()
        return order[repeats], order[repeats + 1]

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
        save_parts(folder, COLUMNS, in_parts(self.columns))
        self.save_names(folder)

    def save_names(self, folder: Path) -> None:
        save_arrays(folder, offerable=self.catalog.offerable)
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
        return cls(catalog, users.combine_chunks(), *(load_array(folder, name) for name in COLUMNS))
