"""The features of an article for a reader, as of a moment. Serving, training and replay all call `features`."""

import numpy as np
from numpy.typing import ArrayLike

from r4_common.clock import DAY, HOUR
from r4_common.vectors import Floats
from r4_rank.catalog import NO_TAG
from r4_rank.crowd import Crowd
from r4_rank.history import History
from r4_rank.parameters import Parameters
from r4_rank.similarity import SIMILARITIES, Viewpoint
from r4_rank.timeline import Ints

Features = dict[str, Floats]
"""Columns by name. NaN means that the thing never happened."""

_MONTH = 30 * DAY
_CROWD_WINDOWS = {"10m": 600, "30m": HOUR // 2, "1h": HOUR, "3h": 3 * HOUR, "8h": 8 * HOUR, "day": DAY, "week": 7 * DAY}


def features(history: History, crowd: Crowd | None, rows: Ints, moments: Ints, parameters: Parameters) -> Features:
    """Row i describes article `rows[i]` from the events strictly before `moments[i]`."""
    columns = _habits(history, rows, moments)
    similarities = np.zeros((len(rows), len(SIMILARITIES)), np.float32)
    starts = np.flatnonzero(np.diff(moments, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
        similarities[start:end] = Viewpoint(history, rows[start:end], int(moments[start]), parameters).similarities()
    columns |= zip(SIMILARITIES, similarities.T, strict=True)
    if crowd:
        columns |= _popularity(crowd, crowd.keys(history.catalog, rows), moments)
    return {name: np.asarray(column, np.float32) for name, column in columns.items()}


def _habits(history: History, rows: Ints, moments: Ints) -> dict[str, ArrayLike]:
    catalog, reads, showings = history.catalog, history.reads, history.showings
    feeds, tags = catalog.feeds[rows], catalog.tags[rows]
    read_count = reads.all.count(0, moments, _MONTH)
    tag_reads = reads.by_tag.count(tags, moments[:, None], _MONTH)
    return {
        "age": np.maximum(moments - catalog.born[rows], 0),
        "was_read": reads.by_article.count(rows, moments),
        "skips": showings.by_article.count(rows, moments),
        "skips_hour": showings.by_article.count(rows, moments, HOUR),
        "since_skip": showings.by_article.seconds_since(rows, moments),
        "since_visit": showings.all.seconds_since(0, moments),
        "since_read": reads.all.seconds_since(0, moments),
        "age_at_last": (moments - catalog.born[rows]) - reads.all.seconds_since(0, moments),
        "reads": read_count,
        "feed_reads": reads.by_feed.count(feeds, moments, _MONTH),
        "feed_share": reads.by_feed.count(feeds, moments, _MONTH) / (read_count + 1),
        "feed_share_today": reads.by_feed.count(feeds, moments, DAY) / (reads.all.count(0, moments, DAY) + 1),
        "since_feed_read": reads.by_feed.seconds_since(feeds, moments),
        "feed_supply": (catalog.births_by_feed.count(feeds, moments + 1, _MONTH))
        / (catalog.births.count(0, moments + 1, _MONTH) + 1),
        "feed_offers": history.offers.by_feed.count(feeds, moments, _MONTH),
        "feed_takings": history.takings.by_feed.count(feeds, moments, _MONTH),
        "take_rate": (history.takings.all.count(0, moments, _MONTH) + 1)
        / (history.offers.all.count(0, moments, _MONTH) + 10),
        "feed_refusals": history.refusals.by_feed.count(feeds, moments, _MONTH),
        "tag_share": np.where(tags[:, 0] == NO_TAG, np.nan, tag_reads.max(axis=1) / (read_count + 1)),
        "tag_share_least": np.where(
            tags[:, 0] == NO_TAG, np.nan, np.where(tags == NO_TAG, 1e9, tag_reads).min(axis=1) / (read_count + 1)
        ),
    }


def _popularity(crowd: Crowd, keys: Ints, moments: Ints) -> dict[str, ArrayLike]:
    columns: dict[str, ArrayLike] = {
        "crowd_since_click": crowd.clicks.seconds_since(keys, moments),
        "crowd_since_showing": crowd.showings.seconds_since(keys, moments),
    }
    for name, window in _CROWD_WINDOWS.items():
        clicks, showings = crowd.clicks.count(keys, moments, window), crowd.showings.count(keys, moments, window)
        all_clicks, all_showings = (
            crowd.all_clicks.count(0, moments, window),
            crowd.all_showings.count(0, moments, window),
        )
        columns[f"crowd_clicks_{name}"] = clicks / (all_clicks + 1)
        columns[f"crowd_showings_{name}"] = showings / (all_showings + 1)
        ch = crowd.chances.count(keys, moments, window) / 1000
        columns[f"crowd_lift_{name}"] = (clicks + 1) / (ch + 1)
        columns[f"crowd_room_{name}"] = np.where(showings > 0, ch / np.maximum(showings, 1), np.nan)
        columns[f"crowd_n_{name}"] = showings
        columns[f"crowd_rate_{name}"] = (clicks + 0.5) / (showings + 5)
    return columns
