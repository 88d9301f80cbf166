"""Gives a poll's items their addresses, by which everything after sync knows them."""

from dataclasses import dataclass, field

from r4_common import clock
from r4_common.knowledge import Knowledge
from r4_common.records import Feed, FeedItem, Poll
from r4_sync.parsing import ParsedFeed
from r4_sync.seen import SeenItems


@dataclass
class Answer:
    """What came of asking one feed."""

    feed: Feed
    parsed: ParsedFeed | None = None
    dropped: dict[str, int] = field(default_factory=dict)


def named(answer: Answer, knowledge: Knowledge, seen: SeenItems) -> Poll:
    """Earlier polls' items must be stored by now, since two feeds may bring one article."""
    feed, parsed = answer.feed, answer.parsed
    if parsed is None:
        return Poll(feed)
    url_of = parsed.url_by_fingerprint
    unchanged = {url_of[fingerprint] for fingerprint in url_of.keys() - set(parsed.fingerprints)} - {""}
    addresses = knowledge.addresses(Poll(feed, parsed.items, sorted(unchanged)))
    if feed.body_hash:
        seen.remember(feed, url_of | dict(zip(parsed.fingerprints, addresses, strict=True)))
    if not parsed.has_changed:
        return Poll(feed)
    item_at: dict[str, FeedItem] = {}
    for item, address in zip(parsed.items, addresses, strict=True):
        if address not in unchanged:
            item.url = address
            item_at.setdefault(address, item)
    answer.dropped["repeated items"] = len(addresses) - len(item_at)
    return Poll(feed, list(item_at.values()), sorted(unchanged))


def date_archive(items: list[FeedItem]) -> None:
    """A feed's first poll brings years at once. Items without a date are taken as one a day, latest first."""
    now = clock.now()
    for days, item in enumerate(item for item in items if not 0 < item.published_at <= now + clock.DAY):
        item.published_at, item.undated = now - days * clock.DAY, True
