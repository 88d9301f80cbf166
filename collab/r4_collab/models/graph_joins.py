"""From weighted actions to each item's neighbours in the affinity graph."""

from r4_collab.engine import Engine
from r4_collab.links import keep_strongest, pairs_between
from r4_collab.options import BuildOptions

NEIGHBOURS = 20
STEPS = 3
_WEAKEST_LINK = 0.12
_PRIOR = 25
# Scores are summed as whole numbers, so that the order of a sum cannot change it.
UNIT = 10**9
# The engines' own hash functions differ.
_SHUFFLED = "(CAST(u AS BIGINT) + i) * 1103515245 % 2147483647"


def derive_affinities(engine: Engine) -> None:
    """From `events` and `weights(act, weight)` to `affinities(u, i, score, seq)`."""
    engine.derive(
        "affinities",
        f"""SELECT u, i, max(seq) AS seq,
            CAST(round((2 / (1 + exp(-sum(weight) / 6)) - 1) * {UNIT}) AS BIGINT) AS score
        FROM events JOIN weights ON events.act = weights.act WHERE weight > 0 GROUP BY u, i""",
    )


def derive_neighbours(engine: Engine, options: BuildOptions) -> None:
    """From `affinities` and `nodes(i, activity, importance, is_fork)` to `links`."""
    _derive_direct(engine, options)
    paths = "direct"
    # Strength is the negative of distance here, so that the strongest are the nearest.
    for step in range(2, STEPS + 1):
        longer = f"""
            SELECT source, target, max(strength) AS strength FROM (
                SELECT source, target, strength FROM {paths}
                UNION ALL
                SELECT p.source, d.target, p.strength + d.strength FROM {paths} AS p
                JOIN direct AS d ON p.target = d.source WHERE p.source <> d.target
            ) AS routes WHERE source % {{slices}} = {{slice}} GROUP BY source, target"""
        rows = f"SELECT count(*) * {NEIGHBOURS} FROM {paths}"
        engine.derive(paths := f"paths_{step}", keep_strongest(longer, NEIGHBOURS), rows)
    ordered = f"""
        SELECT source, target, sqrt(importance) / place AS strength FROM (
            SELECT source, target, min(place) AS place FROM (
                SELECT source, target, place FROM direct UNION ALL SELECT source, target, place FROM {paths}
            ) AS listed GROUP BY source, target
        ) AS placed JOIN nodes ON nodes.i = target WHERE importance > 0"""
    engine.derive("links", keep_strongest(ordered, NEIGHBOURS))


def _derive_direct(engine: Engine, options: BuildOptions) -> None:
    engine.derive(
        "capped",
        f"""SELECT u, i, score FROM (
            SELECT *, row_number() OVER (PARTITION BY u ORDER BY score DESC, seq DESC) AS place FROM affinities
        ) AS ranked WHERE place <= {options.max_items_per_user}""",
    )
    # A heavy item's links are estimated from a sample of its users, and scaled back up.
    engine.derive(
        "sampled",
        f"""SELECT u, i, score, greatest(total, {options.max_users_per_item}) AS total FROM (
            SELECT *, count(*) OVER (PARTITION BY i) AS total,
                row_number() OVER (PARTITION BY i ORDER BY {_SHUFFLED}, u) AS place
            FROM capped
        ) AS ranked WHERE place <= {options.max_users_per_item}""",
    )
    nearest = f"""
        SELECT source, target, -(activity + {_PRIOR}) / link AS strength FROM (
            SELECT x.i AS source, y.i AS target,
                CAST(sum(least(x.score, y.score)) AS DOUBLE) / {UNIT}
                    * max(total) / {options.max_users_per_item} AS link
            FROM sampled AS x JOIN capped AS y ON x.u = y.u
            WHERE x.i % {{slices}} = {{slice}} AND x.i <> y.i GROUP BY x.i, y.i
        ) AS summed JOIN nodes ON nodes.i = target WHERE link > {_WEAKEST_LINK} AND NOT is_fork"""
    engine.derive("direct", keep_strongest(nearest, NEIGHBOURS), pairs_between("sampled", "capped"))
