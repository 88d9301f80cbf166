"""Up to format 3 a feed's address held its login in clear, as a connection did its key. This takes them out of a store.

Each part can be cut short and run again. It also works on a store of any earlier format that has `TOUCHED` created.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from r4_common.batches import batches
from r4_common.settings import SYNC_USER, Settings
from r4_common.urls import has_clear_login, login_of, masked, without_login
from r4_knowledge.keyring import Keyring, is_encrypted
from r4_knowledge.rules import configured_feeds
from r4_knowledge.rules.articles import packed, unpacked
from r4_knowledge.rules.versions import feed_supplier
from r4_knowledge.store.base import Row, Store, Table, one_of
from r4_knowledge.tables import (
    BODIES,
    CANDIDATES,
    CONFIG,
    CONNECTIONS,
    ENTRIES,
    FEEDS,
    IMPRESSIONS,
    LISTINGS,
    LOGINS,
    MEMOS,
    PREFERENCES,
    SUBSCRIPTIONS,
    TOLD,
    VERSIONS,
)

TOUCHED = (
    *(BODIES, CANDIDATES, CONFIG, CONNECTIONS, ENTRIES, FEEDS, IMPRESSIONS),
    *(LISTINGS, LOGINS, MEMOS, PREFERENCES, SUBSCRIPTIONS, VERSIONS),
)
_VERSION = [*TOLD, "marks", "moved_key"]
_MUTES = {"kind": "muted_feeds"}
_BATCH = 500


def protect(store: Store, settings: Settings) -> None:
    keyring = Keyring(settings)
    for url in _addresses(store):
        _mask(store, keyring, url)
    for row in store.find(CONNECTIONS, {}):
        if not is_encrypted(row["token"]):
            if isinstance(feeds := row["memory"].get("feeds"), list):
                row["memory"]["feeds"] = [masked(str(url), row["reader"]) for url in feeds]
            store.put(CONNECTIONS, [row | {"token": keyring.encrypt(row["token"])}])
    for row in store.find(MEMOS, {}):
        if re.search(r'://[^/?#"]*@', json.dumps(row["value"])):
            store.delete(MEMOS, _key(MEMOS, row))
    for row in store.find(CONFIG, {"key": "r4_configured_feeds"}):
        store.put(CONFIG, [row | {"value": " ".join(masked(url, row["reader"]) for url in row["value"].split())}])


def move_configured_feeds(store: Store, settings: Settings) -> None:
    for row in store.find(CONFIG, {"key": "r4_configured_feeds"}):
        if row["reader"] == settings.default_reader:
            marks = " ".join(configured_feeds.mark_of(url, row["reader"]) for url in row["value"].split())
            store.put(CONFIG, [configured_feeds.record_key(row["scope"]) | {"value": marks}])
        store.delete(CONFIG, _key(CONFIG, row))


def _addresses(store: Store) -> list[str]:
    """A reader's old and new password for one feed become one feed, so the one that worked last comes last."""
    feeds = store.by(FEEDS, "url", {}, ["succeeded_at"])
    urls = {*feeds, *store.values(PREFERENCES, "value", _MUTES)}
    for table in (SUBSCRIPTIONS, LISTINGS, CANDIDATES, IMPRESSIONS):
        urls |= store.count_by(table, "feed_url", {}).keys()
    return sorted(filter(has_clear_login, urls), key=lambda url: (feeds.get(url, FEEDS.columns)["succeeded_at"], url))


