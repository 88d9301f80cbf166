"""How an article reached a reader. One that did not is not theirs to see."""

from collections.abc import Sequence

from r4_common.errors import NotFoundError
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import CANDIDATES, ENTRIES, IMPRESSIONS, INBOX, LISTINGS, SUBSCRIPTIONS

_COLUMNS = ["entry", "url", "feed_url", "model"]


def of(scope: Scope, entries: Sequence[str]) -> dict[str, Row]:
    store = scope.store
    found = store.by(CANDIDATES, "entry", scope.own | {"entry": one_of(entries)}, _COLUMNS)
    found |= store.by(IMPRESSIONS, "entry", scope.own | {"entry": one_of(entries)}, _COLUMNS)
    if rest := set(entries) - found.keys():
        listings = store.find(LISTINGS, {"entry": one_of(rest)}, ["entry", "feed_url"], ["feed_url"])
        # A listing ends with retention, and the inbox's row only with the article.
        listings += store.find(INBOX, scope.own | {"entry": one_of(rest)}, ["entry", "feed_url"])
        followed = store.values(
            SUBSCRIPTIONS, "feed_url", scope.own | {"feed_url": one_of({row["feed_url"] for row in listings})}
        )
        stored = store.by(ENTRIES, "id", {"id": one_of(rest)}, ["url"])
        for row in listings:
            if row["feed_url"] in followed and row["entry"] in stored:
                found.setdefault(row["entry"], row | {"url": stored[row["entry"]]["url"], "model": scope.model})
    return found


def of_any(scope: Scope, entry: str) -> Row:
    """For callers with service rights, who may file reading of any stored article under any source."""
    if origin := of(scope, [entry]).get(entry):
        return origin
    if scope.is_service and (stored := scope.store.get(ENTRIES, {"id": entry})):
        return {"entry": entry, "url": stored["url"], "feed_url": "", "model": scope.model}
    raise NotFoundError(f"There is no entry {entry!r}.")
