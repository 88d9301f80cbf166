"""One pass of sync."""

from collections import Counter

from r4_common.console import progress
from r4_common.fetch_guard import Guard
from r4_common.knowledge import Knowledge
from r4_common.stage import Outcome
from r4_common.text import counted
from r4_sync.health import is_due
from r4_sync.packaging import package_articles
from r4_sync.polling import poll_all
from r4_sync.provider.work import pull_providers
from r4_sync.retention import prune_packages


def sync(knowledge: Knowledge, started_at: int, force: bool) -> Outcome:
    settings = knowledge.settings
    guard = Guard.from_settings(settings)
    feeds = knowledge.polled_feeds()
    due = [feed for feed in feeds if is_due(feed, started_at, force)]
    dropped = Counter[str]()
    new = unchanged = 0
    with progress("Polling feeds", len(due)) as advance:
        for poll, left_out in poll_all(due, guard):
            new += knowledge.record_polls([poll])
            unchanged += poll.items is None and not poll.feed.error
            dropped.update(left_out)
            advance(1)
    packaged, embedded = package_articles(knowledge)
    if feeds:
        knowledge.set_last_sync_time(settings.own_channel, settings.model_name, started_at)

    pulled = pull_providers(knowledge, guard, started_at, force)
    if pulled.failure:
        return pulled
    dropped.update(pulled.dropped)

    expired_articles, expired_packages = knowledge.prune(), prune_packages(settings, started_at)
    retired = sum(feed.retired for feed in feeds)
    waiting = len(feeds) - len(due) - retired
    notes = [
        (feeds, f"{new:,} new, {embedded:,} embedded"),
        (unchanged, f"{counted(unchanged, 'feed')} unchanged"),
        (waiting, f"{counted(waiting, 'feed')} backing off"),
        (retired, f"{counted(retired, 'feed')} retired"),
        (pulled.note, pulled.note),
        (expired_articles, f"{counted(expired_articles, 'article')} expired"),
        (expired_packages, f"{counted(expired_packages, 'package')} expired"),
    ]
    return Outcome(len(due), packaged + pulled.went_out, +dropped, ", ".join(note for shown, note in notes if shown))
