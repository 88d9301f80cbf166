"""For the stages that work for each reader: embedding, prerank, train and rank."""

import base64
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import FiniteFloat, NonNegativeInt

from r4_common.envelope import ok, ok_in_bulk
from r4_common.records import FeedItem, Page, Placement, VectorKind
from r4_knowledge.caller import ReaderScope
from r4_knowledge.routes.fields import FINITE, VectorText
from r4_knowledge.rules import articles, candidates, encoding, evidence, finding, freshness, supplying, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Table, Where
from r4_knowledge.tables import CANDIDATES, IMPRESSIONS

router = APIRouter()

_PAGE = 1000


@dataclass
class Pick:
    item: FeedItem
    feed_url: str
    vector: VectorText
    prerank_score: FiniteFloat


@router.get("/unencoded")
def list_texts_to_encode(caller: ReaderScope) -> Response:
    return ok(encoding.texts_to_encode(caller))


@router.put("/vectors")
def save_vectors(caller: ReaderScope, kind: VectorKind, vector_by_url: dict[str, VectorText]) -> Response:
    vectors = {articles.entry_id(url): base64.b64decode(text) for url, text in vector_by_url.items()}
    articles.save_vectors(caller, caller.model, kind, vectors)
    return ok()


@router.get("/candidates/scores")
def list_prerank_scores(caller: ReaderScope) -> Response:
    return ok(candidates.scores(caller))


@router.put("/candidates/scores")
def rescore_candidates(caller: ReaderScope, score_by_url: dict[str, FiniteFloat]) -> Response:
    candidates.rescore(caller, score_by_url)
    return ok()


@router.post("/candidates")
def add_candidates(caller: ReaderScope, picks: list[Pick]) -> Response:
    pick_of = {articles.entry_id(pick.item.url): pick for pick in picks}
    vectors = {entry: base64.b64decode(pick.vector) for entry, pick in pick_of.items() if pick.vector}
    rows = (
        {"entry": entry, "url": pick.item.url, "feed_url": pick.feed_url}
        | {"scored": True, "model": caller.model, "prerank_score": pick.prerank_score}
        for entry, pick in pick_of.items()
    )
    with caller.store.transaction():
        supplying.add(caller, ((versions.feed_supplier(pick.feed_url), pick.item) for pick in pick_of.values()))
        articles.save_vectors(caller, caller.model, "feed", vectors)
        candidates.attach(caller, rows)
    return ok()


@router.delete("/candidates")
def remove_candidates(caller: ReaderScope, urls: Annotated[list[str], Body()]) -> Response:
    """Spares what was read, starred or turned down, and what an act has just brought in."""
    with caller.store.transaction():
        candidates.remove(caller, set(map(articles.entry_id, urls)) - candidates.admitted_since_recall(caller))
    return ok()


@router.get("/candidates")
def list_open_candidates(caller: ReaderScope, after: int = 0) -> Response:
    """A page; pass its `next` as `after` until that is null."""
    rows, following = _page(caller, CANDIDATES, caller.own | evidence.OPEN, evidence.CANDIDATE_COLUMNS, after)
    return ok_in_bulk(Page(evidence.candidates(caller, rows), following))


@router.get("/swept")
def list_swept(caller: ReaderScope) -> Response:
    return ok_in_bulk(evidence.swept(caller))


@router.put("/placements")
def save_placements(
    caller: ReaderScope, placements: Annotated[list[Placement], FINITE], acts: int | None = None
) -> Response:
    """Without `acts`, the count at which R4's rank began, the order stays as given whatever the reader does."""
    candidates.place(caller, placements, acts)
    freshness.follow(caller)
    return ok()


@router.get("/impressions")
def list_impressions(caller: ReaderScope, after: int = 0) -> Response:
    rows, following = _page(caller, IMPRESSIONS, caller.own, evidence.IMPRESSION_COLUMNS, after)
    return ok_in_bulk(Page(evidence.impressions(caller, rows), following))


@router.get("/impressions/latest")
def list_latest_impressions(
    caller: ReaderScope, reads: NonNegativeInt, skips: NonNegativeInt, after: int = 0
) -> Response:
    numbers = sorted(number for number in evidence.latest_impressions(caller, reads, skips) if number > after)[:_PAGE]
    following = numbers[-1] if len(numbers) == _PAGE else None
    return ok_in_bulk(Page(evidence.numbered_impressions(caller, numbers), following))


@router.get("/impressions/closed")
def list_closed_urls(caller: ReaderScope) -> Response:
    """With those that were marked read."""
    return ok(sorted({*finding.closed_urls(caller), *evidence.marked_urls(caller)}))


@router.get("/activity")
def list_all_readers_activity(caller: ReaderScope, since: int = 0, after: int = 0) -> Response:
    rows, following = _page(caller, IMPRESSIONS, evidence.active_since(caller, since), evidence.ACTIVITY_COLUMNS, after)
    return ok_in_bulk(Page(evidence.activity(caller, rows), following))


def _page(scope: Scope, table: Table, where: Where, columns: list[str], after: int) -> tuple[list[Row], int | None]:
    rows = scope.store.find(
        table, {**where, "integer_id": Is(">", after)}, ["integer_id", *columns], ["integer_id"], _PAGE
    )
    return rows, rows[-1]["integer_id"] if len(rows) == _PAGE else None
