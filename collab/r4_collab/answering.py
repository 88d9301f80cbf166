"""The rules around every model's answer: what is dropped, and what fills a short list."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from r4_collab.arrays import Mask, best
from r4_collab.model import DISLIKES, Event, Query, Recommendation
from r4_collab.models.popular import Popular

FALLBACK = "fallback:popular"


def make_query(
    user: str | None,
    events: Sequence[Event],
    primary: str | None,
    exclude: Iterable[str] = (),
    among: frozenset[str] | None = None,
) -> Query:
    """Drops the items that the user turned down or took the primary action on; any action, if that is None."""
    had = (event.item for event in events if primary in (None, event.action) or event.action in DISLIKES)
    return Query(user, sorted(events, key=attrgetter("timestamp")), frozenset(exclude).union(had), among)


def fill(found: list[Recommendation], n: int, popular: Popular, allowed: Mask, cause: str) -> list[Recommendation]:
    """Adds popular items, with score 0 so that the list stays in order, until there are `n`."""
    allowed[popular.catalog.find(result.item for result in found)] = False
    items = best(popular.scores.values * allowed, n - len(found)).tolist()
    return found + [Recommendation(popular.catalog.items[item], 0.0, FALLBACK, f"popular; {cause}") for item in items]