def _mask(store: Store, keyring: Keyring, url: str) -> None:
    """Readers who shared the feed get one each. The rows that tell who they are go last."""
    of_feed, feed = {"feed_url": url}, store.get(FEEDS, {"url": url})
    followers = store.values(SUBSCRIPTIONS, "reader", of_feed | {"polled": True})
    # A provider's feed keeps the address by which its packages name it.
    provided = store.values(SUBSCRIPTIONS, "reader", of_feed) - followers
    holders = store.values(PREFERENCES, "reader", _MUTES | {"value": url})
    for table in (CANDIDATES, IMPRESSIONS):
        holders |= store.count_by(table, "reader", of_feed).keys()
    mask_of = {reader: masked(url, reader) for reader in sorted(followers | (holders - provided))}
    if mask_of or not provided:
        _hand_over_articles(store, url, list(mask_of.values()) or [masked(url, SYNC_USER)])
    for reader in sorted(followers):
        own = {"feed_url": mask_of[reader]}
        store.put(LOGINS, [own | {"reader": reader, "login": keyring.encrypt(login_of(url))}])
        store.put(FEEDS, [_without(url, feed or {}) | {"url": mask_of[reader]}])
        for listings in batches(store.find(LISTINGS, of_feed), _BATCH):
            store.put(LISTINGS, (listing | own for listing in listings))
    for reader, mask in mask_of.items():
        for table in (CANDIDATES, IMPRESSIONS):
            store.update(table, of_feed | {"reader": reader}, {"feed_url": mask})
        _rekey(store, PREFERENCES, _MUTES | {"reader": reader, "value": url}, url, {"value": mask})
        _rekey(store, SUBSCRIPTIONS, of_feed | {"reader": reader}, url, {"feed_url": mask})
    store.delete(LISTINGS, of_feed)
    store.delete(FEEDS, {"url": url})


def _hand_over_articles(store: Store, url: str, masks: Sequence[str]) -> None:
    """Each of the new feeds gets what the old one said of its articles."""
    old, (heir, *others) = {"supplier": feed_supplier(url)}, map(feed_supplier, masks)
    for entries in batches(sorted(store.values(VERSIONS, "entry", old)), _BATCH):
        rows = [_without(url, row) for row in store.find(VERSIONS, old | {"entry": one_of(entries)})]
        store.put(VERSIONS, (row | {"supplier": supplier} for row in rows for supplier in (heir, *others)))
    store.delete(VERSIONS, old)
    # Format 1 and 2 name no supplier.
    listed = store.values(LISTINGS, "entry", {"feed_url": url})
    for entries in batches(sorted(store.values(ENTRIES, "id", old) | listed), _BATCH):
        stored = store.find(ENTRIES, {"id": one_of(entries)}, ["id", "supplier", *_VERSION])
        rows = [_without(url, row) for row in stored]
        found = store.find(BODIES, {"entry": one_of(entries)}, ["entry", "feed_content"])
        bodies = {body["entry"]: _without(url, body) for body in found}
        store.amend(BODIES, (bodies[body["entry"]] for body in found if bodies[body["entry"]] != body))
        firsts = [row for row in rows if row["supplier"] == old["supplier"]]
        copies = [
            {name: row[name] for name in _VERSION} | bodies.get(row["id"], {"entry": row["id"]}) for row in firsts
        ]
        store.put(VERSIONS, (copy | {"supplier": supplier} for copy in copies for supplier in others))
        store.amend(ENTRIES, (row | {"supplier": heir} if row["supplier"] == old["supplier"] else row for row in rows))


def _rekey(store: Store, table: Table, where: Row, url: str, changes: Row) -> None:
    if rows := [_without(url, row) | changes for row in store.find(table, where)]:
        # Where two become one, a blank does not replace a name. Some lists give a feed's address as its title.
        blanks = ("", without_login(url))
        store.put(table, ({name: value for name, value in row.items() if value not in blanks} for row in rows))
        store.delete(table, where)


def _without(url: str, row: Row) -> Row:
    """Some private feeds repeat their login in their links."""
    login = f"/{login_of(url)}@"

    def cleaned(value: Any) -> Any:
        match value:
            case str():
                return value.replace(login, "/")
            case bytes():
                return packed(cleaned(text)) if login in (text := unpacked(value)) else value
            case list():
                return list(map(cleaned, value))
            case Mapping():
                return {name: cleaned(each) for name, each in value.items()}
        return value

    return dict(cleaned(row))


def _key(table: Table, row: Row) -> Row:
    return {name: row[name] for name in table.key}
