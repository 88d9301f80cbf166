"""What a reader opened, starred or turned down, latest first, with search."""

from collections.abc import Iterator
from itertools import islice

from r4_common.web_records import HistoryPage
from r4_knowledge.rules import indexing, searching
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row
from r4_knowledge.tables import IMPRESSIONS
from r4_knowledge.web import cards, excerpts

_DIGITS = 11


def selected(scope: Scope, starred: bool) -> Row:
    return scope.own | ({"closed": True, "starred_at": Is(">", 0)} if starred else {"acted_at": Is(">", 0)})


def page(scope: Scope, starred: bool, query: str, before: str, limit: int) -> HistoryPage:
    if query := query.strip():
        indexing.catch_up(scope.store)
    with scope.store.snapshot():
        places = (place for place in _places(scope, starred) if not before or place < before)
        if query:
            place_of = {place[_DIGITS:]: place for place in places}
            places = iter(sorted(map(place_of.__getitem__, searching.matching(scope, query, place_of)), reverse=True))
        first = list(islice(places, limit + 1))
        found = cards.of(scope, [place[_DIGITS:] for place in first[:limit]])
        return HistoryPage(
            excerpts.added(scope, found, query) if query else found, first[limit - 1] if len(first) > limit else ""
        )


def _places(scope: Scope, starred: bool) -> Iterator[str]:
    """Texts that sort by time, and end with the entry's id. Rows are read only as far as the caller goes."""
    time = "starred_at" if starred else "acted_at"
    rows = scope.store.scan(IMPRESSIONS, selected(scope, starred), [time, "entry"], [f"-{time}", "-entry"])
    return (f"{row[time]:0{_DIGITS}}{row['entry']}" for row in rows)
