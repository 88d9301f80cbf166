"""Stored rows as the records that a list is ranked from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import fields

from r4_common.records import Activity, Article, Candidate, Impression
from r4_knowledge.rules import encoding, inbox, showings
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Where, one_of
from r4_knowledge.tables import CANDIDATES, ENTRIES, IMPRESSIONS, INBOX

_ARTICLE_COLUMNS = ["entry", "url", "feed_url"]
_DEEDS = [field.name for field in fields(Impression) if field.name not in ("article", "shown_at", "positions")]
_SHARED_DEEDS = [field.name for field in fields(Activity) if field.name != "shown_at"]
_MOST_SWEPT = 1500
_LATEST_DISLIKES = 200

Describe = Callable[[Scope, Sequence[Row]], list[tuple[Row, Article]]]

OPEN = {"closed": False, "scored": True}
CANDIDATE_COLUMNS = [*_ARTICLE_COLUMNS, "prerank_score", "story"]
IMPRESSION_COLUMNS = ["integer_id", *_ARTICLE_COLUMNS, *_DEEDS]
ACTIVITY_COLUMNS = ["integer_id", *_SHARED_DEEDS]


def candidates(scope: Scope, rows: Sequence[Row], describe: Describe = encoding.with_vectors) -> list[Candidate]:
    """Without the copies of a lead that was marked read, which stay folded under it."""
    marked = inbox.marked_among(scope, {row["story"] for row in rows} - {""})
    pairs = describe(scope, [row for row in rows if row["story"] not in marked])
    return [Candidate(row["entry"], article, row["prerank_score"]) for row, article in pairs]


def impressions(scope: Scope, rows: Sequence[Row], describe: Describe = encoding.with_vectors) -> list[Impression]:
    placed = showings.placed(scope, rows)
    return [
        Impression(article, list(shown), positions=list(shown.values()), **{name: row[name] for name in _DEEDS})
        for row, article in describe(scope, rows)
        for shown in [placed[row["integer_id"]]]
    ]


def numbered_impressions(
    scope: Scope, numbers: Collection[int], describe: Describe = encoding.with_vectors
) -> list[Impression]:
    rows = scope.store.find(IMPRESSIONS, {"integer_id": one_of(numbers)}, IMPRESSION_COLUMNS, ["integer_id"])
    return impressions(scope, rows, describe)


def latest_impressions(scope: Scope, reads: int, skips: int) -> set[int]:
    """The numbers of that many of each, and of the latest dislikes. With skips come those of open candidates."""

    def latest(where: Where, by: str, limit: int | None) -> set[int]:
        rows = scope.store.scan(IMPRESSIONS, {**scope.own, **where}, ["integer_id"], [f"-{by}"], limit)
        return {row["integer_id"] for row in rows}

    numbers = latest({"acted_at": Is(">", 0)}, "acted_at", reads)
    if len(numbers) == reads:
        numbers |= latest({"closed": True, "less_at": Is(">", 0)}, "less_at", _LATEST_DISLIKES)
    if skips:
        numbers |= (skipped := latest({"closed": False}, "integer_id", skips))
        if len(skipped) == skips:
            listed = scope.store.values(CANDIDATES, "entry", scope.own | OPEN)
            numbers |= scope.store.values(IMPRESSIONS, "integer_id", scope.own | {"entry": one_of(listed)})
    return numbers


def active_since(scope: Scope, since: int) -> Where:
    """Selects every reader's impressions."""
    return {"source": scope.source, "changed_at": Is(">=", since), "forgotten": False}


def activity(scope: Scope, rows: Sequence[Row]) -> list[Activity]:
    shown_at = showings.times(scope, rows)
    return [
        Activity(shown_at=shown_at[row["integer_id"]], **{name: row[name] for name in _SHARED_DEEDS}) for row in rows
    ]


def swept(scope: Scope, describe: Describe = encoding.with_vectors) -> list[Article]:
    """The latest that were only marked read. Without them every feed would seem to be read whole."""
    where = scope.own | {"unread": False, "marked": Is("!=", ""), "repeats": ""}
    rows = scope.store.find(INBOX, where, ["entry", "feed_url"], ["-published_at", "-number"], _MOST_SWEPT)
    known = scope.store.by(ENTRIES, "id", {"id": one_of(row["entry"] for row in rows)}, ["url"])
    named = [row | {"url": known[row["entry"]]["url"]} for row in rows if row["entry"] in known]
    return [article for _, article in describe(scope, named)]


def marked_urls(scope: Scope) -> set[str]:
    marked = scope.store.values(INBOX, "entry", scope.own | {"unread": False, "marked": Is("!=", "")})
    return scope.store.values(ENTRIES, "url", {"id": one_of(marked)})
