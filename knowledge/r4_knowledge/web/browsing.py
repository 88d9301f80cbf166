"""The articles of one feed, one folder or all feeds, page by page."""

import re
from collections.abc import Sequence
from dataclasses import replace

from r4_common.errors import R4Error
from r4_common.records import Reason
from r4_common.web_records import BrowsePage, Card, Order, Selection
from r4_knowledge.rules import inbox, listing, shelves
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Where, one_of
from r4_knowledge.tables import CANDIDATES, ENTRIES, INBOX
from r4_knowledge.web import cards
from r4_knowledge.web.cursor import Cursor

MOST_FILED_FOR_A_PAGE = 5000
"""A first visit may find a hundred thousand articles, and the reader should see them being filed."""
_PLACE = re.compile(r"(-?[0-9]{1,12})_([0-9]{1,12})")
_OUT_OF_DATE = "That page is out of date. Start again from Browse."


def page(scope: Scope, selection: Selection, order: Order, only_unread: bool, after: str, limit: int) -> BrowsePage:
    through = scope.last_id("entries")
    if waiting := inbox.catch_up(scope, MOST_FILED_FOR_A_PAGE):
        return BrowsePage([], "", through, waiting)
    if order == "ranked":
        listing.fresh(scope)
    with scope.store.snapshot():
        urls = shelves.feeds_in(scope, selection)
        # An article that two of these feeds list is there once.
        where = scope.own | {"feed_url": one_of(urls), "repeats": Is("not in", urls)}
        where |= {"unread": True} if only_unread else {}
        entries, following = (_ranked if order == "ranked" else _newest)(scope, where, after, limit)
        return BrowsePage(_cards(scope, entries, urls, order), following, through)


def numbered(scope: Scope, selection: Selection, order: Order, numbers: Sequence[int]) -> list[Card]:
    return _cards(scope, cards.entries_numbered(scope, numbers), shelves.feeds_in(scope, selection), order)


def _cards(scope: Scope, entries: Sequence[str], feed_urls: Sequence[str], order: Order) -> list[Card]:
    found = cards.of(scope, entries, feed_urls)
    if order == "newest":
        return found
    ranked = scope.store.by(CANDIDATES, "entry", scope.own | {"entry": one_of(entries)}, ["reason"])
    return [replace(card, reason=Reason(**ranked.get(card.article.id, CANDIDATES.columns)["reason"])) for card in found]


def _newest(scope: Scope, where: Where, after: str, limit: int) -> tuple[list[str], str]:
    if not after:
        rows = _latest(scope, where, limit + 1)
    elif place := _PLACE.fullmatch(after):
        moment, number = map(int, place.groups())
        rows = _latest(scope, {**where, "published_at": moment, "number": Is("<", number)}, limit + 1)
        rows += _latest(scope, {**where, "published_at": Is("<", moment)}, limit + 1)
    else:
        raise R4Error(_OUT_OF_DATE)
    following = "{published_at}_{number}".format_map(rows[limit - 1]) if len(rows) > limit else ""
    return list(dict.fromkeys(row["entry"] for row in rows[:limit])), following


def _ranked(scope: Scope, where: Where, after: str, limit: int) -> tuple[list[str], str]:
    """What rank has scored, then the rest newest first."""
    if not (cursor := Cursor.from_text(after)):
        raise R4Error(_OUT_OF_DATE)
    store, seen = scope.store, set(cards.entries_numbered(scope, cursor.held))
    scored = scope.own | {"closed": False, "ranked": True, "dropped": "", "feed_url": where["feed_url"]}
    enough = len(seen) + limit + 1
    # The index has the stories' leads in order, which gives a lowest score and spares sorting all the others.
    for lowest in store.find(CANDIDATES, scored | {"story": ""}, ["score"], ["-score"], 1, enough):
        scored["score"] = Is(">=", lowest["score"])
    rows = store.find(CANDIDATES, scored, ["entry"], ["-score", "sequence", "entry"], enough)
    if len(rows) < enough:
        rows += _latest(scope, where, enough)
    entries = list(dict.fromkeys(row["entry"] for row in rows if row["entry"] not in seen))
    numbers = store.values(ENTRIES, "integer_id", {"id": one_of(entries[:limit])})
    following = Cursor(cursor.shown + len(numbers), [*cursor.held, *numbers])
    return entries[:limit], following.to_text() if len(entries) > limit else ""


def _latest(scope: Scope, where: Where, limit: int) -> list[Row]:
    return scope.store.find(INBOX, where, ["entry", "published_at", "number"], ["-published_at", "-number"], limit)
