"""All that is stored about one reader, under any source: handed over, or erased."""

from collections import defaultdict

from r4_common import clock
from r4_common.batches import batches
from r4_knowledge.rules import articles, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Table, one_of
from r4_knowledge.tables import (
    CANDIDATES,
    CONNECTIONS,
    DELIVERIES,
    FEEDS,
    IMPRESSIONS,
    LISTINGS,
    OUTLETS,
    PREFERENCES,
    READERS,
    SESSIONS,
    SHOWINGS,
    SUBSCRIPTIONS,
    TABLES,
)

_EXPORT_FORMAT = 1
_OF_A_SHOWING = ("shown_at", "position", "list", "method")
_ACCOUNT_TABLES = (SESSIONS, READERS)


def export(scope: Scope) -> Row:
    """Tokens and secrets are left out."""

    def rows(table: Table, columns: str, **where: object) -> list[Row]:
        return scope.store.find(table, {"reader": scope.reader, **where}, ["source", *columns.split()], table.key)

    with scope.store.snapshot():
        reading = rows(
            IMPRESSIONS, "entry integer_id url feed_url opened_at finished_at starred_at less_at read_seconds forgotten"
        )
        titles = articles.titles(scope, reading)
        shown = defaultdict(list)
        for showing in scope.store.scan(SHOWINGS, {"reader": scope.reader}, order=["shown_at", "number"]):
            shown[showing["impression"]].append({name: showing[name] for name in _OF_A_SHOWING})
        for row in reading:
            row["showings"] = shown[row.pop("integer_id")]
            row["shown_at"] = [showing["shown_at"] for showing in row["showings"]]
            row["title"] = titles.get(row.pop("entry"), "")
        return {
            "format": _EXPORT_FORMAT,
            "reader": scope.reader,
            "exported_at": clock.now(),
            "subscriptions": rows(SUBSCRIPTIONS, "feed_url title folder site_url added_at"),
            "preferences": rows(PREFERENCES, "kind value added_at"),
            "reading": reading,
            "outgoing_feed": rows(OUTLETS, "per_day opened_at", handle=Is("!=", "")),
            "delivered": rows(DELIVERIES, "url delivered_at"),
            "connections": rows(CONNECTIONS, "url kind imported_at"),
        }


def erase(scope: Scope) -> None:
    """Feeds and articles that nobody else holds go too, since they tell what the reader followed. The account stays."""
    store, theirs = scope.store, {"reader": scope.reader}
    with store.transaction():
        followed = store.values(SUBSCRIPTIONS, "feed_url", theirs)
        entries = store.values(CANDIDATES, "entry", theirs) | store.values(IMPRESSIONS, "entry", theirs)
        for table in TABLES:
            if "reader" in table.columns and table not in _ACCOUNT_TABLES:
                store.delete(table, theirs)
        abandoned = one_of(followed - store.values(SUBSCRIPTIONS, "feed_url", {"feed_url": one_of(followed)}))
        entries |= store.values(LISTINGS, "entry", {"feed_url": abandoned})
        store.delete(LISTINGS, {"feed_url": abandoned})
        store.delete(FEEDS, {"url": abandoned})
        # Someone who once followed such a feed may still hold articles of it.
        still_read = store.values(IMPRESSIONS, "feed_url", {"entry": one_of(entries), "feed_url": abandoned})
        versions.forget_feeds(scope, set(abandoned.value) - still_read)
    for batch in batches(entries, 1000):
        articles.remove_unused(scope, batch)


def remove_account(scope: Scope) -> None:
    with scope.store.transaction():
        erase(scope)
        for table in _ACCOUNT_TABLES:
            scope.store.delete(table, {"reader": scope.reader})
