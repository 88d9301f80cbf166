"""The event log."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from r4_collab.build_files import built_through
from r4_collab.journal import Journal, erasure_key
from r4_collab.journal import Revision as Revision
from r4_collab.journal_files import Part, journal_place, naming_damage
from r4_common.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from r4_collab.arrays import Ints
    from r4_collab.events import Table

LOG = journal_place("collab/log")

# A file may rightly hold one row several times, so the n-th copy is new only if the log has fewer than n.
_KNOWN = """
WITH held AS (
    SELECT "user", action, item, timestamp, score, count(*) AS copies
    FROM read_parquet($files, hive_partitioning = false, union_by_name = true)
    WHERE timestamp BETWEEN $first AND $last AND "user" BETWEEN $first_user AND $last_user GROUP BY ALL
)
SELECT offered.n FROM offered JOIN held
    ON offered."user" = held."user" AND offered.action = held.action AND offered.item = held.item
    AND offered.timestamp = held.timestamp AND offered.score IS NOT DISTINCT FROM held.score
QUALIFY row_number() OVER (PARTITION BY held."user", held.action, held.item, held.timestamp, held.score ORDER BY n)
    <= copies
"""


class EventLog(Journal):
    place = LOG

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._ids: dict[Part, Ints] = {}
        self._erasures_of_ids = 0

    def schema(self) -> pa.Schema:
        from r4_collab.events import SCHEMA

        return SCHEMA

    def append(self, rows: Table, skip_known: bool = False) -> int:
        """Returns how many were added, which leaves out those whose `id` the log holds.

        With `skip_known`, appending the same table again adds nothing even without ids.
        """
        with self._lock():
            if "id" in rows.column_names:
                rows = self._with_new_ids(rows)
            if skip_known and len(rows) and (parts := self._parts()):
                rows = self._unseen(rows, parts)
            return super().append(rows)

    def with_actions(self, actions: Iterable[str]) -> Table:
        import pyarrow.compute as pc

        return self.select(pc.field("action").isin(list(actions))).select(self.schema().names)

    def close_gaps(self) -> None:
        with self._lock():
            # Readers' events are still in knowledge, and the next update adds those that are gone.
            (self.folder / "mirrored.json").unlink(missing_ok=True)
            super().close_gaps()

    def erase(self, user: str, items: frozenset[str] | None = None) -> int:
        """Removes a user's events, or those on `items`, and returns how many there were."""
        if not self._parts():
            return 0
        import pyarrow.compute as pc

        def note_user() -> None:
            erased = self._erased()
            self._note(erased=erased | {erasure_key(user): self.revision().end})

        theirs = pc.field("user") == user
        if items is not None:
            return self.remove(theirs & pc.field("item").isin(list(items)))
        return self.remove(theirs, note_user)

    def erased_since(self, cursor: int) -> Callable[[str], bool]:
        """Tells of a user whether they had been by now."""
        erased = self._erased()
        return lambda user: bool(erased) and erased.get(erasure_key(user), -1) >= cursor

    def forget_erased(self, built: Revision) -> None:
        """Drops the notes of users that the build in use no longer holds. Every request reads past them."""
        with self._lock():
            erased = self._erased()
            is_current = self.revision().erasures == built.erasures
            if (kept := {} if is_current else {one: end for one, end in erased.items() if end >= built.end}) != erased:
                self._note(erased=kept)

    def _end_without_marker(self) -> int:
        """The first release marked no end, so there only a build can tell that the last file is gone."""
        return built_through(self._settings)

    def _with_new_ids(self, events: Table) -> Table:
        import numpy as np

        if (erasures := self.revision().erasures) != self._erasures_of_ids:
            self._ids, self._erasures_of_ids = {}, erasures
        parts = (part for part in self._parts() if not part.is_missing)
        self._ids = {part: self._ids[part] if part in self._ids else self._sorted_ids(part) for part in parts}
        ids = events["id"].fill_null(0).to_numpy()
        is_new = np.zeros(len(ids), bool)
        is_new[np.unique(ids, return_index=True)[1]] = True
        for held in filter(len, self._ids.values()):
            is_new &= held[np.minimum(held.searchsorted(ids), len(held) - 1)] != ids
        return events.filter(is_new | events["id"].is_null().to_numpy())

    def _sorted_ids(self, part: Part) -> Ints:
        import numpy as np
        import pyarrow.parquet as pq

        with naming_damage(path := self._path(part)), pq.ParquetFile(path) as file:
            held = file.read(["id"], use_threads=False)
        return np.sort(held["id"].drop_null().to_numpy()) if held.num_columns else np.zeros(0, np.int64)

    def _unseen(self, events: Table, parts: list[Part]) -> Table:
        import numpy as np
        import pyarrow.compute as pc

        from r4_collab.database import spilling_database

        self.check()
        times, users = (pc.min_max(events[name]).as_py() for name in ("timestamp", "user"))
        bounds = {"first": times["min"], "last": times["max"], "first_user": users["min"], "last_user": users["max"]}
        files = [str(self._path(part)) for part in parts]
        with spilling_database(self._settings, self.folder) as database:
            database.register("offered", events.append_column("n", [np.arange(len(events))]))
            known = database.execute(_KNOWN, {"files": files, **bounds})
            is_new = np.ones(len(events), bool)
            is_new[known.fetchnumpy()["n"]] = False
        return events.filter(is_new)
