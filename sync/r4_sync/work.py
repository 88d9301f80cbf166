"""One pass of sync."""

import math
from collections import Counter
from dataclasses import dataclass, field

from r4_common.batches import batches
from r4_common.clock import DAY
from r4_common.console import progress
from r4_common.fetch.guard import Guard
from r4_common.knowledge import Knowledge
from r4_common.records import Feed, Poll
from r4_common.stage import Outcome
from r4_common.storage import apply_retention
from r4_common.text import counted
from r4_sync.health import is_due
from r4_sync.naming import Answer, named
from r4_sync.packaging import give_up_damaged_packages, package_articles
from r4_sync.parser_pool import ParserPool
from r4_sync.polling import Poller
from r4_sync.provider.work import pull_providers
from r4_sync.seen import SeenItems

_PRUNED = "r4_sync_pruned"
_FEEDS_AND_ITEMS_PER_SAVE = 100
_FIRST_LOOK_SECONDS = 25
_FIRST_LOOK_ARTICLES = 1500
_FEWEST_ITEMS_OF_A_FEED = 5


@dataclass
class _Polled:
    parsed: int = 0
    new: int = 0
    unchanged: int = 0
    dropped: Counter[str] = field(default_factory=Counter)


def sync(knowledge: Knowledge, started_at: int, force: bool) -> Outcome:
    settings = knowledge.settings
    guard, seen = Guard.from_settings(settings), SeenItems(settings)
    feeds = knowledge.polled_feeds()
    due = [feed for feed in feeds if is_due(feed, started_at, force, settings.by_hand)]
    polled = _poll(knowledge, due, guard, seen)
    # These look at everything stored, so they run once a day and not with every poll.
    today = f"{started_at // DAY}/{settings.retention_days}"
    is_daily_pass = force or knowledge.config(_PRUNED) != today
    if is_daily_pass and feeds:
        give_up_damaged_packages(knowledge)
    packaged, embedded = package_articles(knowledge, polled.parsed)
    if feeds:
        knowledge.set_last_sync_time(settings.own_channel, settings.model_name, started_at)

    pulled = pull_providers(knowledge, guard, started_at, force)

    expired_articles = expired_packages = 0
    if is_daily_pass:
        expired_articles, expired_packages = knowledge.prune(), apply_retention(settings, started_at)
        seen.forget_all_but(feeds)
        knowledge.set_configs({_PRUNED: today})
    if pulled.failure:
        return pulled

    retired = sum(feed.retired for feed in feeds)
    waiting = len(feeds) - len(due) - retired
    notes = [
        (feeds, f"{polled.new:,} new, {embedded:,} embedded"),
        (polled.unchanged, f"{counted(polled.unchanged, 'feed')} unchanged"),
        (waiting, f"{counted(waiting, 'feed')} backing off"),
        (retired, f"{counted(retired, 'feed')} retired"),
        (pulled.note, pulled.note),
        (expired_articles, f"{counted(expired_articles, 'article')} expired"),
        (expired_packages, f"{counted(expired_packages, 'package')} expired"),
    ]
    return Outcome(
        came_in=len(due),
        went_out=packaged + pulled.went_out,
        dropped=polled.dropped + Counter(pulled.dropped),
        note=", ".join(note for shown, note in notes if shown),
    )


def take_first_look(knowledge: Knowledge, started_at: int) -> Outcome:
    """Enough for a first list: the newest articles of those new feeds that answer soon. The next run gets the rest."""
    settings = knowledge.settings
    new = [feed for feed in knowledge.polled_feeds() if not feed.checked_at]
    most_items = max(_FIRST_LOOK_ARTICLES // max(len(new), 1), _FEWEST_ITEMS_OF_A_FEED)
    polled = _poll(knowledge, new, Guard.from_settings(settings), SeenItems(settings), most_items, _FIRST_LOOK_SECONDS)
    packaged, embedded = package_articles(knowledge, polled.parsed, _FIRST_LOOK_ARTICLES)
    if packaged:
        knowledge.set_last_sync_time(settings.own_channel, settings.model_name, started_at)
    return Outcome(len(new), packaged, polled.dropped, f"a first look: {polled.new:,} new, {embedded:,} embedded")


def _poll(
    knowledge: Knowledge,
    feeds: list[Feed],
    guard: Guard,
    seen: SeenItems,
    most_items: int | None = None,
    seconds: float = math.inf,
) -> _Polled:
    polled = _Polled()
    with ParserPool() as parsers, progress("Polling feeds", len(feeds)) as advance:

        def poll_of(answer: Answer) -> Poll:
            poll = named(answer, knowledge, seen)
            polled.parsed += len(poll.items or [])
            polled.unchanged += not (poll.items or poll.feed.error)
            polled.dropped.update(answer.dropped)
            advance(1)
            return poll

        answers = Poller(guard, parsers, seen, knowledge.feed_logins(), most_items).poll_all(feeds, seconds)
        for batch in batches(answers, _FEEDS_AND_ITEMS_PER_SAVE, _size):
            polled.new += knowledge.record_polls(map(poll_of, batch))
    return polled


def _size(answer: Answer) -> int:
    return 1 + (len(answer.parsed.items) if answer.parsed else 0)
