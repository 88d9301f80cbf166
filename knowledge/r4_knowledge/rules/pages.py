"""An article's page, from wanted through raw to extracted."""

from collections import defaultdict
from collections.abc import Sequence

from r4_common import clock
from r4_common.records import CrawlJob, CrawlResult, Extraction, RawPage
from r4_common.text import reading_seconds, shortened
from r4_knowledge.rules import articles, indexing
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import BODIES, CANDIDATES, ENTRIES, IMPRESSIONS, LISTINGS, VECTORS, VERSIONS

_SUMMARY_LENGTH = 400
_PAGE_START_LENGTH = 2000
_CHARACTERS_PER_REPLY = 32_000_000


def due(scope: Scope, limit: int, early: bool) -> list[CrawlJob]:
    """The uncrawled pages of any reader's candidates, by the best prerank score that any reader gave them."""
    store = scope.store
    candidates = one_of(store.count_by(CANDIDATES, "entry", {"source": scope.source}))
    rows = store.find(ENTRIES, {"id": candidates, "crawler": False}, ["id", "url", "attempts", "retry_at"])
    waiting = {row["id"]: row for row in rows if early or not _waits_until(row)}
    theirs = {"source": scope.source, "entry": one_of(waiting)}
    wanted = store.find(CANDIDATES, theirs, ["entry", "closed", "prerank_score"], ["prerank_score"])
    # An article that was only marked read needs no page.
    read = {"source": scope.source, "closed": True, "entry": one_of(row["entry"] for row in wanted if row["closed"])}
    held = store.values(IMPRESSIONS, "entry", read)
    best = {row["entry"]: row["prerank_score"] for row in wanted if not row["closed"] or row["entry"] in held}
    entries = [waiting[entry] for entry in sorted(best, key=lambda entry: (-best[entry], entry))[:limit]]
    feeds_of = defaultdict(list)
    for listing in store.find(LISTINGS, {"entry": one_of(row["id"] for row in entries)}, ["entry", "feed_url"]):
        feeds_of[listing["entry"]].append(listing["feed_url"])
    return [CrawlJob(row["url"], feeds_of[row["id"]], row["attempts"], _waits_until(row)) for row in entries]


def save_crawled(scope: Scope, results: Sequence[CrawlResult]) -> None:
    result_of = {articles.entry_id(result.url): result for result in results}
    raw = {entry: articles.packed(result.html) for entry, result in result_of.items() if not result.error}
    with scope.store.transaction():
        stored = scope.store.by(ENTRIES, "id", {"id": one_of(result_of)}, ["attempts", "crawler", "retry_at"])
        waiting = {entry: row for entry, row in stored.items() if not row["crawler"]}
        scope.store.put(BODIES, ({"entry": entry, "raw_content": raw[entry]} for entry in waiting if entry in raw))
        scope.store.amend(ENTRIES, (_after_crawl(row, result_of[entry]) for entry, row in waiting.items()))


def raw(scope: Scope, limit: int) -> list[RawPage]:
    waiting = {"crawler": True, "extract": False}
    pages, size = [], 0
    for entry in scope.store.find(
        ENTRIES, waiting, ["id", "url", "title", "reading_seconds", "enclosures"], limit=limit
    ):
        body = scope.store.get(BODIES, {"entry": entry["id"]}) or BODIES.columns
        html, feed_html = articles.unpacked(body["raw_content"]), articles.unpacked(body["feed_content"])
        has_media = any(enclosure["medium"] for enclosure in entry["enclosures"])
        pages.append(RawPage(entry["url"], html, entry["title"], entry["reading_seconds"], feed_html, has_media))
        if (size := size + len(html) + len(feed_html)) > _CHARACTERS_PER_REPLY:
            break
    return pages


def save_extracted(scope: Scope, extractions: Sequence[Extraction]) -> None:
    page_of = {articles.entry_id(page.url): page for page in extractions}
    with indexing.changing(scope.store, [entry for entry, page in page_of.items() if page.html]):
        stored = scope.store.by(ENTRIES, "id", {"id": one_of(page_of)}, ["summary", "image_url", "extracted"])
        good = {entry: page_of[entry] for entry in stored if page_of[entry].html and not page_of[entry].error}
        bodies = (
            {"entry": entry, "full_content": articles.packed(page.html), "page_start": page.text[:_PAGE_START_LENGTH]}
            for entry, page in good.items()
        )
        scope.store.put(BODIES, bodies)
        # A page that was fetched again after a correction is encoded again.
        scope.store.delete(
            VECTORS, {"entry": one_of(entry for entry in good if stored[entry]["extracted"]), "kind": "page"}
        )
        later = scope.store.find(VERSIONS, {"entry": one_of(good)}, [*VERSIONS.key, "summary", "image_url"])
        scope.store.amend(VERSIONS, (row | _blanks_filled(row, good[row["entry"]]) for row in later))
        scope.store.amend(
            ENTRIES, (_after_extraction(row, page_of[entry], entry in good) for entry, row in stored.items())
        )
        # Raw pages are most of the bytes, and nothing reads one twice.
        scope.store.amend(BODIES, ({"entry": entry, "raw_content": b""} for entry in stored))


def _waits_until(entry: Row) -> int:
    """The crawler sets no time more than a day ahead, unless its clock is wrong."""
    return int(entry["retry_at"]) if 0 < entry["retry_at"] - clock.now() <= clock.DAY else 0


def _after_crawl(entry: Row, result: CrawlResult) -> Row:
    repeated = result.retry_at and result.retry_at == entry["retry_at"]
    given_up = bool(result.error) and not result.retry_at
    return {
        "id": entry["id"],
        "attempts": entry["attempts"] + (result.attempted and not repeated),
        "page_error": result.error,
        "retry_at": result.retry_at,
        "crawler": given_up or not result.error,
        "extract": given_up,
    }


def _after_extraction(entry: Row, page: Extraction, succeeded: bool) -> Row:
    done = {"id": entry["id"], "crawler": True, "extract": True, "page_error": page.error}
    if not succeeded:
        return done
    return done | {"extracted": True, "reading_seconds": reading_seconds(page.text)} | _blanks_filled(entry, page)


def _blanks_filled(version: Row, page: Extraction) -> Row:
    return {
        "summary": version["summary"] or shortened(" ".join(page.text[:_PAGE_START_LENGTH].split()), _SUMMARY_LENGTH),
        "image_url": version["image_url"] or page.image_url,
    }
