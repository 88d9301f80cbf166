"""A reader's folders and feeds, with their unread counts."""

from collections import defaultdict
from collections.abc import Sequence

from r4_common.errors import NotFoundError
from r4_common.urls import without_login
from r4_common.web_records import FolderShelf, Selection, Shelf, Shelves, feed_key
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import FEEDS, PREFERENCES, SUBSCRIPTIONS


def read(scope: Scope) -> Shelves:
    """Call `inbox.catch_up` first. A muted feed has its own count, and is in no other."""
    rows = scope.store.find(SUBSCRIPTIONS, scope.own, ["feed_url", "title", "folder", "unread"])
    named = scope.store.by(
        FEEDS, "url", {"url": one_of(row["feed_url"] for row in rows if not row["title"])}, ["title"]
    )
    muted, rows_in = _muted(scope), defaultdict(list)
    for row in rows:
        url = row["feed_url"]
        row["title"] = row["title"] or named.get(url, FEEDS.columns)["title"] or without_login(url)
        rows_in[row["folder"]].append(row)

    def shelf(row: Row) -> Shelf:
        return Shelf(row["feed_url"], row["title"], _unread([row]), row["feed_url"] in muted)

    def heard(among: Sequence[Row]) -> int:
        return _unread([row for row in among if row["feed_url"] not in muted])

    folders = [
        FolderShelf(name, heard(inside), sorted(map(shelf, inside), key=lambda each: (each.title.casefold(), each.url)))
        for name, inside in sorted(rows_in.items(), key=lambda pair: (not pair[0], pair[0].casefold()))
    ]
    return Shelves(heard(rows), folders)


def feeds_in(scope: Scope, selection: Selection) -> list[str]:
    """One feed, or the unmuted feeds of one folder or of all."""
    in_folder = {"folder": selection.folder} if selection.folder else {}
    urls = scope.store.values(SUBSCRIPTIONS, "feed_url", scope.own | in_folder)
    if selection.feed:
        urls = {url for url in urls if feed_key(url) == selection.feed}
    if not urls and (selection.feed or selection.folder):
        raise NotFoundError(f"You have no such {'feed' if selection.feed else 'folder'}. Browse lists yours.")
    return sorted(urls if selection.feed else urls - _muted(scope))


def _muted(scope: Scope) -> set[str]:
    return scope.store.values(PREFERENCES, "value", scope.own | {"kind": "muted_feeds"})


def _unread(rows: Sequence[Row]) -> int:
    """An article that two of these feeds list counts once."""
    urls = {row["feed_url"] for row in rows}
    return sum(count for row in rows for repeats, count in row["unread"] if repeats not in urls)
