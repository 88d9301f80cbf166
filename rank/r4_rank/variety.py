"""From scores to an order in which feeds and topics take turns, with a few places kept for exploration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from r4_common.vectors import Floats
from r4_rank.timeline import Ints

VARIED_PLACES = 200
PAGE = 20
_EXPLORATION_EVERY = 20
_FIRST_EXPLORATION = 9
_QUIET_FEED_EVERY = 10
_FIRST_QUIET_FEED = 7
_FOLLOW_UP_PLACES = range(14, 17)
_BACKLOG_ON_A_PAGE = 2
_BACKLOG_CROWDING = 3
_FEED_CROWDING = 0.4
_TOPIC_REPEAT = 1.5
_SAME_TOPIC_COSINE = 0.35
_MEMORY_PER_PLACE = 0.85


class Order(NamedTuple):
    places: Ints
    """Indices, first to last."""
    values: Floats
    """What each was worth at its place; they never rise."""
    explored: list[int]


class Claims(NamedTuple):
    """What decides an entry's place beside its score."""

    is_owed_a_turn: NDArray[np.bool_]
    """However busy and well liked the others are, every tenth place goes to one of these whose feed has had none."""
    is_backlog: NDArray[np.bool_]
    """Once a page holds two of these from one feed, the others wait."""
    explorers: Ints
    """Indices, in the order in which to try them."""
    follow_ups: Sequence[NDArray[np.bool_]] = ()
    """Groups, of each of which the first page is to hold one."""


def vary(scores: Floats, vectors: Floats, feeds: Ints, claims: Claims, varied: int = VARIED_PLACES) -> Order:
    """`vectors` are mean-centred."""
    feeds = np.unique(feeds, return_inverse=True)[1]
    taken_by_feed, backlog_by_feed = np.zeros((2, len(scores)), np.float32)
    left, repeat = scores.astype(np.float32), np.zeros(len(scores), np.float32)
    places: list[int] = []
    explored: list[int] = []
    values = []
    untried = iter(claims.explorers.tolist())
    for place in range(min(varied, len(scores))):
        if place % PAGE == 0:
            backlog_by_feed[:] = 0
        worth = left - _FEED_CROWDING * np.log1p(taken_by_feed[feeds]) - _TOPIC_REPEAT * repeat
        worth[claims.is_backlog & (backlog_by_feed[feeds] >= _BACKLOG_ON_A_PAGE)] -= _BACKLOG_CROWDING
        pick = int(worth.argmax())
        values.append(worth[pick])
        if place % _QUIET_FEED_EVERY == _FIRST_QUIET_FEED:
            pick = _best_among(claims.is_owed_a_turn & (taken_by_feed[feeds] == 0), worth)
        elif place in _FOLLOW_UP_PLACES and (unmet := [each for each in claims.follow_ups if not each[places].any()]):
            pick = _best_among(unmet[0], worth)
        elif place % _EXPLORATION_EVERY == _FIRST_EXPLORATION:
            explorer = next((index for index in untried if left[index] > -np.inf), pick)
            explored += [explorer] * (explorer != pick)
            pick = explorer
        places.append(pick)
        left[pick] = -np.inf
        taken_by_feed[feeds[pick]] += 1
        backlog_by_feed[feeds[pick]] += claims.is_backlog[pick]
        repeat = np.maximum(repeat * _MEMORY_PER_PLACE, vectors @ vectors[pick] - _SAME_TOPIC_COSINE)

    # Further down only the feeds take turns, which needs no loop over the candidates for each place.
    rest = np.argsort(-left, kind="stable")[: len(scores) - len(places)]
    by_feed = np.argsort(feeds[rest], kind="stable")
    turns = np.empty(len(rest), np.float32)
    turns[by_feed] = np.arange(len(rest)) - np.searchsorted(feeds[rest][by_feed], feeds[rest][by_feed])
    worth = left[rest] - _FEED_CROWDING * np.log1p(taken_by_feed[feeds[rest]] + turns)
    later = np.argsort(-worth, kind="stable")
    all_values = np.minimum.accumulate(np.concatenate([np.array(values, np.float32), worth[later]]))
    return Order(np.concatenate([np.array(places, np.int64), rest[later]]), all_values, explored)


def order_pages(order: Order, scores: Floats, vectors: Floats, feeds: Ints) -> Order:
    """Each of the first pages keeps its entries, and has them in the order of `scores`, which go by place."""
    places = order.places.copy()
    for start in range(0, len(scores), PAGE):
        page = order.places[start : start + PAGE]
        none = np.zeros(len(page), bool)
        claims = Claims(none, none, np.flatnonzero(np.isin(page, order.explored)))
        within = vary(scores[start : start + PAGE], vectors[page], feeds[page], claims)
        places[start : start + PAGE] = page[within.places]
    return order._replace(places=places)


def _best_among(wanted: NDArray[np.bool_], worth: Floats) -> int:
    """The best of all where none of them is left."""
    theirs = np.where(wanted, worth, -np.inf)
    return int((theirs if theirs.max() > -np.inf else worth).argmax())
