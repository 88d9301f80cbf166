"""Every article of a reader's feeds, and whether it is unread.

Sync stores an article once for all readers. It is filed in a reader's inbox when they next look, so that one who never
browses costs nothing. Call `catch_up` before reading `INBOX`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf

from r4_common import clock
from r4_common.batches import batches
from r4_knowledge.rules import freshness, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Where, one_of
from r4_knowledge.tables import CANDIDATES, IMPRESSIONS, INBOX, LISTINGS, SUBSCRIPTIONS

_BATCH = 2000
_STATE = ["opened_at", "less_at", "closed"]


def catch_up(scope: Scope, most: float = inf) -> int:
    """Writes only if something has arrived. Not within a snapshot.

    It begins no further feed once it has filed `most` articles, and returns how many are left.
    """
    store, left = scope.store, 0
    for (is_polled, filed), added_at in _feeds_by_progress(scope).items():
        # A provider's articles have no listings: they come with the reader's candidates.
        table, number, owner = (LISTINGS, "number", {}) if is_polled else (CANDIDATES, "integer_id", scope.own)
        due = owner | {"feed_url": one_of(added_at), number: Is(">", filed)}
        if scope.last_id(table.name) <= filed or not (count_of := store.count_by(table, "feed_url", due)):
            continue
        for feed_url, count in count_of.items():
            if most <= 0:
                left += count
                del added_at[feed_url]
            most -= count
        with store.transaction():
            last = scope.last_id(table.name)
        columns = ["entry", "feed_url", *(["created_at"] if is_polled else [])]
        rows = store.find(table, due | {"feed_url": one_of(added_at)}, columns, [number])
        for batch in batches(rows, _BATCH):
            with store.transaction():
                _file(scope, batch, added_at)
        with store.transaction():
            _recount(scope, {row["feed_url"] for row in rows})
            store.update(SUBSCRIPTIONS, scope.own | {"feed_url": one_of(added_at), "filed": filed}, {"filed": last})
    return left


def is_all_read(scope: Scope) -> bool:
    """Of what has been filed, which must be something."""
    return not scope.store.get(INBOX, scope.own | {"unread": True}) and bool(scope.store.get(INBOX, scope.own))


def follow(scope: Scope, impressions: Mapping[str, Row]) -> None:
    """Takes over what these impressions, by entry, say of reading."""
    for batch in batches(impressions, _BATCH):
        _settle(scope, batch, impressions)


def mark(scope: Scope, entries: Collection[str], act: str) -> None:
    """Marks them read in the name of `act`, which teaches nothing. An empty `act` takes the mark away."""
    with scope.store.transaction():
        for batch in batches(entries, _BATCH):
            these = scope.own | {"entry": one_of(batch)}
            # Asked as an equality, SQLite would walk the index of all that is unread.
            scope.store.update(INBOX, these | ({"unread": Is("!=", False)} if act else {}), {"marked": act})
            _settle(scope, batch, scope.store.by(IMPRESSIONS, "entry", these, _STATE), recount=False)
        _recount(scope, scope.store.values(INBOX, "feed_url", scope.own | {"entry": one_of(entries)}))
        freshness.note_marks(scope, entries, is_read=bool(act))


def mark_all(scope: Scope, feed_urls: Iterable[str], act: str, only: Where) -> int:
    """Marks the unread of these feeds, as far as they meet `only`. Returns how many articles `act` has marked."""
    catch_up(scope)
    within = scope.own | {"feed_url": one_of(feed_urls), **only}
    with scope.store.transaction():
        # With those of an earlier try, so that a repeated request completes it.
        entries = scope.store.values(INBOX, "entry", within | {"unread": True})
        entries |= scope.store.values(INBOX, "entry", within | {"marked": act})
        mark(scope, entries, act)
    return len(entries)


def unmark_all(scope: Scope, act: str) -> None:
    with scope.store.transaction():
        mark(scope, scope.store.values(INBOX, "entry", scope.own | {"marked": act}), "")


def marked_among(scope: Scope, entries: Iterable[str]) -> set[str]:
    return scope.store.values(INBOX, "entry", scope.own | {"entry": one_of(entries), "marked": Is("!=", "")})


def forget(scope: Scope, entries: Collection[str]) -> None:
    """Takes articles out of every reader's inbox. Call it in a transaction."""
    these, feeds_of = {"entry": one_of(entries)}, defaultdict(set)
    for row in scope.store.find(INBOX, these, ["reader", "source", "feed_url"]):
        feeds_of[row["reader"], row["source"]].add(row["feed_url"])
    scope.store.update(INBOX, these, {"unread": False})
    for (reader, source), feed_urls in feeds_of.items():
        _recount(scope.of(reader, source), feed_urls)
    scope.store.delete(INBOX, these)


