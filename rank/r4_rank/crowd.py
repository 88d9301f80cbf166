"""What all readers did with each article."""

from collections.abc import Iterable

import numpy as np

from r4_common.clock import DAY
from r4_common.records import Activity
from r4_rank.catalog import Catalog
from r4_rank.timeline import Ints, Timeline

LONGEST_WINDOW = 7 * DAY
_UNKNOWN = -1


class Crowd:
    def __init__(self, activity: Iterable[Activity]) -> None:
        self._key_of: dict[str, int] = {}
        reader_codes: dict[str, int] = {}
        clicks, showings = [], []
        for item in activity:
            key = self._key_of.setdefault(item.url, len(self._key_of))
            reader = reader_codes.setdefault(item.reader, len(reader_codes))
            showings += [(key, moment, reader) for moment in item.shown_at]
            if item.opened_at and not item.less_at:
                clicks.append((key, item.opened_at))
        self.clicks, self.all_clicks = _timelines(clicks)
        keys, times, readers = np.array(showings, np.int64).reshape(-1, 3).T
        self.showings, self.all_showings = Timeline(keys, times), Timeline(0, times)
        _, visit, sizes = np.unique(readers * 2**34 + times, return_inverse=True, return_counts=True)
        self.chances = Timeline(keys, times, 1000 // sizes[visit])

    def keys(self, catalog: Catalog, rows: Ints) -> Ints:
        """The timelines' keys for a catalog's rows."""
        return np.array([self._key_of.get(catalog.articles[row].url, _UNKNOWN) for row in rows.tolist()], np.int64)


def _timelines(events: list[tuple[int, int]]) -> tuple[Timeline, Timeline]:
    keys, times = np.array(events, np.int64).reshape(-1, 2).T
    return Timeline(keys, times), Timeline(0, times)
