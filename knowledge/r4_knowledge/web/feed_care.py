"""Renaming, moving and retrying the feeds that a reader follows."""

from collections.abc import Sequence

from r4_common import clock
from r4_common.fetch.advice import site_asks_for_a_wait
from r4_common.web_records import Filing, feed_key
from r4_knowledge.rules import subscriptions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, one_of
from r4_knowledge.tables import FEEDS, SUBSCRIPTIONS


def refile(scope: Scope, filings: Sequence[Filing]) -> list[Filing]:
    """Returns what takes it back. A feed that is no longer followed is passed over."""
    with scope.store.transaction():
        rows = scope.store.find(SUBSCRIPTIONS, scope.own, ["feed_url", "title", "folder"])
        row_of, before = {feed_key(row["feed_url"]): row for row in rows}, []
        for filing in filings:
            if not (row := row_of.get(filing.feed)):
                continue
            changed = {
                name: row[name] for name in ("title", "folder") if getattr(filing, name) not in (None, row[name])
            }
            if changed:
                subscriptions.change(scope, row["feed_url"], filing.title, filing.folder)
                before.append(Filing(filing.feed, **changed))
    return before


def retry(scope: Scope, key: str) -> None:
    """Makes one failing feed due now. Without a key, all of them but the retired and those told to wait."""
    followed = [url for url in subscriptions.urls(scope) if key in ("", feed_key(url))]
    failing = scope.store.find(FEEDS, {"url": one_of(followed), "error": Is("!=", "")}, ["url", "error", "retired"])
    due = [row["url"] for row in failing if key or not (row["retired"] or site_asks_for_a_wait(row["error"]))]
    scope.store.update(FEEDS, {"url": one_of(due)}, {"retired": False, "next_poll_at": clock.now()})
