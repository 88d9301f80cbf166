"""How much one reader may make the server poll and store, under all sources together.

Only growth is refused: what a reader holds beyond a lowered quota stays, and keeps working.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from r4_common.errors import R4Error
from r4_common.text import counted
from r4_common.web_records import Quota
from r4_knowledge.rules import readers, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Where, one_of
from r4_knowledge.tables import ENTRIES, READERS, SUBSCRIPTIONS, VERSIONS

_ASK = "ask whoever runs this server to raise it with `r4 users quota`"


def of(scope: Scope) -> Quota:
    default = Quota(scope.settings.feed_quota, scope.settings.import_quota)
    return replace(default, **readers.account(scope)["quota"])


def change(scope: Scope, limits: Mapping[str, int | None]) -> None:
    """None brings back the server's default."""
    with scope.store.transaction():
        readers.register(scope)
        own = {name: limit for name, limit in (readers.account(scope)["quota"] | limits).items() if limit is not None}
        scope.store.put(READERS, [{"reader": scope.reader, "quota": own}])


def used(scope: Scope) -> Quota:
    return Quota(_feeds(scope, {}), _imports(scope))


def check_feeds(scope: Scope, feed_urls: Collection[str]) -> None:
    """Call it in the transaction that subscribes."""
    new = len(feed_urls) - _feeds(scope, scope.own | {"feed_url": one_of(feed_urls)})
    if new and (held := _feeds(scope, {})) + new > (limit := of(scope).feeds):
        raise R4Error(
            f"Your quota is {counted(limit, 'feed')} and you follow {held:,}, so {new:,} more cannot be added."
            f" Remove some, or {_ASK}."
        )


def check_imports(scope: Scope, entries: Collection[str]) -> None:
    """Call it in the transaction that stores the articles."""
    store, theirs = scope.store, versions.import_supplier(scope.reader)
    # Found by id and then sifted, since the supplier's index would lead through all that the reader has imported.
    known = (
        *store.scan(ENTRIES, {"id": one_of(entries)}, ["supplier"]),
        *store.scan(VERSIONS, {"entry": one_of(entries)}, ["supplier"]),
    )
    new = len(entries) - sum(row["supplier"] == theirs for row in known)
    if new and (held := _imports(scope)) + new > (limit := of(scope).imports):
        raise R4Error(
            f"Your quota is {counted(limit, 'imported article')} and you have {held:,}, so {new:,} more cannot be"
            f" stored. Please {_ASK}."
        )


def _feeds(scope: Scope, where: Where) -> int:
    return scope.store.count(SUBSCRIPTIONS, {"reader": scope.reader, "polled": True, **where})


def _imports(scope: Scope) -> int:
    theirs = {"supplier": versions.import_supplier(scope.reader)}
    return scope.store.count(ENTRIES, theirs) + scope.store.count(VERSIONS, theirs)
