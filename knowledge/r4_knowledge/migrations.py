"""Brings a store of an earlier format up to this release's.

New tables, columns and indexes come from `tables` by themselves, so most steps are empty. A step that moves data must
give the same result when it is cut short and run again, since MongoDB rolls nothing back.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from r4_common.batches import batches
from r4_common.console import log, progress
from r4_common.errors import R4Error, describe
from r4_common.records import FeedItem
from r4_common.settings import Settings
from r4_knowledge import clear_logins
from r4_knowledge.rules import indexing
from r4_knowledge.rules.marks import link_mark, marks_of
from r4_knowledge.rules.versions import OPERATOR, feed_supplier
from r4_knowledge.store.base import Is, Store, StoreError, Table, one_of
from r4_knowledge.tables import (
    BODIES,
    CANDIDATES,
    COUNTERS,
    ENTRIES,
    FEEDS,
    IMPRESSIONS,
    LISTINGS,
    SHOWINGS,
    TABLES,
    TOLD,
    VERSIONS,
)

# `knowledge` is raised before the steps, and keeps earlier releases out. `migrated` is raised after them.
FORMAT = Table("format", ("name",), {"name": "", "version": 0})
_UNSWEPT = {"name": "unswept"}
"""This row stands while files may still hold logins that the rows no longer do."""


@dataclass(frozen=True)
class Step:
    move: Callable[[Store, Settings], None] = lambda *_: None
    reads: tuple[Table, ...] = ()
    """Tables with the columns that it empties, which `tables` no longer has."""


_IMPRESSIONS_1 = replace(IMPRESSIONS, columns={**IMPRESSIONS.columns, "shown_at": []})


def _showings_become_rows(store: Store, _: Settings) -> None:
    numbers = sorted(store.values(IMPRESSIONS, "integer_id", {}))
    with progress("Migrating impressions", len(numbers)) as advance:
        for batch in batches(numbers, 1000):
            shown = [row for row in store.find(_IMPRESSIONS_1, {"integer_id": one_of(batch)}) if row["shown_at"]]
            showings = (
                {"reader": row["reader"], "source": row["source"], "impression": row["integer_id"]}
                | {"number": number, "shown_at": moment}
                for row in shown
                for number, moment in enumerate(row["shown_at"], row["showings"] - len(row["shown_at"]) + 1)
            )
            store.put(SHOWINGS, showings)
            store.amend(
                _IMPRESSIONS_1, ({name: row[name] for name in IMPRESSIONS.key} | {"shown_at": []} for row in shown)
            )
            advance(len(batch))


def _articles_get_suppliers(store: Store, _: Settings) -> None:
    """The feed that listed an article first supplied its text, of which each other feed gets a copy."""
    entries = sorted(store.values(ENTRIES, "id", {}))
    with progress("Migrating articles", len(entries)) as advance:
        for batch in batches(entries, 1000):
            feeds_of = defaultdict(list)
            for row in store.find(LISTINGS, {"entry": one_of(batch)}, LISTINGS.key, ["created_at", "feed_url"]):
                feeds_of[row["entry"]].append(feed_supplier(row["feed_url"]))
            in_several = one_of(entry for entry, suppliers in feeds_of.items() if len(suppliers) > 1)
            bodies = store.by(BODIES, "entry", {"entry": in_several}, ["feed_content"])
            firsts, copies = [], []
            for row in store.find(ENTRIES, {"id": one_of(batch)}):
                item = FeedItem(row["url"], row["title"], summary=row["summary"], published_at=row["published_at"])
                # Where it could not read a date, that release put the time of arrival.
                item.undated = row["published_at"] == row["created_at"]
                marks = replace(marks_of(item), is_migrated=True)
                first, *others = feeds_of[row["id"]] or [OPERATOR]
                firsts.append(
                    {"id": row["id"], "link_key": link_mark(row["url"]), "supplier": first, "marks": marks.stored()}
                )
                copy = {name: row[name] for name in TOLD} | {"entry": row["id"], "marks": marks.stored()}
                copies += [copy | bodies.get(row["id"], {}) | {"supplier": supplier} for supplier in others]
            store.put(VERSIONS, copies)
            store.amend(ENTRIES, firsts)
            advance(len(batch))
    # The next poll then reads every item, and learns its guid and enclosures.
    unread = {"etag": "", "last_modified": "", "body_hash": "stale"}
    store.amend(FEEDS, ({"url": url} | unread for url in store.values(FEEDS, "url", {"body_hash": Is("!=", "")})))


def _make_ready_for_inboxes(store: Store) -> None:
    """An inbox fills itself at first use, from the listings that have a number."""
    store.update(LISTINGS, {"number": 0}, {"number": 1})
    store.put(COUNTERS, [{"name": "listings", "value": 1}])
    closed = store.find(IMPRESSIONS, {"closed": True}, [*CANDIDATES.key, "closed"])
    for batch in batches(closed, 1000):
        store.amend(CANDIDATES, batch)


def _date_the_latest_acts(store: Store) -> None:
    acts = ["opened_at", "starred_at", "less_at"]
    for batch in batches(store.find(IMPRESSIONS, {"closed": True}, [*IMPRESSIONS.key, *acts]), 1000):
        store.amend(IMPRESSIONS, (row | {"acted_at": max(row[act] for act in acts)} for row in batch))


def _to_format_4(store: Store, settings: Settings) -> None:
    store.put(FORMAT, [_UNSWEPT])
    clear_logins.protect(store, settings)
    clear_logins.move_configured_feeds(store, settings)
    _make_ready_for_inboxes(store)
    _date_the_latest_acts(store)
    # Last, since the steps before may rename suppliers.
    indexing.mend(store)


STEPS = {
    2: Step(_showings_become_rows, (_IMPRESSIONS_1,)),
    3: Step(_articles_get_suppliers),
    4: Step(_to_format_4),
}
"""By the format that each leads to."""


def newest_format() -> int:
    return max(STEPS)


def tables_of(version: int) -> list[Table]:
    """Today's tables, with room for the rows of an earlier format."""
    tables = {table.name: table for table in TABLES}
    for old in (old for number, step in STEPS.items() if number > version for old in step.reads):
        tables[old.name] = replace(old, columns={**tables.get(old.name, old).columns, **old.columns})
    return list(tables.values())


