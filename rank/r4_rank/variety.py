"""From scores to an order in which feeds and topics take turns, with a few places kept for exploration."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from r4_common.vectors import Floats
from r4_rank.timeline import Ints

VARIED_PLACES = 200
_PAGE = 20
_EXPLORATION_EVERY = 20
_FIRST_EXPLORATION = 9
_QUIET_FEED_EVERY = 10
_FIRST_QUIET_FEED = 7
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


def vary(
    scores: Floats,
    vectors: Floats,
    feeds: Ints,
    welcome: NDArray[np.bool_],
    explorers: Ints,
    varied: int = VARIED_PLACES,
) -> Order:
    """`vectors` are mean-centred. `explorers` are indices, in the order in which to try them.

    However busy and well liked the others are, every tenth place goes to a feed that has had none, if one has an
    article marked in `welcome`.
    """
    feeds = np.unique(feeds, return_inverse=True)[1]
    taken_by_feed = np.zeros(len(scores), np.float32)
    left, repeat = scores.astype(np.float32), np.zeros(len(scores), np.float32)
    places, values = [], []
    explored: list[int] = []
    untried = iter(explorers.tolist())
    for place in range(min(varied, len(scores))):
        worth = left - _FEED_CROWDING * np.log1p(taken_by_feed[feeds]) - _TOPIC_REPEAT * repeat
        pick = int(worth.argmax())
        values.append(worth[pick])
        if place % _QUIET_FEED_EVERY == _FIRST_QUIET_FEED:
            unheard = np.where(welcome & (taken_by_feed[feeds] == 0), worth, -np.inf)
            pick = int(unheard.argmax()) if unheard.max() > -np.inf else pick
        elif place % _EXPLORATION_EVERY == _FIRST_EXPLORATION:
            explorer = next((index for index in untried if left[index] > -np.inf), pick)
            explored += [explorer] * (explorer != pick)
            pick = explorer
        places.append(pick)
        left[pick] = -np.inf
        taken_by_feed[feeds[pick]] += 1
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


def order_pages(order: Order, scores: Floats, vectors: Floats, feeds: Ints, varied: int) -> Order:
    """Each of the first pages keeps its entries, and has them in the order of other scores."""
    places = order.places.copy()
    for start in range(0, min(varied, len(places)), _PAGE):
        page = order.places[start : start + _PAGE]
        explorers = np.flatnonzero(np.isin(page, order.explored))
        within = vary(scores[page], vectors[page], feeds[page], np.zeros(len(page), bool), explorers)
        places[start : start + _PAGE] = page[within.places]
    return order._replace(places=places)
