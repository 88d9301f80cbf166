"""What a reader opened, starred or turned down, latest first, with search."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice

from r4_common.web_records import HistoryPage
from r4_knowledge.rules import indexing, searching
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row
from r4_knowledge.tables import IMPRESSIONS
from r4_knowledge.web import cards, excerpts

_DIGITS = 11
"""Of the time, with which a place in History begins. The entry's id follows."""


def selected(scope: Scope, starred: bool) -> Row:
    return scope.own | ({"closed": True, "starred_at": Is(">", 0)} if starred else {"acted_at": Is(">", 0)})


def page(scope: Scope, starred: bool, query: str, before: str, limit: int) -> HistoryPage:
    if query := query.strip():
        indexing.catch_up(scope.store)
    time, where = "starred_at" if starred else "acted_at", selected(scope, starred)
    with scope.store.snapshot():
        with closing(scope.store.scan(IMPRESSIONS, where, [time, "entry"], [f"-{time}", "-entry"])) as rows:
            places = (f"{row[time]:0{_DIGITS}}{row['entry']}" for row in rows)
            earlier = (place for place in places if not before or place < before)
            first = list(islice(_matching(scope, list(earlier), query) if query else earlier, limit + 1))
        found = cards.of(scope, [place[_DIGITS:] for place in first[:limit]])
        following = first[limit - 1] if len(first) > limit else ""
        return HistoryPage(excerpts.added(scope, found, query) if query else found, following)


def _matching(scope: Scope, places: Sequence[str], query: str) -> list[str]:
    found = set(searching.matching(scope, query, [place[_DIGITS:] for place in places]))
    return [place for place in places if place[_DIGITS:] in found]
