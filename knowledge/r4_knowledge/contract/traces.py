"""The debugging records of upstream's rank. R4 stores them for it and reads none."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict

from r4_common import clock
from r4_common.envelope import ok
from r4_common.errors import NotFoundError
from r4_knowledge.caller import SERVICE_ONLY, Caller
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row
from r4_knowledge.tables import TRACES

router = APIRouter(dependencies=SERVICE_ONLY)


class Trace(BaseModel):
    model_config = ConfigDict(extra="allow")
    source: str


class EmbeddingTrace(Trace):
    unique_id: str


class RankTrace(Trace):
    rank_time: int


@router.post("/userembedding")
def save_embedding_trace(caller: Caller, trace: EmbeddingTrace) -> Response:
    return _save(caller, "embedding", trace.unique_id, trace)


@router.get("/userembedding/findByUniqueId/{unique_id}")
def read_embedding_trace(caller: Caller, unique_id: str) -> Response:
    return _read(caller, {"kind": "embedding", "name": unique_id})


@router.post("/recommendtraceinfo")
def save_rank_trace(caller: Caller, trace: RankTrace) -> Response:
    return _save(caller, "rank", str(trace.rank_time), trace)


@router.get("/recommendtraceinfo/ranktimes/{source}")
def list_rank_times(caller: Caller, source: str) -> Response:
    return ok(sorted(map(int, caller.store.values(TRACES, "name", caller.in_source(source).own | {"kind": "rank"}))))


@router.get("/recommendtraceinfo/findBySourceAndRankTime")
def read_rank_trace(caller: Caller, source: str, rank_time: int) -> Response:
    return _read(caller, {"source": source, "kind": "rank", "name": str(rank_time)})


def _save(caller: Scope, kind: str, name: str, trace: Trace) -> Response:
    key = caller.in_source(trace.source).own | {"kind": kind, "name": name}
    caller.store.put(TRACES, [key | {"record": trace.model_dump(), "created_at": clock.now()}])
    return ok(trace.model_dump())


def _read(caller: Scope, where: Row) -> Response:
    if row := caller.store.get(TRACES, {"reader": caller.reader} | where):
        return ok(row["record"])
    raise NotFoundError("There is no such trace.")
