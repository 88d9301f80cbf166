"""How many lists were served, and what came of them: over time, by model and by position."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from r4_collab.experiments import Counting
from r4_collab.model import IMPRESSIONS
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_PERIODS = 10_000
MOST_POSITIONS = 100

_COUNTS = """
count(*), count(*) FILTER (is_measured), count(*) FILTER (clicks > 0), count(*) FILTER (conversions > 0),
coalesce(sum(clicks), 0), coalesce(sum(named_clicks), 0), coalesce(sum(conversions), 0), count(DISTINCT "user")
"""
_EVENTS = """
SELECT (coalesce(arrived, timestamp) - $start) // $step, count(*) FILTER (NOT list_contains($impressions, action)),
    count(*) FILTER (list_contains($impressions, action))
FROM events WHERE coalesce(arrived, timestamp) BETWEEN $start AND $end GROUP BY ALL
"""
_POSITIONS = f"""
WITH listed AS (
    SELECT place, sum(lists) AS listed FROM (
        SELECT unnest(range(first, least(first + length, {MOST_POSITIONS} + 1))) AS place, lists
        FROM (SELECT first, length, count(*) AS lists FROM results WHERE is_measured GROUP BY ALL)
    ) GROUP BY place
), touched AS (
    SELECT place, bool_or(is_click) AS clicked, bool_or(is_impression) AS seen,
        coalesce(min(rank) FILTER (is_impression), place) AS seen_at
    FROM credits GROUP BY list, place
), clicked AS (
    SELECT place, count(*) AS clicks FROM touched WHERE clicked GROUP BY place
), seen AS (
    SELECT seen_at AS place, count(*) AS seen, count(*) FILTER (clicked) AS seen_clicks
    FROM touched WHERE seen GROUP BY seen_at
)
SELECT place, coalesce(listed, 0), coalesce(clicks, 0), coalesce(seen, 0), coalesce(seen_clicks, 0)
FROM listed FULL JOIN clicked USING (place) FULL JOIN seen USING (place) WHERE place <= {MOST_POSITIONS} ORDER BY place
"""


@dataclass
class Counts:
    """Clicks and conversions count with their list, whenever they came. A rate of nothing is None."""

    lists: int = 0
    measured_lists: int = 0
    """Those that a click could be traced to. The rates are shares of these."""
    clicked_lists: int = 0
    converted_lists: int = 0
    clicks: int = 0
    """An item of a list counts once."""
    named_clicks: int = 0
    """Those that gave their list's request id."""
    conversions: int = 0
    users: int = 0
    click_through: float | None = field(init=False)
    conversion: float | None = field(init=False)

    def __post_init__(self) -> None:
        self.click_through = _share(self.clicked_lists, self.measured_lists)
        self.conversion = _share(self.converted_lists, self.measured_lists)


@dataclass(kw_only=True)
class Period(Counts):
    start: int
    events: int
    """All that arrived, from lists or not, without impressions. Imported ones count at their own times."""
    impressions: int


@dataclass(kw_only=True)
class ByModel(Counts):
    kind: str
    model: str


@dataclass
class ByPosition:
    position: int
    listed: int
    """How many measured lists had an item there."""
    clicks: int
    impressions: int
    """How many items the site said it showed there."""
    clicked_impressions: int
    click_through: float | None = field(init=False)
    seen_click_through: float | None = field(init=False)

    def __post_init__(self) -> None:
        self.click_through = _share(self.clicks, self.listed)
        self.seen_click_through = _share(self.clicked_impressions, self.impressions)


@dataclass(frozen=True)
class Traffic:
    total: Period
    periods: list[Period]
    """Oldest first, empty ones too. They start at multiples of the step, so days are UTC's. The last is under way."""
    models: list[ByModel]
    positions: list[ByPosition]
    converts: Sequence[str]


def summary(settings: Settings, days: int = 7, step: int = clock.DAY, counting: Counting | None = None) -> Traffic:
    """All of it in one pass over the last `days`, in periods of `step` seconds."""
    from r4_collab.attribution import attributed

    if min(days, step) < 1 or step > days * clock.DAY or days * clock.DAY > MOST_PERIODS * step:
        raise R4Error(f"Ask for a day or more, and for a step that cuts that time into 1 to {MOST_PERIODS:,} periods.")
    end, counting = clock.now(), counting or Counting()
    start = max((end - days * clock.DAY) // step + 1, 0) * step
    with attributed(settings, start, end, counting) as database:
        periods = _periods(database, start, end, step)
        (total,) = _periods(database, start, end, end - start + 1)
        models = database.execute(f"SELECT kind, model, {_COUNTS} FROM results GROUP BY ALL ORDER BY 3 DESC, 1, 2")
        by_model = [ByModel(*counts, kind=kind, model=model) for kind, model, *counts in models.fetchall()]
        by_position = [ByPosition(*row) for row in database.execute(_POSITIONS).fetchall()]
    return Traffic(total, periods, by_model, by_position, counting.converting(settings))


def _periods(database: DuckDBPyConnection, start: int, end: int, step: int) -> list[Period]:
    span = {"start": start, "step": step}
    found = database.execute(f"SELECT (timestamp - $start) // $step, {_COUNTS} FROM results GROUP BY ALL", span)
    lists = {number: counts for number, *counts in found.fetchall()}
    found = database.execute(_EVENTS, span | {"end": end, "impressions": list(IMPRESSIONS)})
    events = {number: counts for number, *counts in found.fetchall()}
    periods = []
    for number, first in enumerate(range(start, end + 1, step)):
        acts, impressions = events.get(number, (0, 0))
        periods.append(Period(*lists.get(number, ()), start=first, events=acts, impressions=impressions))
    return periods


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
