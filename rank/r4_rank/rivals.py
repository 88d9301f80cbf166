"""Draws the articles that a reader could have read instead, since a list is chosen from all of them."""

import zlib

import numpy as np
from numpy.typing import NDArray

from r4_rank.history import History
from r4_rank.timeline import Ints
from r4_rank.visits import Choice

_MOST_RECENT = 5000
_RIVALS_OF_A_READ = 19
_LEAST_RIVALS = 4
# Among this many of the newest, all are about as likely to be drawn.
_NEWEST = 10


def supposed_visit(history: History, row: int, moment: int, rivals: int = _RIVALS_OF_A_READ) -> Choice | None:
    """Sets an article that was read against unread ones. None where too few are known."""
    catalog = history.catalog
    pool = _unread(history, moment, but=row)
    if row not in pool or len(pool) <= _LEAST_RIVALS:
        return None
    chances = _chances(len(pool), rivals)
    is_drawn = _draw(chances, catalog.articles[row].url) & (pool != row)
    places = np.concatenate([np.flatnonzero(pool == row), np.flatnonzero(is_drawn)])
    urls = [catalog.articles[each].url for each in pool[places].tolist()]
    # A rival stands for all those that were not drawn. Without this the newest would seem to be shunned.
    offsets = (-np.log(chances[places])).tolist()
    return Choice(moment, urls, [True] + [False] * (len(urls) - 1), offsets, is_supposed=True)


def _unread(history: History, moment: int, but: int) -> Ints:
    """Newest first."""
    rows = history.catalog.born_between(0, moment - 1)[: -_MOST_RECENT - 1 : -1]
    is_unread = (history.closed_at[rows] > moment) | (rows == but)
    return np.asarray(rows[history.catalog.has_vector[rows] & is_unread])


def _chances(size: int, count: int) -> NDArray[np.float64]:
    """The newest are the real rivals, so they are drawn most often."""
    shares = 1 / (np.arange(size) + _NEWEST)
    return np.asarray(np.minimum(count * shares / shares.sum(), 1))


def _draw(chances: NDArray[np.float64], seed: str) -> NDArray[np.bool_]:
    """Systematic sampling, so that every run draws the same."""
    start = zlib.crc32(seed.encode(errors="replace")) / 2**32
    return np.asarray(np.diff(np.floor(start + np.cumsum(chances)), prepend=0) > 0)
