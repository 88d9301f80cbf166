"""Keeps storage bounded. What a reader opened, starred or turned down is never removed."""

from r4_common import clock
from r4_common.batches import batches
from r4_knowledge.rules import articles, candidates
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, one_of
from r4_knowledge.tables import ENTRIES, FEEDS, IMPRESSIONS, LISTINGS, SHOWINGS, SUBSCRIPTIONS, TRACES


def prune(scope: Scope, retention_days: int) -> int:
    """Returns how many articles went."""
    if not retention_days:
        return 0
    store, expired = scope.store, Is("<", clock.now() - retention_days * clock.DAY)
    with store.transaction():
        abandoned = one_of(
            store.values(FEEDS, "url", {}) - store.count_by(SUBSCRIPTIONS, "feed_url", {"polled": True}).keys()
        )
        store.delete(LISTINGS, {"feed_url": abandoned})
        store.delete(FEEDS, {"url": abandoned})
    store.delete(LISTINGS, {"current": False, "created_at": expired})
    passed_over = {"closed": False, "changed_at": expired}
    for numbers in batches(store.values(IMPRESSIONS, "integer_id", passed_over), 1000):
        with store.transaction():
            still = one_of(store.values(IMPRESSIONS, "integer_id", passed_over | {"integer_id": one_of(numbers)}))
            store.delete(SHOWINGS, {"impression": still})
            store.delete(IMPRESSIONS, {"integer_id": still})
    store.delete(TRACES, {"created_at": expired})
    # In small transactions, so that readers' feedback never waits long.
    old = store.values(ENTRIES, "id", {"created_at": expired})
    candidates.release_marked(scope, old)
    return sum(articles.remove_unused(scope, batch) for batch in batches(old, 1000))
