"""Upstream's algorithm rows, and the list that Wise shows."""

from dataclasses import asdict
from itertools import islice
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from r4_common import vectors
from r4_common.envelope import ok
from r4_common.errors import NotFoundError
from r4_common.records import Reason
from r4_knowledge.caller import SERVICE_ONLY, Caller
from r4_knowledge.contract import views
from r4_knowledge.rules import articles, candidates, listing
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import CANDIDATES, ENTRIES, IMPRESSIONS

router = APIRouter()

_COLUMN_OF = {
    "score": "score",
    "ranked": "ranked",
    "score_rank_method": "method",
    "score_rank_time": "ranked_at",
    "score_rank_sequence": "sequence",
}


class ReasonItem(BaseModel):
    id: str = ""
    title: str = ""
    url: str = ""
    keyword: str = ""


class Extra(BaseModel):
    model_config = ConfigDict(extra="allow")
    embedding: list[Annotated[float, Field(gt=-1e30, lt=1e30)]] | None = None
    prerank_score: FiniteFloat | None = None
    reason_data: list[ReasonItem] | None = None


class PostedRow(BaseModel):
    """With `source` and `entry` it makes a row; with `id` it updates one, merging `extra`."""

    id: str | None = None
    source: str | None = None
    entry: str | None = None
    score: FiniteFloat | None = None
    ranked: bool | None = None
    score_rank_method: str | None = None
    score_rank_time: int | None = None
    score_rank_sequence: int | None = None
    extra: Extra | None = None


@router.post("/algorithm", dependencies=SERVICE_ONLY)
@router.post("/algorithm/", dependencies=SERVICE_ONLY, include_in_schema=False)
def save_rows(caller: Caller, posted: list[PostedRow]) -> Response:
    with caller.store.transaction():
        for row in posted:
            if row.id:
                try:
                    stored = views.numbered(caller, CANDIDATES, row.id)
                except NotFoundError:
                    continue  # prerank removed it while rank was running
            else:
                stored = _attached(caller.in_source(row.source or caller.source), row.entry or "")
            _save(caller.in_source(stored["source"]), stored, row)
    return ok()


@router.get("/algorithm")
@router.get("/algorithm/", include_in_schema=False)
def list_rows(
    caller: Caller,
    offset: views.Offset = 0,
    limit: views.PageLimit = 100,
    source: str | None = None,
    ranked: bool | None = None,
    impression: int | None = None,
) -> Response:
    """The page comes in a second envelope, at `data.data`."""
    store, own = caller.store, views.of_reader(caller, source)
    columns = ["integer_id", "source", "entry", "ranked", "sequence"]
    rows = store.find(CANDIDATES, own | {"scored": True}, columns, ["integer_id"])
    if ranked is not None:
        rows = [row for row in rows if views.is_ranked(row) == ranked]
    if impression is not None:
        seen = store.find(IMPRESSIONS, own, ["source", "entry", "showings", "closed"])
        showings = {(row["source"], row["entry"]): views.showings(row) for row in seen}
        rows = [row for row in rows if showings.get((row["source"], row["entry"]), 0) == impression]
    numbers = one_of(row["integer_id"] for row in rows[offset : offset + limit])
    items = views.algorithm_rows(
        caller, store.find(CANDIDATES, {"reader": caller.reader, "integer_id": numbers}, order=["integer_id"])
    )
    return ok({"code": 0, "message": None, "data": views.page(len(rows), offset, limit, items)})


@router.get("/algorithm/recommend/{source}/{count}")
def recommend(caller: Caller, source: str, count: Annotated[int, Path(ge=0, le=views.MAX_PAGE)]) -> Response:
    """The best ranked entries that have not been shown."""
    scope, store = caller.in_source(source), caller.store
    seen = store.by(IMPRESSIONS, "entry", scope.own, ["integer_id", "showings", "closed"])
    best = list(islice((entry for entry in listing.order(scope) if not views.showings(seen.get(entry))), count))
    rows = store.by(CANDIDATES, "entry", scope.own | {"entry": one_of(best)})
    entries = {view["id"]: view for view in views.entries(scope, store.find(ENTRIES, {"id": one_of(best)}))}
    return ok(
        [
            entries[entry]
            | {"source": source, "score": rows[entry]["score"], "ranked": True, "extra": views.extra(rows[entry])}
            | {"impression": 0, "impression_id": str(seen[entry]["integer_id"]) if entry in seen else ""}
            for entry in best
            if entry in entries and entry in rows
        ]
    )


@router.get("/algorithm/reRank/{source}", dependencies=SERVICE_ONLY)
def rank_again(caller: Caller, source: str) -> Response:
    """Upstream's train calls this, as its rank scores only unranked rows. The list stays until then."""
    own = caller.in_source(source).own
    ranked = caller.store.values(CANDIDATES, "entry", own | {"ranked": True})
    caller.store.amend(CANDIDATES, (own | {"entry": entry, "sequence": views.AWAITS_RERANK} for entry in ranked))
    return ok()


@router.get("/algorithm/{row_id}")
@router.get("/algorithm/integer_id/{row_id}")
def read_row(caller: Caller, row_id: str) -> Response:
    return ok(views.algorithm_rows(caller, [views.numbered(caller, CANDIDATES, row_id)])[0])


def _attached(scope: Scope, entry_id: str) -> Row:
    if candidate := scope.store.get(CANDIDATES, scope.own | {"entry": entry_id}):
        return candidate
    if entry := scope.store.get(ENTRIES, {"id": entry_id}):
        return {**CANDIDATES.columns, **scope.own, "entry": entry_id, "url": entry["url"]}
    raise NotFoundError(f"There is no entry {entry_id!r}. Post the entry before its algorithm row.")


def _save(scope: Scope, stored: Row, posted: PostedRow) -> None:
    extra = posted.extra or Extra()
    others = extra.model_dump(exclude={"embedding", "prerank_score"}, exclude_unset=True)
    row = {"entry": stored["entry"], "url": stored["url"], "scored": True, "extra": stored["extra"] | others}
    if posted.ranked and stored["sequence"] == views.AWAITS_RERANK:
        row["sequence"] = 0
    row |= {column: value for name, column in _COLUMN_OF.items() if (value := getattr(posted, name)) is not None}
    if posted.score is not None and posted.ranked and extra.prerank_score is None:
        row |= {"story": "", "dropped": ""}  # another program's verdict replaces ours whole
    if extra.prerank_score is not None:
        row["prerank_score"] = extra.prerank_score
    if extra.reason_data:
        item = extra.reason_data[0]
        text = f"Because you read “{item.title}”" if item.title else item.keyword
        row["reason"] = asdict(Reason(text, "upstream", item.id, item.title, item.url, item.keyword))
    if extra.embedding:
        vector = vectors.to_bytes(np.array(extra.embedding, np.float32))
        articles.save_vectors(scope, scope.unnamed_model, "feed", {stored["entry"]: vector})
        row["model"] = scope.unnamed_model
    candidates.attach(scope, [row])
