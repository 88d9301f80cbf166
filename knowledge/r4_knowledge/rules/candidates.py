"""The articles that survived a reader's prerank, and rank's verdicts on them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from r4_common import clock, keys
from r4_common.batches import batches
from r4_common.records import Placement
from r4_knowledge.rules import articles, config, freshness, inbox, readers
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, one_of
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
        if any("score" in row and row.get("ranked") for row in row_of.values()):
            freshness.disown(scope)
        scope.store.put(CANDIDATES, row_of.values())


def remove(scope: Scope, entries: Iterable[str]) -> None:
    """Spares what was read, starred or turned down."""
    with scope.store.transaction():
        dropped = set(entries)
        dropped -= scope.store.values(IMPRESSIONS, "entry", scope.own | {"entry": one_of(dropped), "closed": True})
        scope.store.delete(CANDIDATES, scope.own | {"entry": one_of(dropped)})
        articles.remove_unused(scope, dropped)


def admitted_since_recall(scope: Scope) -> set[str]:
    """Recall's result is older than the act that brought these in, so prerank cannot judge them yet."""
    key = keys.last_time("recall")
    whole = config.read(scope, scope.source, [key]).get(key, "").partition(".")[0]
    since = Is(">=", max(int(whole) if whole.isdecimal() else 0, 1))
    return scope.store.values(CANDIDATES, "entry", scope.own | {"closed": False, "admitted_at": since})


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


def place(scope: Scope, placements: Sequence[Placement], acts: int | None) -> None:
    """`acts` is the count at which R4's rank began. Any other program gives none."""
    with scope.store.transaction():
        scope.store.amend(CANDIDATES, placed_rows(scope, placements))
        if acts is None:
            freshness.disown(scope)
        else:
            freshness.note_ranking(scope, acts)


def placed_rows(scope: Scope, placements: Sequence[Placement]) -> list[Row]:
    """Best first."""
    ranked = scope.own | {"ranked": True, "ranked_at": clock.now()}
    return [
        ranked
        | {"entry": placed.candidate_id, "score": placed.score, "sequence": sequence, "method": placed.method}
        | {"reason": vars(placed.reason), "extra": {}, "story": placed.story, "dropped": placed.dropped}
        for sequence, placed in enumerate(sorted(placements, key=lambda placed: -placed.score))
    ]
