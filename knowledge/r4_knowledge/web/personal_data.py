"""All that is stored about one reader, under any source: handed over, or erased."""

from collections import defaultdict

from r4_common import clock
from r4_common.batches import batches
from r4_knowledge.rules import articles, indexing, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Table, one_of
from r4_knowledge.tables import (
    CANDIDATES,
    CONNECTIONS,
    DELIVERIES,
    ENTRIES,
    FEEDS,
    IMPRESSIONS,
    INBOX,
    LABELS,
    LISTINGS,
    LOGINS,
    OUTLETS,
    PICKS,
    PLAYBACK,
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
    """Tokens, keys and passwords are left out."""

    def rows(table: Table, columns: str, **where: object) -> list[Row]:
        return scope.store.find(table, {"reader": scope.reader, **where}, ["source", *columns.split()], table.key)

    def addressed(found: list[Row], name: str = "url") -> list[Row]:
        """With each article's address in place of its id."""
        entries = scope.store.by(ENTRIES, "id", {"id": one_of({row["entry"] for row in found})}, ["url"])
        return [row | {name: entries[entry]["url"]} for row in found if (entry := row.pop("entry")) in entries]

    linked = {"reader": scope.reader, "subject": Is("!=", "")}
    with scope.store.snapshot():
        times = "opened_at visited_at finished_at starred_at less_at"
        reading = rows(IMPRESSIONS, f"entry integer_id url feed_url {times} read_seconds forgotten")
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
            "login": scope.store.find(READERS, linked, ["issuer", "subject", "known_as"]),
            "subscriptions": rows(SUBSCRIPTIONS, "feed_url title folder site_url added_at"),
            "preferences": rows(PREFERENCES, "kind value added_at"),
            "reading": reading,
            "marked_read": addressed(rows(INBOX, "entry feed_url", marked=Is("!=", ""))),
            "playback": addressed(rows(PLAYBACK, "entry url position seconds"), "article_url"),
            "labels": rows(LABELS, "label url"),
            "offered_to_apps": addressed(rows(PICKS, "entry reason arrived_at")),
            "outgoing_feed": rows(OUTLETS, "per_day opened_at", handle=Is("!=", "")),
            "delivered": rows(DELIVERIES, "url delivered_at"),
            "connections": rows(CONNECTIONS, "url kind imported_at"),
        }


def erase(scope: Scope) -> None:
    """Feeds and articles that nobody else holds go too, since they tell what the reader followed. The account stays."""
    store, theirs = scope.store, {"reader": scope.reader}
    with store.transaction():
        # The last two also know the feeds that were removed lately.
        followed = {
            url for table in (SUBSCRIPTIONS, LOGINS, INBOX) for url in store.count_by(table, "feed_url", theirs)
        }
        entries = {
            entry for table in (CANDIDATES, IMPRESSIONS, LABELS) for entry in store.values(table, "entry", theirs)
        }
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
    indexing.mend(store)


def remove_account(scope: Scope) -> None:
    with scope.store.transaction():
        erase(scope)
        for table in _ACCOUNT_TABLES:
            scope.store.delete(table, {"reader": scope.reader})
