"""Which list an event followed from.

An event is credited to one list at most: the one that it names, if that held its item, or else the latest that held its
item for its user before it. So a site that sends request ids and one that cannot both get a figure.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from duckdb import DuckDBPyConnection

from r4_collab.database import spilling_database
from r4_collab.events import ARRIVAL, DETAILS, SCHEMA
from r4_collab.experiments import Counting
from r4_collab.journal import Journal
from r4_collab.log import EventLog
from r4_collab.model import DISLIKES, IMPRESSIONS
from r4_collab.served import ServedLog
from r4_collab.storage import WORK
from r4_common import clock
from r4_common.settings import Settings

CLICK_WINDOW = 30 * 60
CONVERSION_WINDOW = clock.DAY
_TRUSTED_SKEW = 60
_TURNS = 2**48
"""In a second. It multiplies, as a moved time may be negative, which DuckDB refuses to shift."""

_ACTS = """
CREATE TABLE acts AS
SELECT position AS event, "user", item, request_id, rank, timestamp, arrived, skew,
    list_contains($impressions, action) AS is_impression, list_contains($converts, action) AS converts
FROM events WHERE NOT list_contains($dislikes, action)
"""

# A batch whose newest event is far from the server's time was sent late, or by a wrong clock. Nothing tells which, so
# its events have two readings: their own times, and failing that, those times moved so that the newest is its arrival.
_READINGS = f"""
CREATE VIEW readings AS
SELECT *, 1 AS choice, least(timestamp, arrived) AS moment FROM acts
UNION ALL SELECT *, 2, timestamp - skew FROM acts WHERE abs(skew) > {_TRUSTED_SKEW}
"""

# Within one second, the positions in the event log tell what came first.
_CREDITS = f"""
CREATE TABLE credits AS
WITH shown AS (
    SELECT * FROM (
        SELECT position AS list, "user", timestamp, cursor, timestamp::HUGEINT * {_TURNS} + cursor AS turn,
            unnest(items) AS item, unnest(range(first, first + len(items))) AS place
        FROM lists SEMI JOIN acts USING ("user") WHERE NOT $named_only
    ) SEMI JOIN acts USING ("user", item)
    QUALIFY list = max(list) OVER (PARTITION BY "user", item, turn)
), timed AS (
    SELECT *, moment::HUGEINT * {_TURNS} + event AS turn FROM readings WHERE moment <= $end
), candidates AS (
    SELECT event, 0 AS choice, lists.position AS list, first - 1 + list_position(items, item) AS place, 0 AS delay,
        rank, is_impression, converts
    FROM acts JOIN lists USING (request_id) WHERE list_contains(items, item)
    UNION ALL
    SELECT event, choice, list, place, moment - shown.timestamp, rank, is_impression, converts
    FROM timed ASOF JOIN shown ON timed."user" = shown."user" AND timed.item = shown.item AND timed.turn >= shown.turn
    WHERE event >= cursor AND moment - shown.timestamp <= if(converts, {CONVERSION_WINDOW}, {CLICK_WINDOW})
)
SELECT list, place, rank, choice = 0 AS is_named, is_impression, converts,
    NOT is_impression AND delay <= {CLICK_WINDOW} AS is_click
FROM candidates QUALIFY row_number() OVER (PARTITION BY event ORDER BY choice, list) = 1
"""

# A list without a user can be clicked only by name. Where no such list of its kind ever is, it would only dilute.
_RESULTS = """
CREATE VIEW results AS
WITH credited AS (
    SELECT list, count(DISTINCT place) FILTER (is_click) AS clicks, count(*) FILTER (converts) AS conversions,
        count(DISTINCT place) FILTER (is_click AND is_named) AS named_clicks
    FROM credits GROUP BY list
), nameable AS (
    SELECT DISTINCT kind FROM lists SEMI JOIN credits ON position = list WHERE "user" IS NULL
)
SELECT lists.* EXCLUDE (items), len(items) AS length, coalesce(clicks, 0) AS clicks,
    coalesce(named_clicks, 0) AS named_clicks, coalesce(conversions, 0) AS conversions,
    len(items) > 0 AND ("user" IS NOT NULL OR kind IN (FROM nameable)) AS is_measured
FROM lists LEFT JOIN credited ON position = list
"""


@contextmanager
def attributed(settings: Settings, start: int, end: int, counting: Counting) -> Iterator[DuckDBPyConnection]:
    """A database of the lists and events from `start` to `end`, both included. It reads no others.

    `results` has a row for each list, `credits` for each credited event, and `readings` for each time of an event.
    """
    WORK.path(settings).mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(prefix="report-", dir=WORK.path(settings), ignore_cleanup_errors=True) as folder,
        spilling_database(settings, Path(folder)) as database,
    ):
        # A server goes on answering meanwhile.
        database.execute("SET threads = 1")
        served, events = ServedLog(settings), pa.unify_schemas([SCHEMA, DETAILS, ARRIVAL])
        _load(database, "lists", served, served.schema(), ["timestamp"], start, end)
        _load(database, "events", EventLog(settings), events, ["timestamp", "arrived"], start, end)
        actions = {"impressions": IMPRESSIONS, "dislikes": DISLIKES, "converts": counting.converting(settings)}
        database.execute(_ACTS, {name: list(listed) for name, listed in actions.items()})
        database.execute(_READINGS)
        database.execute(_CREDITS, {"named_only": counting.named_only, "end": end})
        database.execute(_RESULTS)
        yield database


def _load(
    database: DuckDBPyConnection, name: str, journal: Journal, schema: pa.Schema, times: list[str], start: int, end: int
) -> None:
    database.from_arrow(schema.append(pa.field("position", pa.int64())).empty_table()).create(name)
    for rows in journal.between(times, start, end):
        database.register("part", rows)
        database.execute(f"INSERT INTO {name} BY NAME FROM part")
