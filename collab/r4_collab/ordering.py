"""Pages of ids in their order, at a cost that does not grow with the number of ids."""

from bisect import bisect_right, insort
from collections.abc import Iterator
from itertools import islice
from typing import Any

_MOST_INSERTED = 100


class Ordering:
    """Follows the keys of a dictionary that only grows."""

    def __init__(self) -> None:
        self._followed: dict[str, Any] = {}
        self._ids: list[str] = []

    def after(self, held: dict[str, Any], after: str) -> Iterator[str]:
        if held is not self._followed:
            self._followed, self._ids = held, []
        new = list(islice(reversed(held), len(held) - len(self._ids)))
        if len(new) > _MOST_INSERTED:
            self._ids = sorted(held)
        else:
            for name in new:
                insort(self._ids, name)
        return map(self._ids.__getitem__, range(bisect_right(self._ids, after), len(self._ids)))
