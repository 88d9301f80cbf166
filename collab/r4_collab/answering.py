"""What a model is asked: a user's history, and what they should not be offered again."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from r4_collab.model import DISLIKES, IMPRESSIONS, Event, Query


def make_query(
    user: str | None,
    events: Sequence[Event],
    primary: str | None,
    exclude: Iterable[str] = (),
    among: frozenset[str] | None = None,
) -> Query:
    """Drops the items that the user turned down or took the primary action on; any action, if that is None."""
    events = [event for event in events if event.action not in IMPRESSIONS]
    had = (event.item for event in events if primary in (None, event.action) or event.action in DISLIKES)
    return Query(user, sorted(events, key=attrgetter("timestamp")), frozenset(exclude).union(had), among)
