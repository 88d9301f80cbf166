"""The items of a stream, a page at a time, and how many are unread."""

import heapq
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice

from r4_common.app_records import (
    ELSEWHERE,
    FOR_YOU,
    FOR_YOU_FOLDER,
    Item,
    Stream,
    StreamPage,
    StreamQuery,
    UnreadCount,
)
from r4_common.errors import R4Error
from r4_knowledge.rules import shelves
from r4_knowledge.store.base import Is, Row, one_of
from r4_knowledge.tables import INBOX
from r4_knowledge.web.apps.library import INBOX_COLUMNS, Library
from r4_knowledge.web.cursor import Cursor

_READ, _UNREAD = Stream("read"), Stream("unread")
_PICKS_FEED, _PICKS_FOLDER = Stream("feed", FOR_YOU), Stream("label", FOR_YOU_FOLDER)
# Digits alone, as FreshRSS and Miniflux give: a date and an id, of fixed widths.
_PLACE = re.compile(r"1([0-9]{12})([0-9]{14})")
_DATE_OFFSET = 10**11
_BAD_CONTINUATION = "No page of this stream gave that continuation. Ask again without `c`."


def page(library: Library, query: StreamQuery) -> StreamPage:
    """A continuation names what was sent, not how much, so reading between two pages skips nothing."""
    if is_ranked(library, query.stream):
        if not (cursor := Cursor.from_text(query.after)):
            raise R4Error(_BAD_CONTINUATION)
        sent = set(cursor.held)
        found = [item for item in matching(library, query) if item.id not in sent]
        following = Cursor(0, [*sent, *(item.id for item in found[: query.limit])]).to_text()
    else:
        found = list(islice(matching(library, query), query.limit + 1))
        last = found[: query.limit][-1:]
        following = "".join(f"1{item.published_at + _DATE_OFFSET:012}{item.id:014}" for item in last)
    ids = dict.fromkeys(item.id for item in found[: query.limit])
    return StreamPage(list(ids), following if len(found) > query.limit else "")


def matching(library: Library, query: StreamQuery) -> Iterator[Item]:
    """By date, except For you, which is ranked. Rows are read only as far as the caller goes."""
    within = [_test(library, stream) for stream in query.within]
    without = [_test(library, stream) for stream in query.without]
    unread = _wanted_state(query)
    if is_ranked(library, query.stream):
        items: Iterable[Item] = library.unread_picks()
        if query.stream == _PICKS_FEED and not unread:
            items = [*items, *_by_date([item for item in library.picked({}) if not item.unread], query)]
    else:
        items = _dated(library, query, unread)
    for item in items:
        # Some apps learn of reading only by asking what is read "since", however old the article is.
        moment = item.changed_at if unread is False else item.arrived_at
        if unread not in (None, item.unread) or moment < query.since or 0 < query.until < item.arrived_at:
            continue
        if all(holds(item) for holds in within) and not any(holds(item) for holds in without):
            yield item


def unread_counts(library: Library) -> list[UnreadCount]:
    scope, counted = library.scope, shelves.read(library.scope)
    newest: dict[str, int] = {}
    for url in library.followed:
        rows = scope.store.find(INBOX, scope.own | {"feed_url": url}, ["arrived_at"], ["-published_at"], 1)
        newest[url] = rows[0]["arrived_at"] if rows else 0

    def of_items(stream: Stream, items: Collection[Item]) -> UnreadCount:
        latest = max((item.arrived_at for item in items), default=0)
        return UnreadCount(stream, sum(item.unread for item in items), latest)

    counts = [of_items(Stream("label", label), library.labelled(label)) for label in library.labels()]
    for folder in counted.folders:
        urls = {feed.url: feed.unread for feed in folder.feeds if feed.url in newest}
        counts += [UnreadCount(Stream("feed", library.key_of[url]), urls[url], newest[url]) for url in urls]
        if folder.name:
            latest = max(map(newest.__getitem__, urls), default=0)
            counts.append(UnreadCount(Stream("label", folder.name), folder.unread, latest))
    offered = library.unread_picks()
    if library.has_picks:
        counts += [of_items(_PICKS_FEED, offered), of_items(_PICKS_FOLDER, offered)]
    counts.append(UnreadCount(Stream("all"), counted.unread + len(offered), max(newest.values(), default=0)))
    # Where a label, a folder and For you share a name, the last is the one that its stream gives.
    return list({count.stream: count for count in counts}.values())


def is_ranked(library: Library, stream: Stream) -> bool:
    return library.has_picks and stream in (_PICKS_FEED, _PICKS_FOLDER)


def _wanted_state(query: StreamQuery) -> bool | None:
    """True for unread items alone, and False for read ones."""
    if _UNREAD in (query.stream, *query.within) or _READ in query.without:
        return True
    return False if _READ in (query.stream, *query.within) or _UNREAD in query.without else None


def _test(library: Library, stream: Stream) -> Callable[[Item], bool]:
    if stream.kind in ("all", "read", "unread"):
        return lambda item: stream.kind == "all" or item.unread == (stream == _UNREAD)
    ids = {item.id for item in matching(library, StreamQuery(stream, 0))}
    return lambda item: item.id in ids


def _dated(library: Library, query: StreamQuery, unread: bool | None) -> Iterable[Item]:
    after = None
    if query.after:
        if not (place := _PLACE.fullmatch(query.after)):
            raise R4Error(_BAD_CONTINUATION)
        after = int(place[1]) - _DATE_OFFSET, int(place[2])
    name, feed_urls, others = query.stream.name, set(), []
    match query.stream.kind:
        case "all" | "read" | "unread":
            feed_urls, others = library.heard, library.unread_picks()
            others = others if unread else library.picked({})
        case "starred":
            others = library.starred()
        case "feed" if name == ELSEWHERE:
            others = library.elsewhere()
        case "feed" if name in library.url_of:
            feed_urls = {library.url_of[name]}
        case "label" if name and (in_folder := library.in_folder(name)):
            feed_urls = in_folder & library.heard
        case "label":
            others = library.labelled(name)
    filed = _filed(library, feed_urls, query, unread, after) if feed_urls else ()
    items = heapq.merge(filed, _by_date(others, query), key=_place, reverse=not query.oldest_first)
    if not after:
        return items
    return (item for item in items if (_place(item) > after if query.oldest_first else _place(item) < after))


def _filed(
    library: Library, feed_urls: set[str], query: StreamQuery, unread: bool | None, after: tuple[int, int] | None
) -> Iterator[Item]:
    where: Row = library.scope.own
    # Over most feeds, the index by date is read from the last page's end. Naming the feeds would sort all their rows.
    if len(feed_urls) == 1:
        (where["feed_url"],) = feed_urls
    elif 2 * len(feed_urls) <= len(library.followed):
        where["feed_url"] = one_of(feed_urls)
    if unread is not None:
        where["unread"] = unread
    if query.since:
        where["changed_at" if unread is False else "arrived_at"] = Is(">=", query.since)
    if after:
        where["published_at"] = Is(">=" if query.oldest_first else "<=", after[0])
    order = ["published_at", "number"] if query.oldest_first else ["-published_at", "-number"]
    for row in library.scope.store.scan(INBOX, where, INBOX_COLUMNS, order):
        if row["feed_url"] in feed_urls and row["repeats"] not in feed_urls:
            yield library.item(row)


def _by_date(items: Iterable[Item], query: StreamQuery) -> list[Item]:
    return sorted(items, key=_place, reverse=not query.oldest_first)


def _place(item: Item) -> tuple[int, int]:
    return item.published_at, item.id
