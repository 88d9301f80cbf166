"""When a feed is polled, and what a poll leaves in its record."""

from dataclasses import replace

from r4_common.clock import DAY
from r4_common.fetch.advice import ASKED_TO_WAIT, site_asks_for_a_wait
from r4_common.fetch.errors import FetchError, StatusError
from r4_common.records import Feed

FIRST_BACK_OFF_SECONDS = 300
MAX_BACK_OFF_SECONDS = DAY


def is_due(feed: Feed, now: int, force: bool, by_hand: bool) -> bool:
    """`force` and `by_hand` cut our own back-off short, never a server's Retry-After. Only `force` overrules a 429."""
    if feed.retired:
        return False
    clock_was_ahead = feed.checked_at > now and feed.next_poll_at > now + MAX_BACK_OFF_SECONDS
    if feed.next_poll_at <= now or clock_was_ahead:
        return True
    return not feed.error.endswith(ASKED_TO_WAIT) if force else by_hand and not site_asks_for_a_wait(feed.error)


def succeeded(feed: Feed, now: int) -> Feed:
    return replace(feed, checked_at=now, succeeded_at=now, next_poll_at=0, failures=0, error="")


def offline(feed: Feed, error: FetchError, now: int) -> Feed:
    """It failed along with its whole network, which is not held against it."""
    return replace(feed, checked_at=now, next_poll_at=0, error=f"{error}; no site on {error.silent_on} answers")


def failed(feed: Feed, error: FetchError, now: int) -> Feed:
    status, retry_after = (error.status, error.retry_after) if isinstance(error, StatusError) else (0, 0)
    back_off = min(FIRST_BACK_OFF_SECONDS << min(feed.failures, 20), MAX_BACK_OFF_SECONDS)
    if status == 404 and feed.location:
        # What a redirect or discovery led to is gone. The subscribed address may know where to.
        feed = replace(feed, location="", etag="", last_modified="", body_hash="")
    return replace(
        feed,
        checked_at=now,
        next_poll_at=now + (retry_after or back_off),
        failures=feed.failures + 1,
        error=f"{error}{ASKED_TO_WAIT if retry_after else ''}",
        retired=status == 410,
    )
