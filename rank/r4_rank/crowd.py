"""What all readers did with each article."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from r4_common.clock import DAY, HOUR
from r4_common.records import Activity
from r4_rank.timeline import NEVER, Ints, Timeline

LONGEST_WINDOW = 7 * DAY
_WINDOWS = {"10m": 600, "30m": 1800, "1h": HOUR, "3h": 3 * HOUR, "8h": 8 * HOUR, "day": DAY, "week": LONGEST_WINDOW}
_UNKNOWN = -1
_WHOLE_CHANCE = 1000


class Crowd:
    def __init__(self, activity: Iterable[Activity]) -> None:
        self._key_of: dict[str, int] = {}
        reader_codes: dict[str, int] = {}
        opens, clicks, showings = [], [], []
        for item in activity:
            key = self._key_of.setdefault(item.url, len(self._key_of))
            reader = reader_codes.setdefault(item.reader, len(reader_codes))
            showings += [(key, moment, reader) for moment in item.shown_at]
            if item.opened_at and not item.less_at:
                opens.append((key, item.opened_at))
                # Reading that came from elsewhere says nothing of how often a showing leads to a click.
                clicks += opens[-1:] * (min(item.shown_at, default=NEVER) <= item.opened_at)
        self._clicks = Timeline(*np.array(clicks, np.int64).reshape(-1, 2).T)
        keys, times = np.array(opens, np.int64).reshape(-1, 2).T
        self._opens, self._all_opens = Timeline(keys, times), Timeline(0, times)
        keys, times, readers = np.array(showings, np.int64).reshape(-1, 3).T
        self._showings, self._all_showings = Timeline(keys, times), Timeline(0, times)
        # One of five on a page has a better chance of a click than one of fifty.
        _, visits, sizes = np.unique(readers * (NEVER + 1) + times, return_inverse=True, return_counts=True)
        self._chances = Timeline(keys, times, _WHOLE_CHANCE // sizes[visits])

    def popularity(self, urls: Sequence[str], moments: Ints) -> dict[str, ArrayLike]:
        """Features. None looks back further than `LONGEST_WINDOW`."""
        keys = np.array([self._key_of.get(url, _UNKNOWN) for url in urls], np.int64)
        distinct_moments, moment_of = np.unique(moments, return_inverse=True)
        columns: dict[str, ArrayLike] = {}
        for name, timeline in (("open", self._opens), ("showing", self._showings)):
            columns[f"crowd_since_{name}"] = np.fmin(timeline.seconds_since(keys, moments), LONGEST_WINDOW)
        # A row for each window.
        windows = np.array(list(_WINDOWS.values()))[:, None]
        opens, clicks, showings, whole_chances = (
            timeline.count(keys, moments, windows)
            for timeline in (self._opens, self._clicks, self._showings, self._chances)
        )
        all_opens, all_showings = (
            timeline.count(0, distinct_moments, windows)[:, moment_of]
            for timeline in (self._all_opens, self._all_showings)
        )
        chances = whole_chances / _WHOLE_CHANCE
        by_window = {
            "open_share": opens / (all_opens + 1),
            "showing_share": showings / (all_showings + 1),
            "lift": (clicks + 1) / (chances + 1),
            "chance": np.where(showings, chances / np.maximum(showings, 1), np.nan),
        }
        for row, window in enumerate(_WINDOWS):
            columns |= {f"crowd_{name}_{window}": values[row] for name, values in by_window.items()}
            if window in ("1h", "day"):
                columns[f"crowd_opens_{window}"] = opens[row]
            if window in ("3h", "day"):
                columns[f"crowd_clicks_{window}"] = clicks[row]
        return columns
