"""What a reader did with each article, and when."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy

from r4_common import clock, keys
from r4_common.errors import NotFoundError
from r4_common.profile.reading import is_glance
from r4_common.records import Feedback
from r4_knowledge.rules import config, finding, freshness, inbox, origins, readers, showings
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import IMPRESSIONS

# A reloaded page or a repeated request is not a second showing.
_SECONDS_OF_ONE_SHOWING = 60
_BY_HAND = "one"


def closed_entries(scope: Scope) -> set[str]:
    return scope.store.values(IMPRESSIONS, "entry", scope.own | {"closed": True})


@contextmanager
def editing(scope: Scope, origin_of: dict[str, Row]) -> Iterator[dict[str, Row]]:
    """Yields each article's impression, new or stored, and saves what the block changed."""
    with scope.store.transaction():
        readers.register(scope)
        stored = scope.store.by(IMPRESSIONS, "entry", scope.own | {"entry": one_of(origin_of)})
        before = {
            entry: stored.get(entry) or {**IMPRESSIONS.columns, **scope.own, **origin}
            for entry, origin in origin_of.items()
        }
        rows = deepcopy(before)
        yield rows
        changed = [row for entry, row in rows.items() if row != stored.get(entry)]
        new = [row for row in changed if not row["integer_id"]]
        for row, number in zip(new, scope.integer_ids("impressions", len(new)), strict=True):
            row["integer_id"] = number
        for row in changed:
            row |= {"closed": bool(row["opened_at"] or row["starred_at"] or row["less_at"]), "changed_at": clock.now()}
            row["acted_at"] = max(row[name] for name in ("opened_at", "visited_at", "starred_at", "less_at"))
        # Before the impressions, so that a request that is repeated after a failure still finds them changed.
        inbox.follow(scope, {row["entry"]: row for row in changed if _deeds(row) != _deeds(before[row["entry"]])})
        if changed:
            teaches = any(_lesson(row) != _lesson(before[row["entry"]]) for row in changed)
            with config.changing(scope, keys.FEEDBACK), freshness.acting(scope, counts=teaches):
                scope.store.put(IMPRESSIONS, changed)


def record(scope: Scope, feedback: Sequence[Feedback]) -> None:
    with scope.store.transaction():
        entry_of = finding.entries_meant(scope, {item.url for item in feedback})
        entries = [entry_of[item.url] for item in feedback]
        origin_of = origins.of(scope, entries)
        acts = list(zip(entries, feedback, strict=True))
        for entry, item in acts:
            # A page that is still on screen may report an article that has since been dropped.
            if entry not in origin_of and item.action != "show":
                raise NotFoundError(f"{item.url} is not in any of your feeds. Copy an address from `r4 top`.")
        # A mark teaches nothing, so it leaves no impression.
        taught = {entry for entry, item in acts if item.action != "read"}
        with editing(scope, {entry: origin for entry, origin in origin_of.items() if entry in taught}) as rows:
            stored = showings.times(scope, rows.values())
            shown_at, shown = {entry: list(stored[row["integer_id"]]) for entry, row in rows.items()}, []
            for entry, item in acts:
                if entry not in rows:
                    continue
                moment = min(item.at, clock.now()) if item.at > 0 else clock.now()
                _apply(rows[entry], item, moment)
                if item.action == "show" and _is_another_showing(moment, shown_at[entry]):
                    shown_at[entry] = [*shown_at[entry], moment][-showings.KEPT :]
                    shown.append((rows[entry], showings.count(rows[entry], item, moment)))
        showings.save(scope, shown)
        if marks := {entry: item.action for entry, item in acts if item.action in ("read", "unread")}:
            inbox.catch_up(scope)
            inbox.mark(scope, [entry for entry, action in marks.items() if action == "read"], _BY_HAND)
            inbox.mark(scope, [entry for entry, action in marks.items() if action == "unread"], "")


def _deeds(row: Row) -> list[bool]:
    return [bool(row[name]) for name in ("opened_at", "starred_at", "less_at")]


def _lesson(row: Row) -> list[bool]:
    return [*_deeds(row), bool(row["finished_at"]), row["forgotten"], is_glance(row["read_seconds"])]


def _is_another_showing(moment: int, earlier: Sequence[int]) -> bool:
    return all(abs(moment - shown) >= _SECONDS_OF_ONE_SHOWING for shown in earlier)


def _apply(row: Row, feedback: Feedback, moment: int) -> None:
    row["read_seconds"] = max(row["read_seconds"], min(feedback.read_seconds, clock.DAY))
    match feedback.action:
        case "open" | "finish":
            row |= {"opened_at": row["opened_at"] or moment, "visited_at": max(row["visited_at"], moment)}
            if feedback.action == "finish":
                row["finished_at"] = row["finished_at"] or moment
        case "unread":
            row |= {"opened_at": 0, "visited_at": 0, "finished_at": 0, "less_at": 0, "read_seconds": 0.0}
        case "star":
            row |= {"starred_at": row["starred_at"] or moment, "less_at": 0}
        case "less":
            row |= {"less_at": row["less_at"] or moment, "starred_at": 0}
        case "unstar":
            row["starred_at"] = 0
        case "unless":
            row["less_at"] = 0
        case "forget" | "unforget":
            row["forgotten"] = feedback.action == "forget"
