"""A feed's bytes in, clean items out."""

import re
from dataclasses import dataclass

from r4_common.fetch_errors import FetchError
from r4_common.records import FeedItem
from r4_common.urls import url_key
from r4_sync.addresses import resolved, without_login
from r4_sync.items import one_line, to_item
from r4_sync.json_feed import read_json_feed
from r4_sync.xml_feed import read_xml_feed
from r4_sync.xml_text import decoded

MAX_ITEMS = 5000
MAX_NODES = 500_000
_OWN_GENERATOR = "R4"
_JSON_START = re.compile(r"(?:<\?xml[^>]*>)?\s*(?=\{)")


@dataclass
class ParsedFeed:
    title: str
    site_url: str
    description: str
    language: str
    items: list[FeedItem]
    dropped: dict[str, int]


def parse_feed(body: bytes, content_type: str, base_url: str, feed_url: str) -> ParsedFeed:
    """`base_url` is where the body came from, and `feed_url` the feed's identity. Raises FetchError."""
    document = decoded(body, content_type)
    if not body.strip():
        raise FetchError("not a feed", "the answer is empty")
    json_start = _JSON_START.match(document)
    if sum(map(document.count, "{[" if json_start else "<")) > MAX_NODES:
        raise FetchError("too large", f"more than {MAX_NODES:,} elements")
    feed = read_json_feed(document[json_start.end() :]) if json_start else read_xml_feed(document)
    if feed.generator == _OWN_GENERATOR:
        raise FetchError("R4's own feed", "it would recommend its own output. Add it to your feed reader instead")

    base_url, feed_url = without_login(base_url), without_login(feed_url)
    items = [item for entry in feed.entries if (item := to_item(entry, base_url, feed_url))]
    distinct: dict[str, FeedItem] = {}
    for item in items:
        distinct.setdefault(url_key(item.url), item)
    kept = list(distinct.values())
    if len(kept) > MAX_ITEMS:
        kept = sorted(kept, key=lambda item: -item.published_at)[:MAX_ITEMS]
    dropped = {
        "empty items": len(feed.entries) - len(items),
        "repeated links": len(items) - len(distinct),
        "items past the limit": len(distinct) - len(kept),
    }
    site_url = resolved(one_line(feed.site_link), base_url)
    return ParsedFeed(one_line(feed.title), site_url, one_line(feed.description), feed.language, kept, dropped)
