"""Events, as rows and as Arrow tables."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from r4_collab.model import Event

Table: TypeAlias = pa.Table

SCHEMA = pa.schema(
    [
        ("user", pa.string()),
        ("action", pa.string()),
        ("item", pa.string()),
        ("timestamp", pa.int64()),
        ("score", pa.float64()),
    ]
)

DETAILS = pa.schema([("id", pa.int64()), ("request_id", pa.string()), ("rank", pa.int32())])
"""What only some events have: a digest of the sender's id, the list that the item stood in, and its place there."""
ARRIVAL = pa.schema([("arrived", pa.int64()), ("skew", pa.int64())])
"""What posted events have: the server's time, and how far their batch's newest event was ahead of it."""


def to_table(events: Iterable[Event]) -> Table:
    columns = list(zip(*events, strict=True))
    return pa.table(columns, schema=SCHEMA) if columns else SCHEMA.empty_table()


def with_details(
    events: Table, ids: Sequence[str | None], request_ids: Sequence[str | None], ranks: Sequence[int | None]
) -> Table:
    digests = [None if given is None else _digest(given) for given in ids]
    for field, values in zip(DETAILS, (digests, request_ids, ranks), strict=True):
        if any(value is not None for value in values):
            events = events.append_column(field, pa.array(values, field.type))
    return events


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def having_action(events: Table, actions: Sequence[str], having: bool = True) -> Table:
    """By a mask, since a filter by an expression takes a millisecond to start."""
    found = pc.is_in(events["action"], pa.array(actions, pa.string()))
    return events.filter(found if having else pc.invert(found))


def from_table(table: Table) -> list[Event]:
    return list(map(Event, *(table[name].to_pylist() for name in Event._fields)))
