"""The knowledge routes that only the reader calls."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from r4_common import wire
from r4_common.batches import batches
from r4_common.knowledge import NativeKnowledge
from r4_common.records import FeedItem
from r4_common.web_records import (
    Account,
    BrowsePage,
    Card,
    Connection,
    Filing,
    HistoryPage,
    Identity,
    ListPage,
    Order,
    Outlet,
    ReadElsewhere,
    SearchPage,
    Selection,
    Shelves,
)

T = TypeVar("T")

# JSON may need six bytes for a character, and a reader's own token may send 4 MB.
_CHARACTERS_PER_REQUEST = 600_000


@dataclass(frozen=True)
class ReaderClient:
    """For the reader whom `knowledge` speaks for."""

    knowledge: NativeKnowledge

    def list_page(self, after: str = "", limit: int = 20) -> ListPage | None:
        """None for an `after` that no page gave."""
        page = self._call("GET", "list", after=after, limit=limit)
        return wire.decode(page, ListPage) if page else None

    def shelves(self) -> Shelves:
        return self._get(Shelves, "shelves")

    def browse(self, selection: Selection, order: Order, only_unread: bool, after: str) -> BrowsePage:
        return self._get(BrowsePage, "browse", order=order, unread=only_unread, after=after, **vars(selection))

    def browse_numbered(self, selection: Selection, order: Order, numbers: list[int]) -> list[Card]:
        return wire.decode(self._call("POST", "browse", numbers, order=order, **vars(selection)), list[Card])

    def mark_all(self, selection: Selection, act: str, through: int, before: int) -> int:
        return int(self._call("PUT", "marks", act=act, through=through, before=before, **vars(selection)))

    def unmark_all(self, act: str) -> None:
        self._call("DELETE", "marks", act=act)

    def search(self, query: str, within: str, selection: Selection, start: int) -> SearchPage:
        return self._get(SearchPage, "search", q=query, within=within, start=start, **vars(selection))

    def numbered(self, numbers: list[int], reasons: bool = False) -> list[Card]:
        return wire.decode(self._call("POST", "numbered", numbers, reasons=reasons), list[Card])

    def cards(self, ids: Iterable[str]) -> list[Card]:
        found = [card for batch in batches(ids, 1000) for card in self._call("POST", "cards", batch)]
        return wire.decode(found, list[Card])

    def article(self, id: str = "", url: str = "") -> Card:
        return self._get(Card, "article", id=id, url=url)

    def related(self, id: str) -> list[Card]:
        return self._get(list[Card], "related", id=id)

    def history(self, starred: bool, query: str, before: str) -> HistoryPage:
        return self._get(HistoryPage, "history", starred=starred, q=query, before=before)

    def forgotten_urls(self) -> set[str]:
        return set(self._call("GET", "forgotten"))

    def refile(self, filings: Iterable[Filing]) -> list[Filing]:
        """Returns what takes it back."""
        before = [filing for batch in batches(filings, 1000) for filing in self._call("PUT", "filings", batch)]
        return wire.decode(before, list[Filing])

    def retry_feeds(self, key: str = "") -> None:
        """One feed, by its `feed_key`; or all that fail and whose sites asked for no wait."""
        self._call("POST", "retries", feed=key)

    def outlet(self) -> Outlet | None:
        row = self._call("GET", "outlet")
        return wire.decode(row, Outlet) if row else None

    def open_outlet(self, per_day: int) -> None:
        self._call("PUT", "outlet", per_day=per_day)

    def set_outlet_rate(self, per_day: int) -> None:
        self._call("PUT", "outlet/rate", per_day=per_day)

    def readdress_outlet(self, old_handle: str) -> None:
        self._call("PUT", "outlet/address", old_handle=old_handle)

    def close_outlet(self) -> None:
        self._call("DELETE", "outlet")

    def deliver(self) -> list[Card]:
        return wire.decode(self._call("POST", "deliveries"), list[Card])

    def delivered_url(self, id: str) -> str:
        return str(self._call("GET", "deliveries", id=id))

    def connections(self) -> list[Connection]:
        return self._get(list[Connection], "connections")

    def save_connection(self, connection: Connection, create: bool) -> None:
        self._call("PUT", "connections", connection, create=create)

    def disconnect(self, url: str) -> None:
        self._call("DELETE", "connections", url=url)

    def adopt(self, items_with_feed_url: Iterable[tuple[FeedItem, str]]) -> list[str]:
        """Returns each article's address."""
        addresses = []
        for batch in batches(items_with_feed_url, _CHARACTERS_PER_REQUEST, lambda pair: len(pair[0].content) + 2000):
            addresses += self._call("POST", "imported", [ReadElsewhere(item, feed_url) for item, feed_url in batch])
        return addresses

    def export(self) -> dict[str, Any]:
        return dict(self._call("GET", "data"))

    # The calls below need service rights.

    def erase(self) -> None:
        self._call("DELETE", "data")

    def find_outlet(self, handle: str) -> Outlet | None:
        row = self._call("GET", "outlets", handle=handle)
        return wire.decode(row, Outlet) if row else None

    def accounts(self) -> list[Account]:
        return self._get(list[Account], "accounts")

    def account(self) -> Account:
        return self._get(Account, "account")

    def set_token(self, token: str, replace: bool, session: str = "") -> None:
        """`session` is the secret of one that is to outlive the old token."""
        self._call("PUT", "account", {"token": token, "secret": session}, replace=replace)

    def change_quota(self, limits: dict[str, int | None]) -> None:
        self._call("PATCH", "account/quota", limits)

    def link(self, identity: Identity) -> None:
        self._call("PUT", "account/identity", identity)

    def unlink(self) -> None:
        self._call("DELETE", "account/identity")

    def reader_with(self, identity: Identity) -> str:
        return self._call("POST", "identity", identity) or ""

    def sign_up(self, identity: Identity) -> str:
        return str(self._call("PUT", "identity", identity))

    def remove_account(self) -> None:
        self._call("DELETE", "account")

    def save_memo(self, key: str, value: object, seconds: int, replace: bool = True) -> bool:
        """What a later request needs, which may reach another server. Returns whether it was saved."""
        return bool(self._call("PUT", "memo", value, key=key, seconds=seconds, replace=replace))

    def memo(self, key: str, kind: type[T]) -> T | None:
        value = self._call("GET", "memo", key=key)
        return wire.decode(value, kind) if value else None

    def drop_memo(self, key: str) -> None:
        self._call("DELETE", "memo", key=key)

    def token_holder(self, token: str, address: str) -> str:
        """Refused with 429 after too many wrong tokens from that network address."""
        return self._call("POST", "token", {"token": token}, address=address) or ""

    def begin_session(self, secret: str, seconds: int, token: str) -> None:
        self._call("PUT", "session", {"token": token, "secret": secret}, seconds=seconds)

    def session_holder(self, secret: str) -> str:
        return self._call("POST", "session", {"secret": secret}) or ""

    def end_session(self, secret: str) -> None:
        self._call("DELETE", "session", {"secret": secret})

    def _get(self, kind: type[T], route: str, **query: str | int) -> T:
        return self.knowledge.get(kind, f"/reading/{route}", **query)

    def _call(self, method: str, route: str, body: object = None, /, **query: str | int) -> Any:
        return self.knowledge.call(method, f"/reading/{route}", body, **query)
