"""Gives users, items and actions their numbers."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from r4_collab.arrays import Mask
from r4_collab.catalog import Catalog
from r4_collab.dataset import COLUMNS, Dataset
from r4_collab.engine import Engine
from r4_collab.parts import in_parts, save_parts
from r4_common.errors import R4Error

_NUMBERED = """
SELECT user_numbers.n AS u, action_numbers.n AS act, item_numbers.n AS i, log.timestamp AS ts,
    CAST(CASE WHEN abs(log.score) < 3e38 THEN log.score END AS FLOAT) AS score
FROM log JOIN user_numbers ON log.user = user_numbers.id JOIN action_numbers ON log.action = action_numbers.id
    JOIN item_numbers ON log.item = item_numbers.id
ORDER BY u, ts, log.position
"""


def number_events(engine: Engine, primary: str | None, folder: Path) -> Dataset:
    """Saves the table `log` in `folder`. Users and items go by id, and actions from the commonest down."""
    ids = {}
    for column, order in (("user", "id"), ("item", "id"), ("action", "count(*) DESC, id")):
        batches = engine.stream(f"SELECT log.{column} AS id FROM log GROUP BY log.{column} ORDER BY {order}")
        ids[column] = found = pa.chunked_array([batch["id"] for batch in batches], pa.string()).combine_chunks()
        engine.put(f"{column}_numbers", [pa.table({"id": found, "n": np.arange(len(found), dtype=np.int32)})])
    columns = save_parts(folder, COLUMNS, (batch.columns for batch in engine.stream(_NUMBERED)))
    names = ids["action"].to_pylist()
    offerable = np.full(len(ids["item"]), primary is None)
    if primary in names:
        offerable = _offerable(columns[1:3], names.index(primary), (len(names), len(offerable)))
    data = Dataset(Catalog(ids["item"].to_pylist(), names, primary, offerable), ids["user"], *columns)
    data.save_names(folder)
    return data


def _offerable(columns: list[np.ndarray], primary: int, sizes: tuple[int, int]) -> Mask:
    """An action that shares no id with the primary one is about another kind of thing."""
    is_alike, offerable = (np.zeros(size, bool) for size in sizes)
    for actions, items in in_parts(columns):
        offerable[items[actions == primary]] = True
    for actions, items in in_parts(columns):
        is_alike[actions[offerable[items]]] = True
    for actions, items in in_parts(columns):
        offerable[items[is_alike[actions]]] = True
    return offerable


def require_actions(catalog: Catalog, actions: Iterable[str | None]) -> None:
    for action in actions:
        if action is not None and action not in catalog.actions:
            raise R4Error(f"The log has no action {action!r}. Choose from {', '.join(catalog.actions[:20])}.")
