"""The readers, and whose token is whose."""

import hashlib

from r4_common import clock
from r4_common.errors import NotFoundError, R4Error
from r4_common.settings import reader_name
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, Store
from r4_knowledge.tables import CANDIDATES, CONNECTIONS, READERS, SUBSCRIPTIONS

MAX_OTHER_SOURCES = 10


def names(scope: Scope) -> list[str]:
    return sorted(scope.store.values(READERS, "reader", {}) | {scope.settings.default_reader})


def anyone_lacks_a_list(store: Store, source: str) -> bool:
    following = store.count_by(SUBSCRIPTIONS, "reader", {"source": source, "polled": True})
    return not all(store.get(CANDIDATES, {"reader": name, "source": source, "ranked": True}) for name in following)


def register(scope: Scope) -> None:
    """A name becomes a reader with the first thing stored for it. Call it in the transaction that stores."""
    if scope.import_url and not scope.store.get(CONNECTIONS, scope.own | {"url": scope.import_url}):
        # Or the refresh would write back what the reader has just erased.
        raise NotFoundError("It was disconnected during the import.")
    row = account(scope)
    if not row["reader"]:
        scope.store.put(READERS, [{"reader": reader_name(scope.reader), "created_at": clock.now()}])
    # Most limits hold for each source, so a reader who could invent sources without end would have none.
    if not scope.is_service and scope.source not in (scope.settings.source, *row["sources"]):
        if len(row["sources"]) >= MAX_OTHER_SOURCES:
            raise R4Error(
                f"Your token has written to {MAX_OTHER_SOURCES} sources besides the server's. Use one of them."
            )
        scope.store.put(READERS, [{"reader": scope.reader, "sources": [*row["sources"], scope.source]}])


def account(scope: Scope) -> Row:
    """Blank for a reader of whom nothing is stored."""
    return scope.store.get(READERS, {"reader": scope.reader}) or dict(READERS.columns)


def token_hash(token: str) -> str:
    # Tokens are long and random, so a fast hash is enough.
    return hashlib.sha256(token.encode()).hexdigest()


def holder_of(store: Store, token: str) -> str | None:
    row = store.get(READERS, {"token_hash": token_hash(token)})
    return row["reader"] if row else None
