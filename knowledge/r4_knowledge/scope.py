"""Whose data a request is about."""

from dataclasses import dataclass, field, replace

from r4_common.settings import Settings
from r4_knowledge.store.base import Row, Store
from r4_knowledge.tables import COUNTERS


class Refresher:
    """Ranks a list again after an act. Knowledge cannot rank, so this one does nothing; the server brings its own."""

    def begin(self, scope: "Scope") -> None:
        """The list has become stale. This returns at once, and may be called in a transaction."""

    def finish(self, scope: "Scope") -> None:
        """The stale list is about to be read."""


@dataclass(frozen=True)
class Scope:
    store: Store
    settings: Settings
    reader: str
    source: str
    model: str
    """The caller's encoder."""
    is_service: bool
    import_url: str = ""
    """Set by a refresh of imports: the server that the reader was connected to when it began."""
    refresher: Refresher = field(default_factory=Refresher)

    @property
    def own(self) -> Row:
        """Selects this reader's rows of this source."""
        return {"reader": self.reader, "source": self.source}

    @property
    def unnamed_model(self) -> str:
        """Upstream's clients do not say which encoder made a vector, so theirs are kept apart by source."""
        return f"source:{self.source}"

    def in_source(self, source: str) -> "Scope":
        return replace(self, source=source)

    def of(self, reader: str, source: str) -> "Scope":
        return replace(self, reader=reader, source=source)

    def last_id(self, name: str) -> int:
        return int((self.store.get(COUNTERS, {"name": name}) or COUNTERS.columns)["value"])

    def integer_ids(self, name: str, count: int) -> range:
        last = self.store.increment(COUNTERS, {"name": name}, "value", count) if count else 0
        return range(last - count + 1, last + 1)
