"""Articles, their texts and their vectors, as readers get them."""

import hashlib
import zlib
from collections.abc import Iterable, Mapping, Sequence

from r4_common.pictures import lost_picture
from r4_common.records import Article, Enclosure, VectorKind
from r4_common.urls import url_key
from r4_knowledge.index import segments
from r4_knowledge.rules import inbox, versions
from r4_knowledge.rules.marks import link_of
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import (
    BODIES,
    CANDIDATES,
    ENTRIES,
    IMPRESSIONS,
    LABELS,
    LISTINGS,
    PLAYBACK,
    TOLD,
    VECTORS,
    VERSIONS,
)

_SHOWN_COLUMNS = ("id", "url", "created_at", "extracted", *TOLD)


def entry_id(url: str) -> str:
    return hashlib.sha256(url_key(url).encode()).hexdigest()[:24]


def packed(html: str) -> bytes:
    return zlib.compress(html.encode(errors="replace"), 3) if html else b""


def unpacked(content: bytes) -> str:
    return zlib.decompress(content).decode() if content else ""


def texts(scope: Scope, rows: Sequence[Row]) -> dict[str, str]:
    """By entry: the page's HTML if it gave any, else the feed's. Each row has an `entry` and a `feed_url`."""
    bodies = scope.store.scan(BODIES, {"entry": one_of(row["entry"] for row in rows)}, ["entry", "full_content"])
    page_of = {body["entry"]: body["full_content"] for body in bodies}
    found = {}
    for row, told in versions.told(scope, rows, ["feed_content"]):
        own, page = unpacked(told["feed_content"]), unpacked(page_of.get(row["entry"], b""))
        # They are joined only here, since the page is every reader's and the feed is not.
        found[row["entry"]] = lost_picture(own, page) + page if page else own
    return found


def titles(scope: Scope, rows: Sequence[Row]) -> dict[str, str]:
    return {row["entry"]: told["title"] for row, told in versions.told(scope, rows, ["title"])}


def described(scope: Scope, rows: Sequence[Row]) -> list[tuple[Row, Article]]:
    """Pairs each row that has an `entry` and a `feed_url` with its article."""
    return [(row, _article(row, told)) for row, told in versions.told(scope, rows, _SHOWN_COLUMNS)]


def _article(row: Row, told: Row) -> Article:
    # A reader knows an article by the address and feed through which it reached them.
    article = Article(**told | {"feed_url": row["feed_url"], "url": row.get("url") or told["url"]})
    article.link = link_of(article.url, article.link)
    article.enclosures = [Enclosure(**each) for each in told["enclosures"]]
    return article


def save_vectors(scope: Scope, model: str, kind: VectorKind, vector_by_entry: Mapping[str, bytes]) -> None:
    with scope.store.transaction():
        stored = scope.store.values(ENTRIES, "id", {"id": one_of(vector_by_entry)})
        rows = ({"entry": entry, "model": model, "kind": kind, "vector": vector_by_entry[entry]} for entry in stored)
        scope.store.put(VECTORS, rows)


def vectors_of(scope: Scope, entries: Iterable[str], models: Sequence[str], kind: VectorKind) -> dict[str, bytes]:
    """Each entry's vector by the first of `models` that has one."""
    rows = scope.store.find(VECTORS, {"entry": one_of(entries), "model": one_of(models), "kind": kind})
    return {row["entry"]: row["vector"] for row in sorted(rows, key=lambda row: -models.index(row["model"]))}


def remove_unused(scope: Scope, entries: Iterable[str]) -> int:
    """Deletes those that no feed lists and no reader holds."""
    store, unused = scope.store, set(entries)
    with store.transaction():
        for table in (LISTINGS, CANDIDATES, IMPRESSIONS, LABELS):
            unused -= store.values(table, "entry", {"entry": one_of(unused)})
        inbox.forget(scope, unused)
        if unused:
            segments.replace(store, unused, [])
        for table in (BODIES, VECTORS, VERSIONS, PLAYBACK):
            store.delete(table, {"entry": one_of(unused)})
        return store.delete(ENTRIES, {"id": one_of(unused)})
