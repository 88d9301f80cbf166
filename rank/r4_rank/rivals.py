"""Draws the articles that a reader could have read instead, since a list is chosen from all of them."""

import zlib
from dataclasses import replace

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


def supposed_visit(history: History, row: int, moment: int) -> Choice | None:
    """Sets an article that was read with no showing against unread ones. None where too few are known."""
    catalog = history.catalog
    pool = _unread(history, moment, but=row)
    if row not in pool or len(pool) <= _LEAST_RIVALS:
        return None
    chances = _chances(len(pool), _RIVALS_OF_A_READ)
    is_drawn = _draw(chances, catalog.articles[row].url) & (pool != row)
    places = np.concatenate([np.flatnonzero(pool == row), np.flatnonzero(is_drawn)])
    urls = [catalog.articles[each].url for each in pool[places].tolist()]
    # A rival stands for all those that were not drawn. Without this the newest would seem to be shunned.
    offsets = (-np.log(chances[places])).tolist()
    return Choice(moment, urls, [True] + [False] * (len(urls) - 1), offsets, drawn=len(urls) - 1)


def with_rivals(history: History, visit: Choice, count: int) -> Choice:
    """Adds about `count` articles that were not shown."""
    pool = _unread(history, visit.at)
    rows = pool[_draw(_chances(len(pool), count), f"{visit.at} {visit.urls[0]}")]
    urls = [url for row in rows.tolist() if (url := history.catalog.articles[row].url) not in visit.urls]
    offsets = visit.offsets and visit.offsets + [min(visit.offsets)] * len(urls)
    return replace(
        visit, urls=visit.urls + urls, chosen=visit.chosen + [False] * len(urls), offsets=offsets, drawn=len(urls)
    )


def _unread(history: History, moment: int, but: int = -1) -> Ints:
    """Newest first."""
    rows = history.catalog.born_between(0, moment - 1)[: -_MOST_RECENT - 1 : -1]
    return rows[history.catalog.has_vector[rows] & ((history.closed_at[rows] > moment) | (rows == but))]


def _chances(size: int, count: int) -> NDArray[np.float64]:
    """The newest are the real rivals, so they are drawn most often."""
    shares = 1 / (np.arange(size) + _NEWEST)
    return np.asarray(np.minimum(count * shares / shares.sum(), 1)) if size else shares


def _draw(chances: NDArray[np.float64], seed: str) -> NDArray[np.bool_]:
    """Systematic sampling, so that every run draws the same."""
    start = zlib.crc32(seed.encode(errors="replace")) / 2**32
    return np.asarray(np.diff(np.floor(start + np.cumsum(chances)), prepend=0) > 0)
