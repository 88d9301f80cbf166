"""The outgoing feed: which articles it has delivered, and how many more are due."""

import secrets
from dataclasses import asdict, replace

from r4_common import clock
from r4_common.errors import NotFoundError
from r4_common.records import Reason
from r4_common.web_records import Card
from r4_knowledge.rules import impressions, listing, origins, readers
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row
from r4_knowledge.tables import DELIVERIES, OUTLETS
from r4_knowledge.web import cards

MAX_PER_DAY = 100
_REMEMBERED_SECONDS = 365 * clock.DAY


def read(scope: Scope) -> Row | None:
    return scope.store.get(OUTLETS, scope.own | {"handle": Is("!=", "")})


def turn_on(scope: Scope, per_day: int) -> None:
    with scope.store.transaction():
        readers.register(scope)
        stored = scope.store.get(OUTLETS, scope.own) or OUTLETS.columns
        row = {"per_day": per_day, "opened_at": stored["opened_at"] or clock.now()}
        scope.store.put(OUTLETS, [scope.own | row | ({} if stored["handle"] else _new_address())])


def turn_off(scope: Scope) -> None:
    """The row stays, so that its days begin at the same hour and no share is delivered twice."""
    scope.store.update(OUTLETS, scope.own, {"handle": "", "secret": ""})


def set_rate(scope: Scope, per_day: int) -> None:
    _require(scope)
    scope.store.update(OUTLETS, scope.own, {"per_day": per_day})


def readdress(scope: Scope, old_handle: str) -> None:
    """Ends only the address that the reader was looking at, however often they ask."""
    with scope.store.transaction():
        if _require(scope)["handle"] == old_handle:
            scope.store.update(OUTLETS, scope.own, _new_address())


def _new_address() -> Row:
    return {"handle": secrets.token_hex(8), "secret": secrets.token_hex(16)}


def _require(scope: Scope) -> Row:
    if not (outlet := read(scope)):
        raise NotFoundError("The outgoing feed is turned off. Settings can turn it on again.")
    return outlet


def deliver(scope: Scope) -> list[Card]:
    """Tops today's share up from the list, and returns the latest deliveries with their text."""
    store = scope.store
    if _due(scope):
        listing.fresh(scope)
        with store.transaction():
            _add(scope, _due(scope))
    latest = store.find(DELIVERIES, scope.own, order=["-delivered_at", "position"], limit=MAX_PER_DAY)
    entries = [row["entry"] for row in latest]
    card_of = {card.article.id: card for card in cards.of(scope, entries)}
    text_of = cards.texts(scope, entries)
    return [
        replace(
            card_of[row["entry"]],
            html=text_of.get(row["entry"], ""),
            reason=Reason(**row["reason"]),
            delivered_at=row["delivered_at"],
        )
        for row in latest
        if row["entry"] in card_of
    ]


def delivered_url(scope: Scope, entry: str) -> str:
    """Known for longer than the article is kept, so that old links still lead to the original."""
    if row := scope.store.get(DELIVERIES, scope.own | {"entry": entry}):
        return str(row["url"])
    raise NotFoundError("Your feed has not delivered this article in the last year.")


def _due(scope: Scope) -> int:
    """A feed's days begin at the time of day when it was first turned on."""
    outlet, now = _require(scope), clock.now()
    today = Is(">=", now - (now - outlet["opened_at"]) % clock.DAY)
    return max(int(outlet["per_day"]) - scope.store.count(DELIVERIES, scope.own | {"delivered_at": today}), 0)


def _add(scope: Scope, count: int) -> None:
    store = scope.store
    store.delete(DELIVERIES, scope.own | {"delivered_at": Is("<", clock.now() - _REMEMBERED_SECONDS)})
    before = store.find(DELIVERIES, scope.own, ["entry", "folded"])
    chosen = cards.unseen(scope, (entry for row in before for entry in (row["entry"], *row["folded"])), count)
    rows = [
        scope.own
        | {"entry": card.article.id, "url": card.article.url, "reason": asdict(card.reason)}
        | {"folded": cards.folded_entries(card), "delivered_at": clock.now(), "position": position}
        for position, card in enumerate(listing.cards(scope, chosen))
    ]
    # A delivery is no showing, but an empty impression keeps the article once prerank has let it go.
    with impressions.editing(scope, origins.of(scope, chosen)):
        store.put(DELIVERIES, rows)
