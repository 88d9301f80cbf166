"""The articles that survived a reader's prerank, and rank's verdicts on them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict

from r4_common import clock
from r4_common.batches import batches
from r4_common.records import Placement
from r4_knowledge.rules import articles, impressions, inbox, readers
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import CANDIDATES, IMPRESSIONS, LISTINGS


def attach(scope: Scope, rows: Iterable[Row]) -> None:
    """Makes or updates candidates from rows that have an `entry`."""
    row_of = {row["entry"]: scope.own | row for row in rows}
    with scope.store.transaction():
        readers.register(scope)
        known = scope.store.values(CANDIDATES, "entry", scope.own | {"entry": one_of(row_of)})
        new = [row for entry, row in row_of.items() if entry not in known]
        entries = [row["entry"] for row in new]
        closed = scope.store.values(IMPRESSIONS, "entry", scope.own | {"entry": one_of(entries), "closed": True})
        closed |= inbox.marked_among(scope, entries)
        for row, number in zip(new, scope.integer_ids("candidates", len(new)), strict=True):
            row |= {"integer_id": number, "closed": row["entry"] in closed}
        scope.store.put(CANDIDATES, row_of.values())


def remove(scope: Scope, entries: Iterable[str]) -> None:
    """Spares what was read, starred or turned down."""
    with scope.store.transaction():
        dropped = set(entries) - impressions.closed_entries(scope)
        scope.store.delete(CANDIDATES, scope.own | {"entry": one_of(dropped)})
        articles.remove_unused(scope, dropped)


def release_marked(scope: Scope, expired: Collection[str]) -> None:
    """Of every reader. A mark is no reason to keep an article; one that a feed still lists keeps its place."""
    store = scope.store
    for batch in batches(expired, 1000):
        with store.transaction():
            unlisted = set(batch) - store.values(LISTINGS, "entry", {"entry": one_of(batch)})
            closed = {"entry": one_of(unlisted), "closed": True}
            acted_on = store.find(IMPRESSIONS, closed, CANDIDATES.key)
            kept = {(row["reader"], row["source"], row["entry"]) for row in acted_on}
            marked = defaultdict(list)
            for row in store.find(CANDIDATES, closed, CANDIDATES.key):
                if (row["reader"], row["source"], row["entry"]) not in kept:
                    marked[row["reader"], row["source"]].append(row["entry"])
            for (reader, source), entries in marked.items():
                store.delete(CANDIDATES, scope.of(reader, source).own | {"entry": one_of(entries)})


def scores(scope: Scope) -> dict[str, float | None]:
    """None marks a candidate that lacks its row, or a vector of the caller's encoder."""
    usable = (scope.model, scope.unnamed_model)
    rows = scope.store.scan(CANDIDATES, scope.own, ["url", "scored", "model", "prerank_score"])
    return {row["url"]: row["prerank_score"] if row["scored"] and row["model"] in usable else None for row in rows}


def rescore(scope: Scope, score_by_url: Mapping[str, float]) -> None:
    rows = (
        scope.own | {"entry": articles.entry_id(url), "prerank_score": score} for url, score in score_by_url.items()
    )
    scope.store.amend(CANDIDATES, rows)


def place(scope: Scope, placements: Sequence[Placement]) -> None:
    ranked = scope.own | {"ranked": True, "ranked_at": clock.now()}
    rows = (
        ranked
        | {"entry": placed.candidate_id, "score": placed.score, "sequence": sequence, "method": placed.method}
        | {"reason": asdict(placed.reason), "extra": {}, "story": placed.story, "dropped": placed.dropped}
        for sequence, placed in enumerate(sorted(placements, key=lambda placed: -placed.score))
    )
    scope.store.amend(CANDIDATES, rows)
