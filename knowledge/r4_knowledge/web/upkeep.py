"""The routes behind Feeds and Settings."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from r4_common.envelope import ok
from r4_common.web_records import Filing
from r4_knowledge.caller import ReaderScope
from r4_knowledge.web import feed_care, outlets

router = APIRouter()

PerDay = Annotated[int, Query(ge=1, le=outlets.MAX_PER_DAY)]


@router.put("/filings")
def rename_and_move_feeds(caller: ReaderScope, filings: Annotated[list[Filing], Body(max_length=1000)]) -> Response:
    """Returns how those that changed were filed before."""
    return ok(feed_care.refile(caller, filings))


@router.post("/retries")
def retry_feeds(caller: ReaderScope, feed: str = "") -> Response:
    feed_care.retry(caller, feed)
    return ok()


@router.get("/outlet")
def read_outlet(caller: ReaderScope) -> Response:
    """Null while the outgoing feed is off."""
    return ok(outlets.read(caller))


@router.put("/outlet")
def open_outlet(caller: ReaderScope, per_day: PerDay) -> Response:
    outlets.turn_on(caller, per_day)
    return ok()


@router.put("/outlet/rate")
def set_outlet_rate(caller: ReaderScope, per_day: PerDay) -> Response:
    outlets.set_rate(caller, per_day)
    return ok()


@router.put("/outlet/address")
def readdress_outlet(caller: ReaderScope, old_handle: str) -> Response:
    outlets.readdress(caller, old_handle)
    return ok()


@router.delete("/outlet")
def close_outlet(caller: ReaderScope) -> Response:
    outlets.turn_off(caller)
    return ok()
