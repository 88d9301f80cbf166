"""For the stages that work once for everyone: sync, crawler and extractor."""

from fastapi import APIRouter, Response

from r4_common.envelope import ok
from r4_common.records import CrawlResult, Extraction, Feed, FeedItem
from r4_knowledge.caller import ReaderScope
from r4_knowledge.routes.fields import Limit, RetentionDays
from r4_knowledge.rules import configured_feeds, logins, pages, retention, syncing

router = APIRouter()


@router.get("/feeds")
def list_polled_feeds(caller: ReaderScope) -> Response:
    return ok(syncing.polled_feeds(caller))


@router.put("/feeds")
def save_feeds(caller: ReaderScope, polled: list[tuple[Feed, list[str] | None]]) -> Response:
    """Takes pairs of a feed and the addresses that it lists now, or null where those are unchanged."""
    for feed, listed_urls in polled:
        syncing.save_feed(caller, feed, listed_urls)
    return ok()


@router.get("/feeds/logins")
def list_feed_logins(caller: ReaderScope) -> Response:
    """Decrypted, by masked address."""
    return ok(logins.of_feeds(caller, {"source": caller.source}))


@router.put("/feeds/configured")
def offer_configured_feeds(caller: ReaderScope, urls: list[str]) -> Response:
    configured_feeds.offer(caller, urls)
    return ok()


@router.post("/addresses")
def name_feed_items(caller: ReaderScope, feed_url: str, items: list[FeedItem], unchanged_urls: list[str]) -> Response:
    """Takes all of a poll's new and edited items, and returns the address under which to store each."""
    return ok(syncing.addresses(caller, feed_url, items, unchanged_urls))


@router.post("/items")
def add_feed_items(caller: ReaderScope, feed_url: str, items: list[FeedItem]) -> Response:
    """Returns how many articles were new."""
    return ok(syncing.add_items(caller, feed_url, items))


@router.get("/unpackaged")
def list_unpackaged(caller: ReaderScope, channel: str, limit: Limit, retention_days: RetentionDays) -> Response:
    return ok(syncing.unpackaged(caller, channel, limit, retention_days))


@router.post("/packaged")
def mark_packaged(caller: ReaderScope, channel: str, listings: list[tuple[str, str]]) -> Response:
    """Takes pairs of a feed's address and an entry id."""
    syncing.mark_packaged(caller, channel, listings)
    return ok()


@router.delete("/packaged")
def mark_unpackaged(caller: ReaderScope, channel: str, since: int, until: int) -> Response:
    syncing.mark_unpackaged(caller, channel, since, until)
    return ok()


@router.post("/prune")
def apply_retention(caller: ReaderScope, retention_days: RetentionDays) -> Response:
    logins.tidy(caller)
    return ok(retention.prune(caller, retention_days))


@router.get("/pages/due")
def list_pages_to_crawl(caller: ReaderScope, limit: Limit, early: bool = False) -> Response:
    return ok(pages.due(caller, limit, early))


@router.post("/pages/raw")
def save_crawled_pages(caller: ReaderScope, results: list[CrawlResult]) -> Response:
    pages.save_crawled(caller, results)
    return ok()


@router.get("/pages/raw")
def list_pages_to_extract(caller: ReaderScope, limit: Limit) -> Response:
    return ok(pages.raw(caller, limit))


@router.post("/pages/extracted")
def save_extracted_pages(caller: ReaderScope, extractions: list[Extraction]) -> Response:
    pages.save_extracted(caller, extractions)
    return ok()
