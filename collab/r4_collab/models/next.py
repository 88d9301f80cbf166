"""Which item came after which: directed links, stronger the sooner one followed the other."""

from pathlib import Path

from r4_collab.arrays import Mask
from r4_collab.catalog import Catalog, History
from r4_collab.links import Links, keep_strongest
from r4_collab.models.base import Scores, ScoringModel, Training

_LINKS_PER_ITEM = 100
_STEPS = {step: step**-0.6 for step in range(1, 9)} | {-step: 0.25 * step**-0.6 for step in range(1, 4)}
"""What an item adds to its link from one that the user touched so many steps earlier. Later ones count a little."""
_UNSEEN_USERS = 12
"""Added to each item's users, so that one chance pair of rare items makes no strong link."""


def fit(training: Training, folder: Path) -> str:
    engine = training.engine
    engine.derive(
        "steps",
        f"""SELECT u, i, step, power(count(*) OVER (PARTITION BY u) + 3, -0.3) AS share FROM (
            SELECT u, i, -row_number() OVER (PARTITION BY u ORDER BY seq DESC) AS step
            FROM (SELECT u, i, min(seq) AS seq FROM events GROUP BY u, i) AS firsts
        ) AS numbered WHERE step >= {-training.options.max_items_per_user}""",
    )
    engine.derive("totals", f"SELECT i, count(*) + {_UNSEEN_USERS} AS users FROM steps GROUP BY i")
    distances = ", ".join(f"({step}, {weight:.6e})" for step, weight in _STEPS.items())
    # Rounding lets both engines see the same ties.
    links = f"""
        SELECT source, target, round(together * power(s.users, -0.5) * power(t.users, -0.2), 7) AS strength FROM (
            SELECT x.i AS source, y.i AS target, sum(x.weight * y.share) AS together FROM (
                SELECT u, i, step + distance AS step, weight
                FROM steps CROSS JOIN (VALUES {distances}) AS distances(distance, weight)
                WHERE i % {{slices}} = {{slice}}
            ) AS x JOIN steps AS y ON x.u = y.u AND x.step = y.step
            GROUP BY x.i, y.i
        ) AS summed JOIN totals AS s ON s.i = source JOIN totals AS t ON t.i = target"""
    engine.derive("links", keep_strongest(links, _LINKS_PER_ITEM), f"SELECT {len(_STEPS)} * count(*) FROM steps")
    Links.read(engine, "links", training.data.catalog.size).save(folder)
    return f"what followed within {max(_STEPS)} steps"


class Next(ScoringModel):
    source = "next"

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self.links = catalog, Links.load(folder)

    def score(self, history: History, allowed: Mask, fading: float = 1.1) -> Scores:
        votes = self.links.plain_votes(*history.distinct((1.0 + history.ages) ** -fading), _LINKS_PER_ITEM)
        return Scores(
            votes.totals(self.catalog.size),
            lambda item: f"often comes after {self.catalog.items[votes.strongest(item)[1]]}",
        )

    def likeness(self, item: int) -> Scores:
        values = self.links.dense(item, self.catalog.size)
        return Scores(values, lambda _: f"often comes after {self.catalog.items[item]}")
