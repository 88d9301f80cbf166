"""Stores what a feed or an import says of its articles."""

import re
from collections.abc import Iterable, Mapping, Sequence

from r4_common import clock
from r4_common.records import FeedItem
from r4_knowledge.rules import indexing
from r4_knowledge.rules.articles import entry_id, packed, unpacked
from r4_knowledge.rules.marks import link_mark, marks_of
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import BODIES, ENTRIES, LISTINGS, TOLD, VECTORS, VERSIONS

MAX_REFRESHES = 3
"""Of an article's vector and page. Some feeds rewrite a count of comments at every poll."""
_TAG = re.compile(r"<[^<>]*>")
_UNCRAWLED = {"crawler": False, "extract": False, "attempts": 0, "retry_at": 0}


def add(scope: Scope, supplied: Iterable[tuple[str, FeedItem]], corrects: bool = False, reader: str = "") -> int:
    """Takes pairs of a supplier and an item, and returns how many articles were new.

    A supplier `corrects` only its own version. `reader` owns an import's.
    """
    store = scope.store
    item_of: dict[str, FeedItem] = {}
    supplier_of: dict[str, str] = {}
    for supplier, item in supplied:
        if (entry := entry_id(item.url)) not in item_of:
            item_of[entry], supplier_of[entry] = item, supplier
    with indexing.changing(store, item_of):
        entries = store.by(ENTRIES, "id", {"id": one_of(item_of)})
        firsts = {entry: row for entry, row in entries.items() if row["supplier"] == supplier_of[entry]}
        later = _later_versions(scope, {entry: supplier_of[entry] for entry in entries.keys() - firsts})
        new = {entry: item for entry, item in item_of.items() if entry not in entries}
        _add_entries(scope, new, supplier_of)
        if corrects and entries:
            _correct_firsts(scope, firsts, item_of)
            _refresh_pages(scope, (entries[entry] for entry, row in later.items() if _is_reworded(row, item_of[entry])))
        versions = (
            {"entry": entry, "supplier": supplier_of[entry], "reader": reader}
            | _version(item_of[entry], later.get(entry), entries[entry])
            | _content(item_of[entry])
            for entry in entries.keys() - firsts
            if corrects or entry not in later
        )
        store.put(VERSIONS, versions)
    return len(new)


def overwrite(scope: Scope, told_by_entry: Mapping[str, Row], supplier_of: Mapping[str, str]) -> None:
    """Sets these columns in each supplier's own version, or else in the first."""
    later = _later_versions(scope, supplier_of)
    rows = ({"entry": entry, "supplier": supplier_of[entry]} | told_by_entry[entry] for entry in later)
    firsts = ({"id": entry} | told for entry, told in told_by_entry.items() if entry not in later)
    with indexing.changing(scope.store, told_by_entry):
        scope.store.amend(VERSIONS, rows)
        scope.store.amend(ENTRIES, firsts)


def _later_versions(scope: Scope, supplier_of: Mapping[str, str]) -> dict[str, Row]:
    rows = scope.store.scan(VERSIONS, {"entry": one_of(supplier_of)})
    return {row["entry"]: row for row in rows if row["supplier"] == supplier_of[row["entry"]]}


def _add_entries(scope: Scope, item_of: Mapping[str, FeedItem], supplier_of: Mapping[str, str]) -> None:
    rows = []
    for (entry, item), number in zip(item_of.items(), scope.integer_ids("entries", len(item_of)), strict=True):
        row = {"id": entry, "integer_id": number, "url": item.url, "link_key": link_mark(item.url)}
        row |= {"supplier": supplier_of[entry], "created_at": clock.now()}
        rows.append(row | _version(item, None, row))
    scope.store.put(BODIES, ({"entry": entry} | _content(item) for entry, item in item_of.items() if item.content))
    scope.store.put(ENTRIES, rows)


def _correct_firsts(scope: Scope, firsts: Mapping[str, Row], item_of: Mapping[str, FeedItem]) -> None:
    store = scope.store
    bodies = store.by(BODIES, "entry", {"entry": one_of(firsts)}, ["feed_content"])
    edited = [
        row
        for entry, row in firsts.items()
        if _is_reworded({**bodies.get(entry, BODIES.columns), **row}, item_of[entry])
    ]
    # Sync embeds and packages these again, which also opens the later stages' gates.
    refreshed = _refresh_pages(scope, edited)
    stale = one_of(refreshed)
    store.delete(VECTORS, {"entry": stale, "kind": "feed"})
    listings = store.find(LISTINGS, {"entry": stale}, LISTINGS.key)
    store.amend(LISTINGS, (listing | {"packaged_for": ""} for listing in listings))
    store.put(BODIES, ({"entry": entry} | _content(item_of[entry]) for entry in firsts if item_of[entry].content))
    # Their first links, which the crawler asks, may be gone.
    moved = [entry for entry in refreshed if _moved_key(item_of[entry], firsts[entry])]
    firsts = {**firsts, **{entry: firsts[entry] | {"extracted": False} for entry in moved}}
    _forget_pages(scope, moved)
    rows = ({"id": entry} | _version(item_of[entry], row, row) for entry, row in firsts.items())
    store.amend(ENTRIES, rows)


def _forget_pages(scope: Scope, entries: Sequence[str]) -> None:
    scope.store.amend(BODIES, ({"entry": entry, "full_content": b"", "page_start": ""} for entry in entries))
    scope.store.delete(VECTORS, {"entry": one_of(entries), "kind": "page"})
    scope.store.amend(ENTRIES, ({"id": entry, "extracted": False} for entry in entries))


def _refresh_pages(scope: Scope, entries: Iterable[Row]) -> list[str]:
    """Each keeps its page's text until the page has been fetched again. Returns those within the limit."""
    due = [row for row in entries if row["refreshes"] < MAX_REFRESHES]
    rows = (
        {"id": row["id"], "refreshes": row["refreshes"] + 1} | (_UNCRAWLED if row["extracted"] else {}) for row in due
    )
    scope.store.amend(ENTRIES, rows)
    return [row["id"] for row in due]


def _version(item: FeedItem, stored: Row | None, entry: Row) -> Row:
    """An edit empties no field, and never makes an article younger."""
    given = vars(item) | {"enclosures": [vars(enclosure) for enclosure in item.enclosures]}
    row = {name: given[name] for name in TOLD if given[name]}
    is_dated = not item.undated and 0 < item.published_at <= clock.now()
    published_at = item.published_at if is_dated else min(item.published_at or clock.now(), entry["created_at"])
    row |= {"published_at": published_at, "undated": not is_dated}
    if stored:
        row["published_at"] = min(stored["published_at"], published_at) if is_dated else stored["published_at"]
        row["undated"] = stored["undated"] and not is_dated
    if entry.get("extracted"):
        row.pop("reading_seconds", None)
    return row | {"marks": marks_of(item).stored(), "moved_key": _moved_key(item, entry)}


def _moved_key(item: FeedItem, entry: Row) -> str:
    return key if item.link and (key := link_mark(item.link)) != entry["link_key"] else ""


def _content(item: FeedItem) -> Row:
    return {"feed_content": packed(item.content)} if item.content else {}


def _is_reworded(stored: Row, item: FeedItem) -> bool:
    before = [stored["title"], stored["summary"], _TAG.sub(" ", unpacked(stored["feed_content"]))]
    now = [item.title, item.summary, _TAG.sub(" ", item.content)]
    return any(new.split() and new.split() != old.split() for old, new in zip(before, now, strict=True))
