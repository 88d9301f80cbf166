"""What a reader opened, starred or turned down, latest first, with search."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

from r4_common import words
from r4_common.urls import is_web_url
from r4_common.web_records import HistoryPage
from r4_knowledge.rules import indexing, searching, subscriptions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, one_of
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
    """The name of an article's feed may stand for some of the words."""
    phrases, feeds_lacking = tuple(words.query(query)), defaultdict(list)
    for feed_url, title in subscriptions.titles(scope, subscriptions.urls(scope)).items():
        terms = words.terms_in(title) if not is_web_url(title) else []
        feeds_lacking[tuple(phrase for phrase in phrases if not words.places(phrase, terms))].append(feed_url)
    feeds_lacking.pop(phrases, None)
    found = set(searching.matching(scope, phrases, [place[_DIGITS:] for place in places]))
    for lacking, feed_urls in feeds_lacking.items():
        theirs = scope.store.values(IMPRESSIONS, "entry", scope.own | {"feed_url": one_of(feed_urls)})
        found.update(searching.matching(scope, lacking, theirs) if lacking and theirs else theirs)
    return [place for place in places if place[_DIGITS:] in found]
