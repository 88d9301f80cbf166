"""EB-NeRD's layout: `articles.parquet`, and `behaviors.parquet` with `history.parquet` in each period's folder."""

from pathlib import Path
from typing import Any

import duckdb

from r4_common.errors import R4Error
from r4_common.records import Article
from r4_replay.log import EarlierRead, Period, Visit

BEHAVIOURS = "behaviors.parquet"
_FINISHED_PERCENT = 98


def read_articles(folder: Path) -> dict[str, Article]:
    nearby = [place / "articles.parquet" for place in (folder, folder.absolute().parent)]
    rows = _select(
        next(filter(Path.exists, nearby), nearby[0]),
        "article_id::text, title, subtitle, category::text, subcategory::text[], epoch(published_time)::bigint",
        optional={"subtitle": "text", "category": "text", "subcategory": "text[]", "published_time": "timestamp"},
    )
    return {
        key: Article(
            key, key, title or "", category or "", summary=text or "", keywords=tags or [], published_at=at or 0
        )
        for key, title, text, category, tags, at in rows
    }


def read_period(folder: Path) -> Period:
    # The times and scroll depths beside an impression describe its future, so they stay unread.
    visits = _select(
        folder / BEHAVIOURS,
        "impression_id::text, user_id::text, epoch(impression_time)::bigint,"
        " coalesce(article_ids_inview::text[], []), coalesce(article_ids_clicked::text[], []), article_id::text",
        optional={"article_id": "text"},
    )
    if any(None in visit[:3] for visit in visits):
        raise R4Error(f"{folder / BEHAVIOURS} has a row without an id, a user or a time. Remove such rows.")
    period = Period([Visit(*visit) for visit in visits])
    if (folder / "history.parquet").exists():
        reads = _select(
            folder / "history.parquet",
            "user_id::text, unnest(article_id_fixed)::text, epoch(unnest(impression_time_fixed))::bigint,"
            " unnest(read_time_fixed), unnest(scroll_percentage_fixed)",
            optional={"read_time_fixed": "float[]", "scroll_percentage_fixed": "float[]"},
        )
        for reader, article, at, seconds, percent in reads:
            if article and at:
                read = EarlierRead(article, at, seconds or 0.0, (percent or 0) >= _FINISHED_PERCENT)
                period.histories.setdefault(reader, []).append(read)
    return period


def _select(file: Path, columns: str, optional: dict[str, str] | None = None) -> list[tuple[Any, ...]]:
    try:
        with duckdb.connect() as database:
            table = database.read_parquet(str(file))
            absent = [f"null::{kind} as {name}" for name, kind in (optional or {}).items() if name not in table.columns]
            return table.project(", ".join(["*", *absent])).project(columns).fetchall()
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise R4Error(f"{file} is not in EB-NeRD's layout ({cause}). Unpack the publisher's file again.") from error
