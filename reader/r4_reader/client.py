"""The knowledge routes that only the reader calls."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from r4_common.batches import batches
from r4_common.knowledge import NativeKnowledge
from r4_common.knowledge.native import article_from
from r4_common.records import Article, FeedItem, Reason, Source

# JSON may need six bytes for a character, and a reader's own token may send 4 MB.
_CHARACTERS_PER_REQUEST = 600_000


@dataclass
class Card:
    """An article, why it is offered, and what the reader did with it."""

    article: Article
    feed: str
    reason: Reason
    other_sources: list[Source]
    score: float = 0.0
    method: str = ""
    opened_at: int = 0
    finished_at: int = 0
    starred_at: int = 0
    less_at: int = 0
    forgotten: bool = False
    html: str = ""
    """As stored. It is sanitised again before it is shown."""
    delivered_at: int = 0


@dataclass
class ListPage:
    cards: list[Card]
    held: list[str]
    """The ids of the cards, and of the articles folded under them."""
    has_more: bool
    ranked_at: int
    feeds: int


@dataclass
class Outlet:
    """A reader's outgoing feed."""

    reader: str
    source: str
    handle: str
    secret: str = field(repr=False)
    per_day: int
    opened_at: int


RemoteKind = Literal["miniflux", "greader"]


@dataclass
class Connection:
    """To another feed reader."""

    url: str
    kind: RemoteKind
    token: str = field(repr=False)
    memory: dict[str, Any] = field(default_factory=dict)
    imported_at: int = 0
    error: str = ""


@dataclass
class Account:
    name: str
    has_token: bool
    feeds: int
    read: int


@dataclass(frozen=True)
class Reading:
    """For the reader whom `knowledge` speaks for."""

    knowledge: NativeKnowledge

    def list_page(self, seen: Sequence[str]) -> ListPage:
        page = self._call("POST", "list", seen)
        return ListPage(**page | {"cards": _cards(page["cards"])})

    def cards(self, ids: Iterable[str]) -> list[Card]:
        return [card for batch in batches(ids, 1000) for card in _cards(self._call("POST", "cards", batch))]

    def article(self, id: str = "", url: str = "") -> Card:
        return _cards([self._call("GET", "article", id=id, url=url)])[0]

    def related(self, id: str) -> list[Card]:
        return _cards(self._call("GET", "related", id=id))

    def history(self, starred: bool, query: str, before: str) -> tuple[list[Card], str]:
        """One page, and the `before` of the next."""
        page = self._call("GET", "history", starred=starred, q=query, before=before)
        return _cards(page["cards"]), page["next"]

    def forgotten_urls(self) -> set[str]:
        return set(self._call("GET", "forgotten"))

    def outlet(self) -> Outlet | None:
        row = self._call("GET", "outlet")
        return Outlet(**row) if row else None

    def save_outlet(self, per_day: int, new_address: bool) -> None:
        self._call("PUT", "outlet", per_day=per_day, new_address=new_address)

    def close_outlet(self) -> None:
        self._call("DELETE", "outlet")

    def deliver(self) -> list[Card]:
        return _cards(self._call("POST", "deliveries"))

    def delivered_url(self, id: str) -> str:
        return str(self._call("GET", "deliveries", id=id))

    def connections(self) -> list[Connection]:
        return [Connection(**row) for row in self._call("GET", "connections")]

    def save_connection(self, connection: Connection, create: bool) -> None:
        self._call("PUT", "connections", connection, create=create)

    def disconnect(self, url: str) -> None:
        self._call("DELETE", "connections", url=url)

    def adopt(self, items_with_feed_url: Iterable[tuple[FeedItem, str]]) -> None:
        for batch in batches(items_with_feed_url, _CHARACTERS_PER_REQUEST, lambda pair: len(pair[0].content) + 2000):
            self._call("POST", "imported", [{"item": item, "feed_url": feed_url} for item, feed_url in batch])

    def export(self) -> dict[str, Any]:
        return dict(self._call("GET", "data"))

    # The calls below need service rights.

    def erase(self) -> None:
        self._call("DELETE", "data")

    def find_outlet(self, handle: str) -> Outlet | None:
        row = self._call("GET", "outlets", handle=handle)
        return Outlet(**row) if row else None

    def accounts(self) -> list[Account]:
        return [Account(**row) for row in self._call("GET", "accounts")]

    def set_token(self, token: str, replace: bool) -> None:
        self._call("PUT", "account", {"token": token}, replace=replace)

    def remove_account(self) -> None:
        self._call("DELETE", "account")

    def begin_session(self, token: str, secret: str, seconds: int) -> bool:
        return bool(self._call("PUT", "session", {"token": token, "secret": secret}, seconds=seconds))

    def session_holder(self, secret: str) -> str:
        return self._call("POST", "session", {"secret": secret}) or ""

    def end_session(self, secret: str) -> None:
        self._call("DELETE", "session", {"secret": secret})

    def _call(self, method: str, route: str, body: object = None, /, **query: str | int) -> Any:
        return self.knowledge.call(method, f"/reading/{route}", body, **query)


def _cards(rows: Iterable[dict[str, Any]]) -> list[Card]:
    return [
        Card(
            article=article_from(row.pop("article")),
            reason=Reason(**row.pop("reason", {})),
            other_sources=[Source(**source) for source in row.pop("other_sources", [])],
            **row,
        )
        for row in rows
    ]
