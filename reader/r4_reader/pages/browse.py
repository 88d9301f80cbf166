"""Folders and feeds with their unread counts, and their articles."""

from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, HTTPException, Response

from r4_common import clock
from r4_common.text import counted
from r4_common.web_records import BrowsePage, Order, Selection, Shelves, Undo, feed_key
from r4_reader.pins import Pinned, pin_text
from r4_reader.visit import SESSION_SECONDS, Poster, Text, Viewer, Visit, new_key

router = APIRouter()

Show = Literal["unread", "all"]
_VIEW_COOKIE = "r4_browse"


@dataclass(frozen=True)
class Heading:
    name: str
    unread: int
    is_muted: bool = False


@router.get("/browse")
def browse(
    visit: Viewer,
    selection: Annotated[Selection, Depends()],
    pin: Pinned,
    order: Order | None = None,
    show: Show | None = None,
    after: str = "",
) -> Response:
    last_view = visit.request.cookies.get(_VIEW_COOKIE, "")
    order = order or ("ranked" if "ranked" in last_view else "newest")
    show = show or ("all" if "all" in last_view else "unread")
    if pin:
        page = BrowsePage(visit.client.browse_numbered(selection, order, pin.numbers), pin.next, pin.as_of)
    else:
        page = visit.client.browse(selection, order, show == "unread", after)
    if page.waiting:
        return _filing(visit, page.waiting)
    shelves = visit.client.shelves()

    def view(**changes: str) -> str:
        query = vars(selection) | {"order": order, "show": show} | changes
        return f"/browse?{urlencode({name: value for name, value in query.items() if value})}"

    response = visit.page(
        "browse",
        page=page,
        pin=pin_text(page.cards, page.next, page.through),
        shelves=shelves,
        selection=selection,
        heading=heading_of(shelves, selection),
        order=order,
        show=show,
        view=view,
    )
    if not pin:
        response.set_cookie(_VIEW_COOKIE, f"{order}.{show}", SESSION_SECONDS, httponly=True, samesite="lax")
    return response


def _filing(visit: Visit, waiting: int) -> Response:
    """Each load files some more articles, and the last one brings the page that was asked for."""
    message = f"{counted(waiting, 'article')} to go. This page moves on by itself. Later visits sort only what is new."
    response = visit.page("message", heading="Sorting your articles", message=message)
    response.headers["Refresh"] = "0"
    return response


@router.get("/folders")
def folders(visit: Viewer) -> Response:
    return visit.page("folders", shelves=visit.client.shelves(), selection=None)


@router.post("/browse/read")
def mark_all_as_read(
    visit: Poster,
    through: Annotated[int, Form(ge=0)],
    days: Annotated[int, Form(ge=0, le=3650)] = 0,
    feed: Text = "",
    folder: Text = "",
) -> Response:
    """`days` spares the articles that are younger."""
    act, before = new_key(), clock.now() - days * clock.DAY if days else 0
    if not (count := visit.client.mark_all(Selection(feed, folder), act, through, before)):
        return visit.done("No unread article is that old." if days else "Nothing was unread.")
    return visit.done(f"Marked {counted(count, 'article')} as read.", Undo(unmark=act))


def heading_of(shelves: Shelves, selection: Selection) -> Heading:
    if not selection.feed and not selection.folder:
        return Heading("All feeds", shelves.unread)
    for folder in shelves.folders:
        if not selection.feed and folder.name == selection.folder:
            return Heading(folder.name, folder.unread)
        for shelf in folder.feeds:
            if selection.feed and feed_key(shelf.url) == selection.feed:
                return Heading(shelf.title, shelf.unread, shelf.muted)
    raise HTTPException(404, "You have no such feed or folder. Browse lists yours.")
