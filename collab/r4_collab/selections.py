"""Filters as masks over a catalog. A changed item changes its own place in each, and nothing else."""

from collections.abc import Sequence

import numpy as np

from r4_collab.arrays import Floats, Growing, Ints, Mask
from r4_collab.catalog import Catalog
from r4_collab.filters import Filters, last_second
from r4_collab.metadata import Metadata

_MOST_MASKS = 128
"""Besides those of the rules."""


class Selections:
    def __init__(self, catalog: Catalog, filters: Filters) -> None:
        self._catalog, self.filters = catalog, filters
        self._masks: dict[str, Growing] = {}
        self.of_rules = 0
        """How many conditions every request needs."""
        self._deadlines: dict[str, Growing] = {}

    def matching(self, conditions: Sequence[str], items: Sequence[str]) -> Mask:
        """What passes the conditions and, if items are named, is one of them."""
        passing = self.passing(conditions)
        return passing & self._catalog.mask(items) if items else passing

    def passing(self, conditions: Sequence[str]) -> Mask:
        passing = np.ones(self._catalog.size, bool)
        for condition in conditions:
            # Taken out and put back, so that the one least lately used comes first.
            mask = self._masks.pop(condition, None) or Growing(self._catalog.mask(self.filters.passing(condition)))
            self._masks[condition] = mask
            mask.grow_to(self._catalog.size)
            passing &= mask.values
        while len(self._masks) > _MOST_MASKS + self.of_rules:
            del self._masks[next(iter(self._masks))]
        return passing

    def deadlines(self, field: str) -> Floats:
        """The last second of each item's date in that field; infinite without one."""
        if field not in self._deadlines:
            self._deadlines[field] = Growing(np.full(self._catalog.size, np.inf), np.inf)
            self._date(field, self.filters)
        self._deadlines[field].grow_to(self._catalog.size)
        return self._deadlines[field].values

    def change(self, items: Ints, after: Metadata) -> None:
        """`after` describes those of the changed items that were not deleted."""
        changed = Filters(after)
        for condition, mask in self._masks.items():
            mask.grow_to(self._catalog.size)
            mask.values[items] = False
            mask.values[self._catalog.find(changed.passing(condition))] = True
        for field in self._deadlines:
            self.deadlines(field)[items] = np.inf
            self._date(field, changed)

    def _date(self, name: str, filters: Filters) -> None:
        field = filters.field(name)
        for text, first in field.dates.items():
            if first:
                self._deadlines[name].values[self._catalog.find(field.items[text])] = last_second(text, first)
