"""Stored rows in the shapes that upstream's clients read."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query

from r4_common import vectors
from r4_common.errors import NotFoundError
from r4_common.knowledge.upstream_records import reason_extra
from r4_common.records import Reason
from r4_knowledge.rules import articles, versions
from r4_knowledge.rules.showings import times as times_shown
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, Table, one_of
from r4_knowledge.tables import BODIES, CANDIDATES, IMPRESSIONS, TOLD, VECTORS

MAX_PAGE = 1000
AWAITS_RERANK = -1
"""As a candidate's `sequence`: upstream's rank sees it as unranked, while it keeps its place on the list."""
Offset = Annotated[int, Query(ge=0)]
PageLimit = Annotated[int, Query(ge=1, le=MAX_PAGE)]

_COPIED = ("id", "integer_id", "url", "title", "author", "language", "image_url", "file_type", "published_at")
_CONTENTS = {"raw_content", "full_content"}


def page(count: int, offset: int, limit: int, items: list[Row]) -> Row:
    return {"count": count, "offset": str(offset), "limit": str(limit), "items": items}


def of_reader(scope: Scope, source: str | None) -> Row:
    return {"reader": scope.reader} | ({"source": source} if source else {})


def numbered(scope: Scope, table: Table, row_id: str) -> Row:
    """A reader's algorithm row or impression. Its id is its integer id, as text."""
    number = int(row_id) if row_id.isdecimal() and len(row_id) < 18 else 0
    if row := scope.store.get(table, {"reader": scope.reader, "integer_id": number}):
        return row
    raise NotFoundError(f"There is no such row: {row_id!r}.")


def entries(scope: Scope, rows: Sequence[Row], fields: set[str] | None = None) -> list[Row]:
    store, ids = scope.store, one_of(row["id"] for row in rows)
    has_contents = fields is None or fields & _CONTENTS
    bodies = store.by(BODIES, "entry", {"entry": ids}, ["raw_content"]) if has_contents else {}
    attached, reading = defaultdict(list), defaultdict(list)
    for candidate in store.find(
        CANDIDATES, {"reader": scope.reader, "entry": ids}, ["entry", "source", "url", "feed_url"]
    ):
        attached[candidate["entry"]].append(candidate)
    for impression in store.find(IMPRESSIONS, {"reader": scope.reader, "entry": ids}):
        reading[impression["entry"]].append(impression)
    held = {entry: found[0] for entry, found in [*reading.items(), *attached.items()]}
    origin_of = {
        row["id"]: held.get(row["id"]) or {"entry": row["id"], "url": row["url"], "feed_url": ""} for row in rows
    }
    told = {origin["entry"]: row for origin, row in versions.told(scope, list(origin_of.values()), list(TOLD))}
    texts = articles.texts(scope, list(origin_of.values())) if has_contents else {}
    views = (
        _entry(row | told.get(entry, {}), origin_of[entry], attached[entry], reading[entry])
        | {"raw_content": articles.unpacked(bodies.get(entry, BODIES.columns)["raw_content"])}
        | {"full_content": texts.get(entry, "")}
        for row in rows
        for entry in [row["id"]]
    )
    return [
        {name: value for name, value in view.items() if fields is None or name in fields | {"id"}} for view in views
    ]


def algorithm_rows(scope: Scope, rows: Sequence[Row]) -> list[Row]:
    shown = _by_source_and_entry(scope, IMPRESSIONS, rows)
    return [
        {
            "id": str(row["integer_id"]),
            **{name: row[name] for name in ("integer_id", "entry", "source", "score")},
            "ranked": is_ranked(row),
            "impression": showings(shown.get((row["source"], row["entry"]))),
            "score_rank_method": row["method"],
            "score_rank_time": row["ranked_at"],
            "score_rank_sequence": row["sequence"],
            "extra": extra(row) | embedding,
        }
        for row, embedding in zip(rows, _embeddings(scope, rows), strict=True)
    ]


def impressions(scope: Scope, rows: Sequence[Row]) -> list[Row]:
    candidates, shown_at = _by_source_and_entry(scope, CANDIDATES, rows), times_shown(scope, rows)
    return [
        {
            "id": str(row["integer_id"]),
            "integer_id": row["integer_id"],
            "entry_id": row["entry"],
            "source": row["source"],
            "batch_id": "",
            "position": "",
            "read_time": row["read_seconds"] * 1000,
            "clicked": bool(row["opened_at"]),
            "read_finish": bool(row["finished_at"]),
            "stared": bool(row["starred_at"]),
            "algorithm_extra": extra(candidates.get((row["source"], row["entry"]))) | embedding,
            "created_at": _iso(
                min(filter(None, [*shown_at[row["integer_id"]], row["opened_at"], row["changed_at"]]), default=0)
            ),
            "shown_at": shown_at[row["integer_id"]],
            **{name: row[name] for name in ("opened_at", "finished_at", "starred_at", "less_at")},
        }
        for row, embedding in zip(rows, _embeddings(scope, rows), strict=True)
    ]


def is_ranked(candidate: Row) -> bool:
    return bool(candidate["ranked"] and candidate["sequence"] != AWAITS_RERANK)


def showings(impression: Row | None) -> int:
    """What was read without a recorded showing has been seen all the same."""
    return max(int(impression["showings"]), int(impression["closed"])) if impression else 0


def extra(candidate: Row | None) -> Row:
    if not candidate or not candidate["scored"]:
        return {}
    reason = reason_extra(Reason(**candidate["reason"])) if candidate["reason"] else {}
    return {**reason, **candidate["extra"], "prerank_score": candidate["prerank_score"]}


def _entry(row: Row, origin: Row, attached: list[Row], reading: list[Row]) -> Row:
    opened_at = max((impression["opened_at"] for impression in reading), default=0)
    return {
        **{name: row[name] for name in (*_COPIED, "crawler", "extract", "summary")},
        "url": origin["url"],
        "feed_url": origin["feed_url"],
        "feed_id": origin["feed_url"],
        "keyword": row["keywords"],
        "created_at": _iso(row["created_at"]),
        "createdAt": _iso(row["created_at"]),
        "unread": not opened_at,
        "last_opened": opened_at,
        "saved": False,
        "readlater": False,
        "disabled": False,
        "starred": any(impression["starred_at"] for impression in reading),
        "sources": sorted(candidate["source"] for candidate in attached),
    }


def _by_source_and_entry(scope: Scope, table: Table, rows: Sequence[Row]) -> dict[tuple[str, str], Row]:
    where = {"reader": scope.reader, "source": one_of({row["source"] for row in rows})}
    found = scope.store.find(table, where | {"entry": one_of(row["entry"] for row in rows)})
    return {(row["source"], row["entry"]): row for row in found}


def _embeddings(scope: Scope, rows: Sequence[Row]) -> list[Row]:
    stored = scope.store.find(VECTORS, {"entry": one_of(row["entry"] for row in rows), "kind": "feed"})
    vector_of = {(row["entry"], row["model"]): row["vector"] for row in stored}
    found = (vector_of.get((row["entry"], row["model"])) for row in rows)
    return [{"embedding": vectors.from_bytes(vector).tolist()} if vector else {} for vector in found]


def _iso(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
