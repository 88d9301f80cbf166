"""Viewed also viewed: how many distinct users viewed two items within an interval of each other."""

from pathlib import Path

import numpy as np

from r4_collab.arrays import Mask
from r4_collab.catalog import Catalog, History
from r4_collab.formats import JSON
from r4_collab.links import Links, keep_strongest
from r4_collab.model import DISLIKES
from r4_collab.models.base import Scores, ScoringModel, Training

NEIGHBOURS_PER_ITEM = 500
MAX_VIEWS_PER_INTERVAL = 500
MAX_VIEWS_PER_USER = 5000
_VOTES_PER_ITEM = 200


def fit(training: Training, folder: Path) -> str:
    catalog, engine, interval = training.data.catalog, training.engine, training.options.interval
    commonest = next(action for action in catalog.actions if action not in DISLIKES)
    action = training.options.view_action or ("view" if "view" in catalog.actions else commonest)
    # Time is cut into slots, and only neighbouring slots are joined. Of a user's views of one item in one slot, the
    # first and the last are the nearest to any view in another slot, so they decide.
    engine.derive(
        "views",
        f"""SELECT u, i, slot, earliest, latest FROM (
            SELECT *, row_number() OVER (PARTITION BY u ORDER BY seq DESC) AS place FROM (
                SELECT *, row_number() OVER (PARTITION BY u, slot ORDER BY seq DESC) AS place_in_slot FROM (
                    SELECT u, i, slot, min(ts) AS earliest, max(ts) AS latest, max(seq) AS seq FROM (
                        SELECT *, CAST(floor(ts / {interval + 1}) AS BIGINT) AS slot FROM events
                        WHERE act = {catalog.action_number(action)}
                    ) AS slotted GROUP BY u, i, slot
                ) AS grouped
            ) AS in_slot WHERE place_in_slot <= {MAX_VIEWS_PER_INTERVAL}
        ) AS in_user WHERE place <= {MAX_VIEWS_PER_USER}""",
    )
    degrees = f"""
        SELECT x.i AS source, y.i AS target, count(DISTINCT x.u) AS strength
        FROM (
            SELECT u, i, slot + shift AS slot, earliest, latest
            FROM views CROSS JOIN (VALUES (-1), (0), (1)) AS shifts(shift) WHERE i % {{slices}} = {{slice}}
        ) AS x JOIN views AS y ON x.u = y.u AND x.slot = y.slot
        WHERE x.i <> y.i AND greatest(x.earliest - y.latest, y.earliest - x.latest) <= {interval}
        GROUP BY x.i, y.i"""
    pairs = "SELECT 2 * sum(n * n) FROM (SELECT count(*) AS n FROM views GROUP BY u, slot) AS slots"
    engine.derive("links", keep_strongest(degrees, NEIGHBOURS_PER_ITEM), pairs)
    Links.read(engine, "links", catalog.size).save(folder)
    JSON.write(folder / "vav.json", {"action": action})
    return f"{action!r} events within {interval:,} seconds"


class Vav(ScoringModel):
    source = "vav"

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self.links = catalog, Links.load(folder)
        self._action = catalog.action_number(JSON.read(folder / "vav.json")["action"])

    def score(self, history: History, allowed: Mask, memory: float = 16) -> Scores:
        views = history.actions == self._action
        # A basket holds no views, and its items are then the best guess at them.
        items, weights = history.distinct(history.recency(memory), views if views.any() else None)
        latest = np.argsort(-weights, kind="stable")[:100]
        votes = self.links.votes(items[latest], weights[latest], _VOTES_PER_ITEM)
        return Scores(
            votes.totals(self.catalog.size),
            lambda item: f"viewed together with {self.catalog.items[votes.strongest(item)[1]]}",
        )

    def likeness(self, item: int) -> Scores:
        degrees = self.links.dense(item, self.catalog.size)
        return Scores(degrees, lambda other: f"viewed together with {self.catalog.items[item]} by {degrees[other]:.0f}")
