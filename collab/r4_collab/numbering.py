"""Gives users, items and actions their numbers."""

from collections.abc import Iterable

import duckdb
import numpy as np

from r4_collab.catalog import Catalog
from r4_collab.dataset import Dataset
from r4_common.errors import R4Error

_NUMBERS = """
CREATE TABLE {column}s AS SELECT "{column}" AS id, (row_number() OVER (ORDER BY {order}) - 1)::INT AS n
FROM log GROUP BY "{column}"
"""
_NUMBERED = """
SELECT users.n, actions.n, items.n, timestamp, coalesce(try_cast(score AS FLOAT), 'nan'::FLOAT)
FROM log JOIN users ON "user" = users.id JOIN actions ON action = actions.id JOIN items ON item = items.id
ORDER BY users.n, timestamp, position
"""


def number_events(database: duckdb.DuckDBPyConnection, primary: str | None) -> Dataset:
    """Reads the view `log`. Users and items are numbered by id, and actions from the commonest down."""
    ids = {}
    for column, order in (("user", '"user"'), ("item", "item"), ("action", "count(*) DESC, action")):
        database.execute(_NUMBERS.format(column=column, order=order))
        ids[column] = database.sql(f"SELECT id FROM {column}s ORDER BY n").to_arrow_table()["id"]
    users, actions, items, times, scores = map(np.asarray, database.sql(_NUMBERED).fetchnumpy().values())
    names, offerable = ids["action"].to_pylist(), np.full(len(ids["item"]), primary is None)
    if primary in names:
        # An action that shares no id with the primary one is about another kind of thing.
        offerable[items[actions == names.index(primary)]] = True
        offerable[items[np.isin(actions, np.unique(actions[offerable[items]]))]] = True
    catalog = Catalog(ids["item"].to_pylist(), names, primary, offerable)
    return Dataset(catalog, ids["user"].combine_chunks(), users, actions, items, times, scores)


def require_actions(catalog: Catalog, actions: Iterable[str | None]) -> None:
    for action in actions:
        if action is not None and action not in catalog.actions:
            raise R4Error(f"The log has no action {action!r}. Choose from {', '.join(catalog.actions[:20])}.")
