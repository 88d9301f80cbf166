"""Full-text search."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Response

from r4_common import words
from r4_common.envelope import ok
from r4_common.errors import R4Error
from r4_common.web_records import SearchPage, Selection, Within
from r4_knowledge.caller import ReaderScope
from r4_knowledge.rules import indexing, searching, shelves
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import one_of
from r4_knowledge.tables import IMPRESSIONS
from r4_knowledge.web import cards, excerpts, history

MAX_QUERY_LENGTH = 200

router = APIRouter()


@router.get("/search")
def search_articles(
    caller: ReaderScope,
    q: str = "",
    within: Within = "all",
    feed: str = "",
    folder: str = "",
    start: Annotated[int, Query(ge=0, le=1_000_000)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
) -> Response:
    """The articles that hold every word of `q`, best first. Words in quotes must stand together."""
    if len(q) > MAX_QUERY_LENGTH:
        raise R4Error(f"A search can have up to {MAX_QUERY_LENGTH} characters. Keep the words that matter most.")
    indexing.catch_up(caller.store)
    with caller.store.snapshot():
        feed_urls = set(shelves.feeds_in(caller, Selection(feed, folder))) if feed or folder else None
        entries = _best(caller, q, within, feed_urls, start + limit + 1)[start:]
        found = excerpts.added(caller, cards.of(caller, entries[:limit]), q)
    return ok(SearchPage(found, start + limit if len(entries) > limit else 0))


def _best(scope: Scope, typed: str, within: Within, feed_urls: set[str] | None, limit: int) -> list[str]:
    if within == "all":
        return searching.best(scope, typed, limit, feed_urls)
    of_the_feeds = {} if feed_urls is None else {"feed_url": one_of(feed_urls)}
    held = scope.store.values(IMPRESSIONS, "entry", history.selected(scope, within == "starred") | of_the_feeds)
    return list(islice(searching.matching(scope, words.query(typed), held), limit))
