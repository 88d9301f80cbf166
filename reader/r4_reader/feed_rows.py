"""What Feeds says of each subscription."""

from dataclasses import dataclass

from r4_common import clock
from r4_common.fetch.advice import with_advice
from r4_common.preferences import Priority
from r4_common.records import SubscribedFeed, Subscription
from r4_common.urls import shown_url, without_login
from r4_common.web_records import feed_key
from r4_reader.look import age

# A little more than lies between two scheduled polls.
_SECONDS_AWAITED = 15 * 60


@dataclass
class FeedRow:
    item: SubscribedFeed
    is_muted: bool
    priority: Priority = "normal"

    def __post_init__(self) -> None:
        self.key = feed_key(self.item.feed.url)
        self.address = shown_url(self.item.feed.url)

    @property
    def own_title(self) -> str:
        """Empty unless the reader has named it."""
        feed = self.item.feed
        return "" if self.item.title in (feed.title, without_login(feed.url)) else self.item.title

    @property
    def subscription(self) -> Subscription:
        feed = self.item.feed
        return Subscription(feed.url, self.own_title, self.item.folder, feed.site_url)

    @property
    def is_awaited(self) -> bool:
        """It failed, and has just fallen due."""
        feed = self.item.feed
        return bool(feed.error) and not feed.retired and 0 <= clock.now() - feed.next_poll_at < _SECONDS_AWAITED

    @property
    def trouble(self) -> str:
        return with_advice(self.item.feed.error)

    @property
    def next_try(self) -> str:
        feed = self.item.feed
        if feed.retired:
            return "no longer tried"
        return f"next try {age(feed.next_poll_at)}" if feed.next_poll_at > clock.now() else "waiting for the next try"
