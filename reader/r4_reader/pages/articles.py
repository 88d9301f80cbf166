"""For you, one article, Search, Starred and History."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, Depends, Query, Response

from r4_common import clock
from r4_common.records import Feedback
from r4_common.web_records import HistoryPage, SearchPage, Selection
from r4_reader.pages import playing
from r4_reader.pages.browse import heading_of
from r4_reader.pins import Pinned, pin_text
from r4_reader.protection import is_a_person_navigating
from r4_reader.site import Notice
from r4_reader.visit import Viewer

router = APIRouter()

_LONGEST_CURSOR = 60_000
Search = Annotated[str, Query(max_length=200)]


@router.get("/")
def for_you(visit: Viewer, pin: Pinned, after: str = "") -> Response:
    if not (page := visit.client.list_page(after[:_LONGEST_CURSOR], 0 if pin else 20)):
        return visit.tell(Notice("That page is out of date, so your list starts again from the top."))
    if pin:
        page = replace(page, cards=visit.client.numbered(pin.numbers, reasons=True), next=pin.next)
    if not (page.cards or after or page.is_muted) and (page.is_awaited or not page.feeds):
        return visit.go_to("/welcome/progress" if page.feeds else "/welcome")
    # Coming back to a page is no second showing.
    now = pin.as_of if pin else clock.now()
    return visit.page("for_you", page=page, is_first=not after, now=now, pin=pin_text(page.cards, page.next, now))


@router.get("/article/{id}")
def article(visit: Viewer, id: str, pin: Pinned, afterwards: BackgroundTasks) -> Response:
    card = visit.client.article(id)
    if is_a_person_navigating(visit.request.method, visit.request.headers) and not visit.is_refresh:
        # After the answer, since a stage may hold the store's write lock.
        afterwards.add_task(visit.knowledge.give_feedback, [Feedback(card.article.url, "open")])
        card = replace(card, unread=False)
    related = visit.client.numbered(pin.numbers) if pin else visit.client.related(id)
    players = playing.players(visit, card)
    return visit.page("article", card=card, players=players, related=related, pin=pin_text(related))


@router.get("/article")
def article_by_address(visit: Viewer, url: str) -> Response:
    return visit.go_to(f"/article/{visit.client.article(url=url).article.id}")


@router.get("/search")
def search(
    visit: Viewer,
    selection: Annotated[Selection, Depends()],
    q: Search = "",
    within: Literal["all", "starred", "history"] = "all",
    start: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    page = visit.client.search(q, within, selection, start) if q.strip() else SearchPage([], 0)
    place = heading_of(visit.client.shelves(), selection).name if selection != Selection() else ""
    return visit.page("search", q=q.strip(), within=within, selection=selection, place=place, page=page)


@router.get("/starred")
@router.get("/history")
def history(visit: Viewer, pin: Pinned, q: Search = "", before: str = "") -> Response:
    starred = visit.request.url.path == "/starred"
    page = (
        HistoryPage(visit.client.numbered(pin.numbers), pin.next) if pin else visit.client.history(starred, q, before)
    )
    return visit.page("history", starred=starred, q=q.strip(), page=page, pin=pin_text(page.cards, page.next))
