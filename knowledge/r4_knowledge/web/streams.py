"""The routes behind the Google Reader API."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from r4_common.app_records import Stream, StreamQuery, Tagging
from r4_common.envelope import ok
from r4_knowledge.caller import SERVICE_ONLY, ReaderScope
from r4_knowledge.web.apps import listing, picks, tagging
from r4_knowledge.web.apps.library import Library

Ids = Annotated[list[int], Body()]

# The pages' application checks the sizes of what apps send.
router = APIRouter(prefix="/streams", dependencies=SERVICE_ONLY)


@router.get("/feeds")
def list_feeds_for_apps(caller: ReaderScope) -> Response:
    return ok(Library(caller).feeds())


@router.get("/labels")
def list_labels(caller: ReaderScope) -> Response:
    return ok(Library(caller).labels())


@router.put("/labels")
def rename_label_or_folder(caller: ReaderScope, name: str, new_name: str) -> Response:
    tagging.rename(Library(caller), name, new_name)
    return ok()


@router.get("/counts")
def count_unread(caller: ReaderScope) -> Response:
    return ok(listing.unread_counts(Library(caller)))


@router.post("/page")
def page_of_a_stream(caller: ReaderScope, query: StreamQuery) -> Response:
    return ok(listing.page(Library(caller), query))


@router.post("/items")
def describe_items(caller: ReaderScope, ids: Ids) -> Response:
    """Leaves out those that are not this reader's."""
    return ok(Library(caller).items(ids))


@router.post("/contents")
def read_items(caller: ReaderScope, ids: Ids) -> Response:
    """Leaves out those that are not this reader's."""
    return ok(Library(caller).contents(ids))


@router.post("/unread-since")
def find_earliest_unread(
    caller: ReaderScope,
    feed: str,
    but: Annotated[list[str], Body()],
    between: Annotated[tuple[int, int] | None, Body()] = None,
) -> Response:
    return ok(tagging.unread_since(Library(caller), feed, between, but))


@router.post("/tags")
def tag_items(caller: ReaderScope, change: Tagging) -> Response:
    tagging.apply(Library(caller), change)
    return ok()


@router.post("/marks")
def mark_stream_read(caller: ReaderScope, stream: Stream, before: int) -> Response:
    tagging.mark_all(Library(caller), stream, before)
    return ok()


@router.get("/picks")
def tell_whether_picks_are_offered(caller: ReaderScope) -> Response:
    return ok(picks.are_offered(caller))


@router.put("/picks")
def switch_picks(caller: ReaderScope, on: bool) -> Response:
    picks.switch(caller, on)
    return ok()