def migrate(store: Store, settings: Settings) -> None:
    if not store.has(FORMAT) or stored_format(store) != newest_format():
        with store.migrating():
            # Another process may have done it meanwhile.
            version = stored_format(store) if store.has(FORMAT) else 0
            if 0 < version < newest_format():
                log.info("Migrating the store from format %s to %s.", version, newest_format())
                store.keep_copy(version)
            if version < newest_format():
                with store.transaction():
                    store.create([FORMAT, *tables_of(version or newest_format())])
                    run_steps(store, settings, version or newest_format())
    sweep(store, settings)

    def refuse_a_later_format() -> None:
        stored_format(store)

    # During a rolling update, a server of the next release may migrate the store beneath this one.
    store.before_writing = refuse_a_later_format


def run_steps(store: Store, settings: Settings, version: int) -> None:
    """Call it in a transaction, with the store's rows in that format."""
    store.put(FORMAT, [{"name": "migrated", "version": version}, {"name": "knowledge", "version": newest_format()}])
    for number in range(version + 1, newest_format() + 1):
        STEPS[number].move(store, settings)
        store.put(FORMAT, [{"name": "migrated", "version": number}])


def sweep(store: Store, settings: Settings) -> None:
    """Follows the steps, outside their transaction. If it fails, the store is of use all the same."""
    if is_swept(store):
        return
    from r4_knowledge import clear_login_files

    with store.migrating():
        if not is_swept(store):
            try:
                clear_login_files.protect_entries(store, settings)
                store.compact()
                clear_login_files.protect_copies(settings)
            except (R4Error, OSError) as error:
                log.warning("Files may still hold logins in clear, and the next start tries again: %s", describe(error))
            else:
                store.delete(FORMAT, _UNSWEPT)


def is_swept(store: Store) -> bool:
    return not store.get(FORMAT, _UNSWEPT)


def stored_format(store: Store) -> int:
    """That of its rows; 0 for a new store."""
    versions = {row["name"]: int(row["version"]) for row in store.find(FORMAT, {})}
    if (found := versions.get("knowledge", 0)) > newest_format():
        raise StoreError(f"The store has format {found}, and this R4 reads up to {newest_format()}. Upgrade R4.")
    return min(found, versions.get("migrated", found))
