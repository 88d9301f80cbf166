"""The described items of a build: they join its catalog, with or without events, unless hidden or deleted."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from r4_collab.arrays import Floats, Ints, Mask
from r4_collab.catalog import Catalog
from r4_collab.descriptions import Descriptions
from r4_collab.formats import JSON
from r4_collab.metadata import is_hidden, published_at
from r4_collab.pulse import Pulse
from r4_common import clock


def save_shelf(items: Descriptions, folder: Path) -> None:
    names = list(items.held)
    dates, is_withdrawn = _read(items, names)
    JSON.write(folder / "shelf.json", vars(items.revision))
    table = pa.table({"id": pa.array(names, pa.string()), "date": dates, "is_withdrawn": is_withdrawn})
    pq.write_table(table, folder / "items.parquet")


class Shelf:
    def __init__(self, catalog: Catalog, pulse: Pulse, folder: Path | None) -> None:
        self._catalog, self._pulse = catalog, pulse
        self.withdrawn: set[int] = set()
        self.numbers: Ints = np.zeros(0, np.int64)
        """Of the items that were described when the build was made, in the order of the content's rows."""
        self._revision = JSON.read(folder / "shelf.json") if folder else {}
        if folder and self._revision:
            saved = pq.ParquetFile(folder / "items.parquet").read()
            self.numbers = self._put(
                saved["id"].to_pylist(), saved["date"].to_numpy(), saved["is_withdrawn"].to_numpy()
            )

    def changed_since_build(self, items: Descriptions) -> list[str]:
        end, erasures = self._revision.get("end", 0), self._revision.get("erasures", 0)
        end = end if erasures == items.revision.erasures and end <= items.revision.end else 0
        return [item for item, held in items.held.items() if held.position >= end]

    def change(self, items: Descriptions, changed: Collection[str]) -> Ints:
        return self._put(list(changed), *_read(items, changed))

    def _put(self, names: list[str], dates: Floats, is_withdrawn: Mask) -> Ints:
        numbers = self._catalog.add(names)
        self._pulse.grow_to(self._catalog.size)
        self._pulse.describe(numbers, dates)
        self._catalog.offerable[numbers] = ~is_withdrawn
        self.withdrawn.difference_update(numbers.tolist())
        self.withdrawn.update(numbers[is_withdrawn].tolist())
        return numbers


def _read(items: Descriptions, names: Collection[str]) -> tuple[Floats, Mask]:
    dates, is_withdrawn, now = np.zeros(len(names)), np.zeros(len(names), bool), clock.now()
    for row, name in enumerate(names):
        facts = items.get(name)
        dates[row] = min(published_at(facts or {}) or items.held[name].since, now) or np.nan
        is_withdrawn[row] = facts is None or is_hidden(facts)
    return dates, is_withdrawn
