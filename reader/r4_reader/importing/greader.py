"""The part of the Google Reader API that FreshRSS and Miniflux answer alike."""

import json
from collections.abc import Iterator
from functools import cached_property
from math import inf
from typing import Any

import httpx

from r4_common import clock
from r4_common.batches import batches
from r4_common.errors import R4Error
from r4_common.records import Subscription
from r4_reader.importing.remote import OLDEST_UNREAD_ASKED, Entry, Memory, feed_item, fetch

MAX_ENTRIES_LISTED = 500_000
MAX_READ_ENTRIES = 20_000
"""Of those read since the last import, the newest. FreshRSS may keep years, which would teach next to nothing."""
_STATE = "/state/com.google/"
_IDS_PER_PAGE = 10_000
_ITEMS_PER_PAGE = 100
# FreshRSS writes these three in their full-width forms.
_NARROWED = str.maketrans("＆＜＞", "&<>")


def log_in(http: httpx.Client, username: str, password: str) -> str:
    """Trades the password for a token, so that the password need not be kept."""
    reply = fetch(http, "POST", "/accounts/ClientLogin", data={"Email": username, "Passwd": password})
    for line in reply.decode(errors="replace").splitlines():
        if line.startswith("Auth="):
            return line.removeprefix("Auth=")
    raise R4Error(f"{http.base_url} is not a Google Reader API. FreshRSS's address ends in /api/greader.php.")


class GoogleReader:
    def __init__(self, http: httpx.Client, token: str) -> None:
        self._http = http
        self._token = token

    def subscriptions(self) -> list[Subscription]:
        return list(self._feeds.values())

    def folders(self) -> dict[str, str]:
        return {feed.url: feed.folder for feed in self._feeds.values()}

    def unread_since(self, feed_url: str, between: tuple[int, int] | None) -> float:
        oldest_unread = {"xt": f"user/-{_STATE}read", "r": "o", "n": str(OLDEST_UNREAD_ASKED)}
        if between:
            oldest_unread |= {"ot": str(between[0] - 1), "nt": str(between[1] + 1)}
        ids = [
            str(reference["id"])
            for stream, feed in self._feeds.items()
            if feed.url == feed_url
            for reference in self._call("GET", "stream/items/ids", s=stream, **oldest_unread)["itemRefs"] or []
        ]
        return min((max(int(row["updated"]), int(row["published"])) for row in self._items(ids)), default=inf)

    def entries(self, memory: Memory) -> Iterator[Entry]:
        # Neither server lists the read entries reliably, but both can leave them out.
        read = self._ids("reading-list") - self._ids("reading-list", xt=f"user/-{_STATE}read")
        starred = self._ids("starred")
        newly_read = sorted(read - set(memory.read), key=int)[-MAX_READ_ENTRIES:]
        changed = {*newly_read, *(starred ^ memory.starred.keys())}
        for row in self._items(sorted(changed, key=int)):
            entry = self._entry(row, read, starred, is_backfill=not memory.changed_at)
            changed.discard(entry.id)
            if not entry.read:
                read.discard(entry.id)
            yield entry
        memory.read, memory.changed_at = sorted(read), clock.now()
        # An entry that was purged there is no signal, and need not be asked for again.
        memory.starred = {id: link for id, link in memory.starred.items() if id in starred or id not in changed}

    @cached_property
    def _feeds(self) -> dict[str, Subscription]:
        return {
            row["id"]: Subscription(
                row["url"],
                row["title"].translate(_NARROWED),
                next((category["label"] for category in row.get("categories") or []), ""),
                row.get("htmlUrl", ""),
            )
            for row in self._call("GET", "subscription/list")["subscriptions"]
        }

    def _ids(self, stream: str, **query: str) -> set[str]:
        ids: set[str] = set()
        while True:
            page = self._call("GET", "stream/items/ids", s=f"user/-{_STATE}{stream}", n=str(_IDS_PER_PAGE), **query)
            new = {str(reference["id"]) for reference in page["itemRefs"] or []} - ids
            ids |= new
            if len(ids) > MAX_ENTRIES_LISTED:
                raise R4Error(f"{self._http.base_url} holds over {MAX_ENTRIES_LISTED:,} entries. Purge old ones there.")
            if not new or not page.get("continuation"):
                return ids
            query["c"] = page["continuation"]

    def _items(self, ids: list[str]) -> Iterator[dict[str, Any]]:
        for batch in batches(ids, _ITEMS_PER_PAGE):
            yield from self._call("POST", "stream/items/contents", data={"i": batch, "T": self._token})["items"]

    def _entry(self, row: dict[str, Any], read: set[str], starred: set[str], is_backfill: bool) -> Entry:
        link = next((link["href"] for link in row.get("canonical") or row.get("alternate") or []), "")
        markup = (row.get("content") or row.get("summary") or {}).get("content", "")
        title, author = (row.get(name, "").translate(_NARROWED) for name in ("title", "author"))
        id = str(int(row["id"].rpartition("/")[2], 16))
        # FreshRSS puts a feed's own tags among the categories, so the lists of ids must agree.
        states = {category.rpartition(_STATE)[2] for category in row["categories"] if _STATE in category}
        feed = self._feeds.get(row["origin"]["streamId"])
        arrived_at, published_at = int(row.get("crawlTimeMsec", 0)) // 1000, int(row.get("published", 0))
        # Miniflux gives the last change of state as `updated`. FreshRSS gives no such time.
        changed_at = updated if (updated := int(row.get("updated", 0))) >= arrived_at else 0
        # Dated as it appeared, a read tells rank nothing of how fresh the reader likes things.
        appeared_at = min(published_at or arrived_at, arrived_at)
        return Entry(
            id,
            feed.url if feed else "",
            feed_item(link, title, author, markup, published_at),
            read="read" in states and id in read,
            starred="starred" in states and id in starred,
            at=changed_at or (appeared_at if is_backfill else clock.now()),
            changed_at=changed_at,
            arrived_at=arrived_at,
            published_at=published_at,
        )

    def _call(self, method: str, path: str, /, data: object = None, **query: str) -> Any:
        headers = {"Authorization": f"GoogleLogin auth={self._token}"}
        params = {"output": "json", **query}
        return json.loads(fetch(self._http, method, f"/reader/api/0/{path}", params=params, data=data, headers=headers))
