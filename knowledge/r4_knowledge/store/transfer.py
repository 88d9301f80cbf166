"""Tables as JSON lines, which either store can write and read."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path

from r4_common.batches import batches
from r4_knowledge.store.base import Row, Store, Table

_BYTES_PER_WRITE = 8 * 2**20


def dump(store: Store, table: Table, path: Path) -> int:
    count = 0
    with path.open("w", encoding="ascii") as lines:
        for row in store.scan(table, {}):
            print(json.dumps(row, default=lambda content: base64.b64encode(content).decode()), file=lines)
            count += 1
    return count


def load(store: Store, table: Table, path: Path) -> None:
    with path.open(encoding="ascii") as lines:
        for batch in batches(lines, _BYTES_PER_WRITE, len):
            store.put(table, _rows(table, batch))


def _rows(table: Table, lines: list[str]) -> Iterator[Row]:
    binary = [name for name, default in table.columns.items() if isinstance(default, bytes)]
    for row in map(json.loads, lines):
        yield row | {name: base64.b64decode(row[name]) for name in binary if name in row}
