"""Each time that an article was on a reader's screen: when, in which list and place, and by which method."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from r4_common.records import Feedback
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import SHOWINGS

KEPT = 50
_MAX_NAME_LENGTH = 100
_MAX_POSITION = 1_000_000


def times(scope: Scope, impressions: Iterable[Row]) -> defaultdict[int, list[int]]:
    return defaultdict(list, {number: list(shown) for number, shown in placed(scope, impressions).items()})


def placed(scope: Scope, impressions: Iterable[Row]) -> defaultdict[int, dict[int, int]]:
    """By each impression's `integer_id`, the position at each time, oldest first."""
    where = {"impression": one_of(row["integer_id"] for row in impressions)}
    rows = scope.store.scan(SHOWINGS, where, ["impression", "shown_at", "position"])
    found: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: row["shown_at"]):
        found[row["impression"]][row["shown_at"]] = row["position"]
    return found


def count(impression: Row, shown: Feedback, moment: int) -> Row:
    """Call it within `impressions.editing`, and `save` what it returns once that has stored the impression."""
    impression["showings"] += 1
    place = {"position": min(max(shown.position, 0), _MAX_POSITION)}
    names = {"list": shown.list[:_MAX_NAME_LENGTH], "method": shown.method[:_MAX_NAME_LENGTH]}
    return {"number": impression["showings"], "shown_at": moment} | place | names


def save(scope: Scope, counted: Sequence[tuple[Row, Row]]) -> None:
    """Takes pairs of an impression and a showing of it."""
    store = scope.store
    store.put(SHOWINGS, (scope.own | showing | {"impression": row["integer_id"]} for row, showing in counted))
    for impression in {row["integer_id"] for row, _ in counted if row["showings"] > KEPT}:
        where = {"impression": impression}
        oldest = store.find(SHOWINGS, where, ["number"], ["-shown_at", "-number"], offset=KEPT)
        store.delete(SHOWINGS, where | {"number": one_of(row["number"] for row in oldest)})
