"""Upstream's entries."""

from collections import defaultdict
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel, Field

from r4_common import clock
from r4_common.envelope import ok
from r4_common.errors import NotFoundError
from r4_common.records import FeedItem
from r4_common.text import visible_text
from r4_knowledge.caller import SERVICE_ONLY, Caller
from r4_knowledge.contract import views
from r4_knowledge.rules import articles, candidates, indexing, origins, supplying, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import BODIES, CANDIDATES, ENTRIES, IMPRESSIONS

router = APIRouter()

_CHARACTERS_TO_ENCODE = 2000


class PostedEntry(BaseModel):
    url: str = Field(min_length=1)
    source: str | None = None
    feed_url: str | None = None
    title: str | None = None
    author: str | None = None
    language: str | None = None
    image_url: str | None = None
    file_type: str | None = None
    keyword: list[str] | None = None
    published_at: int | None = Field(None, lt=2**63)
    crawler: bool | None = None
    extract: bool | None = None
    raw_content: str | None = None
    full_content: str | None = None

    def told_row(self) -> Row:
        row = self.model_dump(include={"title", "author", "language", "image_url"}, exclude_none=True)
        # Otherwise, as for a feed's item, the first sighting stands in.
        if 0 < (self.published_at or 0) <= clock.now():
            row |= {"published_at": self.published_at, "undated": False}
        return row | ({} if self.keyword is None else {"keywords": self.keyword})

    def entry_row(self) -> Row:
        row = {"id": articles.entry_id(self.url)}
        row |= self.model_dump(include={"file_type", "crawler", "extract"}, exclude_none=True)
        return row | ({} if self.full_content is None else {"extracted": bool(self.full_content)})

    def body_row(self) -> Row:
        contents = self.model_dump(include={"raw_content", "full_content"}, exclude_none=True)
        row: Row = {name: articles.packed(html) for name, html in contents.items()}
        if self.full_content is not None:
            # The embedding stage encodes this. Upstream's extractor sends no plain text.
            row["page_start"] = visible_text(self.full_content)[:_CHARACTERS_TO_ENCODE]
        return {"entry": articles.entry_id(self.url)} | row

    def candidate_row(self) -> Row:
        return {"entry": articles.entry_id(self.url)} | self.model_dump(include={"url", "feed_url"}, exclude_none=True)


@router.post("/entry", dependencies=SERVICE_ONLY)
@router.post("/entry/", dependencies=SERVICE_ONLY, include_in_schema=False)
def save_entries(caller: Caller, posted: list[PostedEntry]) -> Response:
    """Inserts or updates by address, keeping omitted fields, and attaches each to its `source`."""
    with caller.store.transaction():
        _save_told(caller, posted)
        with_text = [articles.entry_id(entry.url) for entry in posted if entry.full_content is not None]
        with indexing.changing(caller.store, with_text):
            caller.store.put(BODIES, (row for entry in posted if len(row := entry.body_row()) > 1))
            caller.store.put(ENTRIES, (entry.entry_row() for entry in posted))
        for source, alike in groupby(posted, key=lambda entry: entry.source):
            if source:
                candidates.attach(caller.in_source(source), (entry.candidate_row() for entry in alike))
    return ok(
        [{"id": articles.entry_id(entry.url), "url": entry.url, "source": entry.source or ""} for entry in posted]
    )


def _save_told(scope: Scope, posted: list[PostedEntry]) -> None:
    told: dict[str, Row] = defaultdict(dict)
    url_of: dict[str, str] = {}
    supplier_of: dict[str, str] = {}
    for each in posted:
        entry = articles.entry_id(each.url)
        url_of.setdefault(entry, each.url)
        told[entry] |= each.told_row()
        if each.feed_url:
            supplier_of[entry] = versions.feed_supplier(each.feed_url)
    stored = scope.store.values(ENTRIES, "id", {"id": one_of(told)})
    added = [entry for entry in told if entry in supplier_of or entry not in stored]
    supplying.add(scope, ((supplier_of.get(entry, versions.OPERATOR), FeedItem(url_of[entry])) for entry in added))
    supplying.overwrite(scope, {entry: row for entry, row in told.items() if row}, supplier_of)


@router.get("/entry")
@router.get("/entry/", include_in_schema=False)
def list_entries(
    caller: Caller,
    offset: views.Offset = 0,
    limit: views.PageLimit = 100,
    source: str | None = None,
    crawler: bool | None = None,
    extract: bool | None = None,
    fields: str | None = None,
) -> Response:
    """The reader's candidates, oldest first. `fields` is a comma list."""
    where: Row = {"id": one_of(caller.store.values(CANDIDATES, "entry", views.of_reader(caller, source)))}
    where |= {name: flag for name, flag in (("crawler", crawler), ("extract", extract)) if flag is not None}
    rows = caller.store.find(ENTRIES, where, order=["integer_id"], limit=limit, offset=offset)
    items = views.entries(caller, rows, set(fields.split(",")) if fields else None)
    return ok(views.page(caller.store.count(ENTRIES, where), offset, limit, items))


@router.get("/entry/algorithm/{source}")
def list_entry_urls(caller: Caller, source: str) -> Response:
    rows = caller.store.find(CANDIDATES, caller.in_source(source).own, ["url"], ["integer_id"])
    return ok([row["url"] for row in rows])


@router.get("/entry/{entry_id}")
def read_entry(caller: Caller, entry_id: str) -> Response:
    held = {"reader": caller.reader, "entry": entry_id}
    visible = caller.is_service or any(caller.store.get(table, held) for table in (CANDIDATES, IMPRESSIONS))
    row = caller.store.get(ENTRIES, {"id": entry_id})
    if not row or not (visible or origins.of(caller, [entry_id])):
        raise NotFoundError(f"There is no entry {entry_id!r}.")
    return ok(views.entries(caller, [row])[0])


@router.delete("/entry/{source}", dependencies=SERVICE_ONLY)
def detach_entries(caller: Caller, source: str, entry_urls: Annotated[list[str], Body(embed=True)]) -> Response:
    """Spares what was read or starred."""
    candidates.remove(caller.in_source(source), map(articles.entry_id, entry_urls))
    return ok()
