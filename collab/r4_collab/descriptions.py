"""What is known about items and users: titles, categories, prices, a user's country.

Each change is one row of a journal, so it costs the same however many are described.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from r4_collab.formats import JSON
from r4_collab.journal import Journal, Revision
from r4_collab.journal_files import journal_place
from r4_collab.metadata import Facts
from r4_collab.ordering import Ordering
from r4_common import clock
from r4_common.settings import Settings
from r4_common.storage import Place

if TYPE_CHECKING:
    import pyarrow as pa

    from r4_collab.events import Table

Change: TypeAlias = Literal["merge", "replace", "delete"]

FIRST_FORMAT = Place("nfs_root", "collab", ("items.json",), "original", cure=JSON.cure)
_LEAST_TO_COMPACT = 10_000
_MOST_NEW_AT_ONCE = 100
"""A larger batch brings a catalogue over, and its time says nothing of the items' ages."""


class Description(NamedTuple):
    text: str | None
    """JSON, which takes a fraction of a dictionary's memory. None once it is deleted."""
    changed_at: int
    since: int
    """When it was first described; 0 if that was in a large batch."""
    position: int
    """Of its latest change."""


class DescriptionLog(Journal):
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        text, time = pa.string(), pa.int64()
        return pa.schema({"id": text, "change": text, "facts": pa.large_string(), "timestamp": time, "since": time})

    def describe(self, updates: Iterable[tuple[str, int, Facts]], change: Change = "merge") -> None:
        """Takes an id, the time at which the facts held, and the facts. The latest win; None removes a field."""
        rows = _rows(list(updates), change)
        self.take_in_first_format()
        self.append(self._table(rows))

    def delete(self, names: Iterable[str]) -> None:
        self.describe(((name, clock.now(), {}) for name in names), "delete")

    def take_in_first_format(self) -> None:
        pass

    def compact(self) -> None:
        """Leaves one row for each id, at the position of its latest change, once changes outnumber the ids."""
        described = Descriptions(self)
        described.catch_up()
        if described.rows_read < max(2 * len(described.held), _LEAST_TO_COMPACT):
            return
        with self._lock():
            described.catch_up()
            latest = sorted(described.held.items(), key=lambda pair: pair[1].position)
            rows = [
                (name, "replace" if held.text else "delete", held.text or "{}", held.changed_at, held.since)
                for name, held in latest
            ]
            table = self._table(rows).append_column("position", [[held.position for _, held in latest]])
            self._remove_merged([self._write(table, 0, described.revision.end)])

    def _table(self, rows: list[tuple[str, str, str, int, int]]) -> Table:
        import pyarrow as pa

        return pa.table(list(zip(*rows, strict=True)), schema=self.schema()) if rows else self.schema().empty_table()


class ItemLog(DescriptionLog):
    place = journal_place("collab/items")

    def take_in_first_format(self) -> None:
        """Every writer does this first, so doing it again after a crash undoes no later change."""
        if (path := FIRST_FORMAT.file(self._settings)).exists():
            with self._lock():
                if stored := JSON.read(path):
                    items, times = stored["items"], stored["times"]
                    self.append(self._table(_rows([(item, times[item], items[item]) for item in items], "merge")))
                    path.unlink()


class UserLog(DescriptionLog):
    place = journal_place("collab/users")

    def erase(self, user: str) -> int:
        if not self._parts():
            return 0
        import pyarrow.compute as pc

        return self.remove(pc.field("id") == user)


class Descriptions(Mapping[str, Facts]):
    """The facts of each id, as of the latest `catch_up`."""

    def __init__(self, log: DescriptionLog) -> None:
        self._log = log
        self.held: dict[str, Description] = {}
        self.revision, self.rows_read = Revision(), 0
        self._deleted, self._ordering = 0, Ordering()

    def __getitem__(self, name: str) -> Facts:
        if (text := self.held[name].text) is None:
            raise KeyError(name)
        return dict(json.loads(text))

    def __contains__(self, name: object) -> bool:
        return name in self.held and self.held[str(name)].text is not None

    def __iter__(self) -> Iterator[str]:
        return (name for name, held in self.held.items() if held.text is not None)

    def __len__(self) -> int:
        return len(self.held) - self._deleted

    def after(self, name: str) -> Iterator[str]:
        """The later ids, in order."""
        return filter(self.__contains__, self._ordering.after(self.held, name))

    def catch_up(self) -> dict[str, Description | None] | None:
        """The ids that changed, each with what it was before. None if everything was read afresh."""
        if not self.revision.end:
            self._log.take_in_first_format()
        if (revision := self._log.revision()) == self.revision:
            return {}
        afresh = revision.erasures != self.revision.erasures or revision.end < self.revision.end
        rows, end = self._log.follow_whole(0 if afresh else self.revision.end)
        if afresh:
            self.held, self.rows_read, self._deleted = {}, 0, 0
        before: dict[str, Description | None] = {}
        for batch in rows.to_batches(100_000):
            columns = (batch[name].to_pylist() for name in ("id", "change", "facts", "timestamp", "since", "position"))
            for name, change, text, time, since, position in zip(*columns, strict=True):
                held = self.held.get(name)
                before.setdefault(name, held)
                self.held[name] = now = _changed(held, change, Description(text, time, since, position))
                self._deleted += (now.text is None) - (held is not None and held.text is None)
        self.revision, self.rows_read = Revision(end, revision.erasures), self.rows_read + len(rows)
        return None if afresh else before


def _rows(updates: list[tuple[str, int, Facts]], change: Change) -> list[tuple[str, str, str, int, int]]:
    is_new = len(updates) <= _MOST_NEW_AT_ONCE
    return [(name, change, _text(facts), time, time if is_new else 0) for name, time, facts in updates]


def _text(facts: Facts) -> str:
    return json.dumps(facts, separators=(",", ":"))


def _changed(held: Description | None, change: Change, given: Description) -> Description:
    if change == "delete":
        return given._replace(text=None)
    if not (held and held.text) and "null" not in str(given.text):
        return given
    facts = json.loads(given.text or "{}")
    if held and held.text:
        if change == "merge":
            facts = (
                json.loads(held.text) | facts if given.changed_at >= held.changed_at else facts | json.loads(held.text)
            )
        given = given._replace(changed_at=max(given.changed_at, held.changed_at), since=held.since)
    return given._replace(text=_text({field: value for field, value in facts.items() if value is not None}))


def read_descriptions(log: DescriptionLog) -> Descriptions:
    described = Descriptions(log)
    described.catch_up()
    return described


def read_metadata(settings: Settings) -> Descriptions:
    return read_descriptions(ItemLog(settings))


def update_metadata(settings: Settings, updates: Iterable[tuple[str, int, Facts]]) -> None:
    ItemLog(settings).describe(updates)


def described_revision(settings: Settings) -> int:
    """Grows with every change to an item or a user."""
    revisions = (log(settings).revision() for log in (ItemLog, UserLog))
    return sum(revision.end + revision.erasures for revision in revisions)
