"""The feeds in R4_FEEDS. Each is offered to the default reader once, so that one which was removed stays removed."""

from collections.abc import Sequence

from r4_common.records import Subscription
from r4_common.settings import SYNC_USER
from r4_common.urls import has_clear_login, masked
from r4_knowledge.rules import subscriptions
from r4_knowledge.rules.marks import digest
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row
from r4_knowledge.tables import CONFIG


def offer(scope: Scope, urls: Sequence[str]) -> None:
    key, marks = record_key(scope.source), [mark_of(url, scope.reader) for url in urls]
    offered = (scope.store.get(CONFIG, key) or CONFIG.columns)["value"].split()
    due = [url for url, mark in zip(urls, marks, strict=True) if mark not in offered]
    if with_logins := list(filter(has_clear_login, urls)):
        # Their passwords may have changed.
        followed = set(subscriptions.urls(scope))
        due += [url for url in with_logins if masked(url, scope.reader) in followed]
    if due:
        subscriptions.follow(scope, [Subscription(url) for url in due])
    if marks != offered:
        scope.store.put(CONFIG, [key | {"value": " ".join(marks)}])


def record_key(source: str) -> Row:
    """The record is the operator's, so it outlasts the reader's erasure."""
    return {"reader": SYNC_USER, "scope": source, "key": "r4_offered_feeds"}


def mark_of(url: str, reader: str) -> str:
    return digest(f"{reader} {masked(url, reader)}")