def _feeds_by_progress(scope: Scope) -> dict[tuple[bool, int], dict[str, int]]:
    groups: dict[tuple[bool, int], dict[str, int]] = defaultdict(dict)
    for row in scope.store.find(SUBSCRIPTIONS, scope.own, ["feed_url", "polled", "filed", "added_at"]):
        groups[row["polled"], row["filed"]][row["feed_url"]] = row["added_at"]
    return groups


def _file(scope: Scope, listed: Sequence[Row], added_at: Mapping[str, int]) -> None:
    store, these = scope.store, scope.own | {"entry": one_of(row["entry"] for row in listed)}
    present = store.find(INBOX, these, ["entry", "feed_url", "repeats", "marked"])
    filed = {(row["entry"], row["feed_url"]) for row in present}
    first_of = {row["entry"]: row for row in present if not row["repeats"]}
    states = store.by(IMPRESSIONS, "entry", these, _STATE)
    unfiled = [row for row in listed if (row["entry"], row["feed_url"]) not in filed]
    rows = []
    for row, told in versions.told(scope, unfiled, ["integer_id", "published_at", "created_at"]):
        entry, feed_url = row["entry"], row["feed_url"]
        first = first_of.setdefault(entry, {"feed_url": feed_url, "marked": ""})
        arrived_at = max(row.get("created_at") or told["created_at"], added_at[feed_url])
        rows.append(
            scope.own
            | {"entry": entry, "feed_url": feed_url, "number": told["integer_id"], "marked": first["marked"]}
            | {"published_at": told["published_at"] or told["created_at"]}
            | {"arrived_at": arrived_at, "changed_at": arrived_at}
            | {"unread": not first["marked"] and not _was_read(states.get(entry))}
            | {"repeats": "" if first["feed_url"] == feed_url else first["feed_url"]}
        )
    store.put(INBOX, rows)


def _was_read(impression: Row | None) -> bool:
    return bool(impression and (impression["opened_at"] or impression["less_at"]))


def _settle(scope: Scope, entries: Sequence[str], impressions: Mapping[str, Row], recount: bool = True) -> None:
    store, marked = scope.store, marked_among(scope, entries)
    read = marked | {entry for entry in entries if _was_read(impressions.get(entry))}
    closed = marked | {entry for entry in entries if impressions.get(entry, IMPRESSIONS.columns)["closed"]}
    for value, which in ((True, set(entries) - read), (False, read)):
        others = scope.own | {"entry": one_of(which), "unread": Is("!=", value)}
        store.update(INBOX, others, {"unread": value, "changed_at": clock.now()})
    for value, which in ((True, closed), (False, set(entries) - closed)):
        store.update(CANDIDATES, scope.own | {"entry": one_of(which)}, {"closed": value})
    if recount:
        _recount(scope, store.values(INBOX, "feed_url", scope.own | {"entry": one_of(entries)}))


def _recount(scope: Scope, feed_urls: Iterable[str]) -> None:
    """The counts are stored, since every page of Browse shows all of them."""
    rows = []
    for feed_url in feed_urls:
        feed = scope.own | {"feed_url": feed_url}
        counts = scope.store.count_by(INBOX, "repeats", feed | {"unread": True})
        rows.append(feed | {"unread": [[repeats, count] for repeats, count in sorted(counts.items())]})
    scope.store.amend(SUBSCRIPTIONS, rows)
