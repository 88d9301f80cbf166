"""The web reader's routes, below `/knowledge/v1/reading`."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Response
from pydantic import Field

from r4_common import clock
from r4_common.envelope import ok
from r4_common.errors import NotFoundError
from r4_common.web_records import Connection, Order, ReadElsewhere, Selection
from r4_knowledge.caller import SERVICE_ONLY, ReaderScope
from r4_knowledge.rules import finding, inbox, shelves
from r4_knowledge.store.base import Is
from r4_knowledge.tables import CONNECTIONS, IMPRESSIONS, MEMOS, OUTLETS
from r4_knowledge.web import (
    account_routes,
    accounts,
    browsing,
    cards,
    history,
    imports,
    outlets,
    personal_data,
    playback,
    search,
    streams,
    upkeep,
)
from r4_knowledge.web.cursor import Cursor

PageSize = Annotated[int, Query(ge=1, le=200)]
Seconds = Annotated[int, Query(ge=1)]
Number = Annotated[int, Query(ge=0, lt=2**53)]
Numbers = Annotated[list[Annotated[int, Field(ge=0, lt=2**53)]], Body(max_length=200)]
ActName = Annotated[str, Query(min_length=8, max_length=64, description="Any unique name, by which it is undone")]
Selected = Annotated[Selection, Depends()]

_own = APIRouter()
_service = APIRouter()


@_own.get("/list")
def page_of_the_list(caller: ReaderScope, after: str = "", limit: Annotated[int, Query(ge=0, le=200)] = 20) -> Response:
    """`after` is the `next` of the page before; null answers any other text. No showing is recorded."""
    cursor = Cursor.from_text(after)
    return ok(cursor and cards.page(caller, cursor, limit))


@_own.get("/shelves")
def count_unread(caller: ReaderScope) -> Response:
    """Folders and feeds, each with its number of unread articles."""
    inbox.catch_up(caller)
    return ok(shelves.read(caller))


@_own.get("/browse")
def browse(
    caller: ReaderScope,
    selection: Selected,
    order: Order = "newest",
    unread: bool = True,
    after: str = "",
    limit: PageSize = 20,
) -> Response:
    return ok(browsing.page(caller, selection, order, unread, after, limit))


@_own.put("/marks")
def mark_all_as_read(
    caller: ReaderScope, selection: Selected, act: ActName, through: Number = 0, before: Number = 0
) -> Response:
    """Teaches nothing. Spares what is numbered above `through` or published since `before`. Returns how many."""
    only = {"number": Is("<=", through)} if through else {}
    only |= {"published_at": Is("<", before)} if before else {}
    return ok(inbox.mark_all(caller, shelves.feeds_in(caller, selection), act, only))


@_own.delete("/marks")
def undo_mark_all(caller: ReaderScope, act: ActName) -> Response:
    inbox.unmark_all(caller, act)
    return ok()


@_own.post("/numbered")
def describe_numbered_articles(caller: ReaderScope, numbers: Numbers, reasons: bool = False) -> Response:
    """Like `/cards`, by each card's `number`."""
    return ok((cards.with_reasons if reasons else cards.of)(caller, cards.entries_numbered(caller, numbers)))


@_own.post("/browse")
def browse_numbered_articles(caller: ReaderScope, selection: Selected, order: Order, numbers: Numbers) -> Response:
    return ok(browsing.numbered(caller, selection, order, numbers))


@_own.post("/cards")
def describe_articles(caller: ReaderScope, ids: Annotated[list[str], Body(max_length=1000)]) -> Response:
    """Leaves out those that never reached this reader."""
    return ok(cards.of(caller, ids))


@_own.get("/article")
def read_article(caller: ReaderScope, id: str = "", url: str = "") -> Response:
    return ok(cards.with_text(caller, id or finding.entries_meant(caller, [url])[url]))


@_own.get("/related")
def list_related(caller: ReaderScope, id: str) -> Response:
    return ok(cards.related(caller, id))


@_own.get("/history")
def search_history(
    caller: ReaderScope,
    starred: bool = False,
    q: Annotated[str, Query(max_length=200)] = "",
    before: str = "",
    limit: PageSize = 20,
) -> Response:
    return ok(history.page(caller, starred, q, before, limit))


@_own.get("/forgotten")
def list_forgotten_urls(caller: ReaderScope) -> Response:
    return ok(sorted(caller.store.values(IMPRESSIONS, "url", caller.own | {"forgotten": True})))


@_own.post("/deliveries")
def deliver_what_is_due(caller: ReaderScope) -> Response:
    return ok(outlets.deliver(caller))


@_own.get("/deliveries")
def read_delivered_url(caller: ReaderScope, id: str) -> Response:
    return ok(outlets.delivered_url(caller, id))


@_own.get("/connections")
def list_connections(caller: ReaderScope) -> Response:
    return ok(imports.connections(caller))


@_own.put("/connections")
def save_connection(caller: ReaderScope, connection: Connection, create: bool = False) -> Response:
    imports.save(caller, connection, create)
    return ok()


@_own.delete("/connections")
def remove_connection(caller: ReaderScope, url: str) -> Response:
    if not caller.store.delete(CONNECTIONS, caller.own | {"url": url}):
        raise NotFoundError(f"{url} is not connected. `r4 import list` shows what is.")
    return ok()


@_own.post("/imported")
def adopt_articles(caller: ReaderScope, imported: list[ReadElsewhere]) -> Response:
    """Returns the address of each."""
    return ok(imports.adopt(caller, imported))


@_own.get("/data")
def export_data(caller: ReaderScope) -> Response:
    accounts.require_known(caller)
    return ok(personal_data.export(caller))


@_service.delete("/data")
def erase_data(caller: ReaderScope) -> Response:
    """Erases what knowledge holds. The caller removes the reader's files."""
    accounts.require_known(caller)
    personal_data.erase(caller)
    caller.store.scrub()
    return ok()


@_service.get("/outlets")
def find_outlet(caller: ReaderScope, handle: str) -> Response:
    """Of any reader; null if there is none."""
    return ok(caller.store.get(OUTLETS, {"handle": handle, "source": caller.source}))


@_service.put("/memo")
def save_memo(caller: ReaderScope, key: str, seconds: Seconds, value: dict[str, Any], replace: bool = True) -> Response:
    """Returns whether it was saved."""
    memo = {"reader": caller.reader, "key": key}
    with caller.store.transaction():
        caller.store.delete(MEMOS, {"expires_at": Is("<=", clock.now())})
        if is_saved := replace or not caller.store.get(MEMOS, memo):
            caller.store.put(MEMOS, [memo | {"value": value, "expires_at": clock.now() + seconds}])
    return ok(is_saved)


@_service.get("/memo")
def read_memo(caller: ReaderScope, key: str) -> Response:
    row = caller.store.get(MEMOS, {"reader": caller.reader, "key": key, "expires_at": Is(">", clock.now())})
    return ok(row and row["value"])


@_service.delete("/memo")
def drop_memo(caller: ReaderScope, key: str) -> Response:
    caller.store.delete(MEMOS, {"reader": caller.reader, "key": key})
    return ok()


router = APIRouter(prefix="/reading", tags=["for the web reader"])
router.include_router(_own)
for module in (upkeep, search, streams, playback, account_routes):
    router.include_router(module.router)
router.include_router(_service, dependencies=SERVICE_ONLY)
