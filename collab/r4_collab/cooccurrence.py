"""Links between items that the same users acted on: B'B for one action, B'A for two."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from r4_collab.engine import Engine
from r4_collab.links import keep_strongest, pairs_between

Similarity: TypeAlias = Literal["loglikelihood", "cooccurrence", "cosine", "tanimoto_coefficient"]

# `k` users acted on both items, `a` on the source and `b` on the target, of `n` in all.
_CELLS = (
    ("k", "a * b"),
    ("(a - k)", "a * (n - b)"),
    ("(b - k)", "(n - a) * b"),
    ("(n - a - b + k)", "(n - a) * (n - b)"),
)
# The entropy form of the ratio, rearranged so that no two large numbers are subtracted.
LLR = "2 * ({})".format(
    " + ".join(
        f"CASE WHEN {cell} > 0 THEN {cell} * ln({cell} * n / ({margins})) ELSE 0 END" for cell, margins in _CELLS
    )
)
_STRENGTHS: dict[Similarity, str] = {
    "loglikelihood": LLR,
    "cooccurrence": "k",
    "cosine": "k / sqrt(a * b)",
    "tanimoto_coefficient": "k / (a + b - k)",
}


@dataclass(frozen=True)
class Linking:
    users: int
    max_users_per_item: int
    links_per_item: int = 100
    similarity: Similarity = "loglikelihood"


def derive_acts(engine: Engine, name: str, action: int | None, max_items_per_user: int) -> None:
    """A table of who took an action (None: any) on what, from `events`. A heavy user keeps the latest items."""
    engine.derive(
        name,
        f"""SELECT u, i, ts FROM (
            SELECT u, i, ts, row_number() OVER (PARTITION BY u ORDER BY seq DESC) AS place FROM (
                SELECT u, i, max(ts) AS ts, max(seq) AS seq FROM events
                WHERE {"true" if action is None else f"act = {action}"} GROUP BY u, i
            ) AS pairs
        ) AS ranked WHERE place <= {max_items_per_user}""",
    )


def derive_links(engine: Engine, name: str, sources: str, targets: str, linking: Linking) -> None:
    """Links the items of one table of acts to those of another. Within one table, no item links to itself."""
    # Only the source is capped, to its latest users. They are a group like any other, so the 2x2 table stays true.
    engine.derive(
        "sampled",
        f"""SELECT u, i FROM (
            SELECT u, i, row_number() OVER (PARTITION BY i ORDER BY ts DESC, u) AS place FROM {sources}
        ) AS ranked WHERE place <= {linking.max_users_per_item}""",
    )
    for totals, acts in (("source_totals", "sampled"), ("target_totals", targets)):
        engine.derive(totals, f"SELECT i, CAST(count(*) AS DOUBLE) AS total FROM {acts} GROUP BY i")
    # The ratio is also large for items that avoid each other. Rounding lets both engines see the same ties.
    scored = f"""
        SELECT source, target, round({_STRENGTHS[linking.similarity]}, 5) AS strength FROM (
            SELECT source, target, CAST(together AS DOUBLE) AS k, s.total AS a, t.total AS b,
                CAST({linking.users} AS DOUBLE) AS n
            FROM (
                SELECT x.i AS source, y.i AS target, count(*) AS together
                FROM sampled AS x JOIN {targets} AS y ON x.u = y.u
                WHERE x.i % {{slices}} = {{slice}} {"AND x.i <> y.i" if sources == targets else ""}
                GROUP BY x.i, y.i
            ) AS counted
            JOIN source_totals AS s ON s.i = source JOIN target_totals AS t ON t.i = target
        ) AS cells {"WHERE k * n > a * b" if linking.similarity == "loglikelihood" else ""}"""
    engine.derive(name, keep_strongest(scored, linking.links_per_item), pairs_between("sampled", targets))
