"""Asks feeds what is new."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from r4_common import clock
from r4_common.console import log
from r4_common.fetch_errors import FetchError
from r4_common.fetch_guard import Guard, origin_of
from r4_common.fetch_queue import by_host
from r4_common.records import Feed, Poll
from r4_sync import health
from r4_sync.addresses import without_login
from r4_sync.discovery import FeedSource
from r4_sync.languages import assign_languages
from r4_sync.parser_pool import ParserPool

FEEDS_AT_ONCE = 16
FEEDS_AT_ONCE_PER_HOST = 4
_MAX_VALIDATOR_LENGTH = 500

Dropped = Mapping[str, int]


def poll_all(feeds: Sequence[Feed], guard: Guard) -> Iterator[tuple[Poll, Dropped]]:
    with ParserPool() as parsers:
        yield from by_host(
            feeds,
            lambda feed: origin_of(feed.location or feed.url),
            lambda feed: poll(feed, guard, parsers),
            FEEDS_AT_ONCE,
            FEEDS_AT_ONCE_PER_HOST,
        )


def poll(feed: Feed, guard: Guard, parsers: ParserPool) -> tuple[Poll, Dropped]:
    try:
        return _read(feed, FeedSource(feed.url, guard, parsers))
    except FetchError as error:
        log.warning("%s: %s", without_login(feed.url), error)
        return Poll(health.failed(feed, error, clock.now())), {f"failed ({error.cause})": 1}


def _read(feed: Feed, source: FeedSource) -> tuple[Poll, Dropped]:
    validators = {"If-None-Match": feed.etag, "If-Modified-Since": feed.last_modified}
    fetched = source.fetch(feed.location or feed.url, {name: value for name, value in validators.items() if value})
    parsed = None
    if not fetched.not_modified:
        if not feed.succeeded_at:
            fetched, parsed = source.find_feed(fetched)
        elif _digest(fetched.body) != feed.body_hash:
            # A page in place of a feed that has worked is an outage, and its links lead to some other feed.
            parsed = source.parse(fetched)
        etag, last_modified = (fetched.headers.get(name, "") for name in ("ETag", "Last-Modified"))
        feed = replace(
            feed,
            etag=etag if len(etag) <= _MAX_VALIDATOR_LENGTH else "",
            last_modified=last_modified if len(last_modified) <= _MAX_VALIDATOR_LENGTH else "",
            body_hash=_digest(fetched.body),
        )
    location = "" if fetched.permanent_url == feed.url else fetched.permanent_url
    feed = health.succeeded(replace(feed, location=location), clock.now())
    if parsed is None:
        return Poll(feed), {}
    language = assign_languages(parsed.items, parsed.language)
    feed = replace(
        feed, title=parsed.title, site_url=parsed.site_url, description=parsed.description, language=language
    )
    return Poll(feed, parsed.items), parsed.dropped


def _digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]
