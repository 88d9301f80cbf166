"""Which candidates a reader's own reading gives a claim to a place, whatever their score, and which it gives none."""

import numpy as np
from numpy.typing import NDArray

from r4_common.clock import DAY
from r4_common.vectors import Floats
from r4_rank.features import Features
from r4_rank.history import History
from r4_rank.timeline import Ints

_READS_THAT_IGNORE = 10
_TIME_THAT_IGNORES = 14 * DAY
_POSTS_IGNORED = 3
_ROUND_OF_POLLS = 900
_AGE_OF_BACKLOG = 14 * DAY
# That of a star, or of an open with a finish.
_WEIGHT_FOLLOWED_UP = 2
_FOLLOWED_UP_FOR = 2 * DAY
_MOST_FOLLOWED_UP = 3
_LEAST_LIKENESS = 0.35
_SHARE_OF_THE_NEAREST = 0.7


def is_ignored(history: History, feeds: Ints, moment: int) -> NDArray[np.bool_]:
    """The feed was there through the reader's latest reading, and none of its several posts was ever opened."""
    catalog, liked = history.catalog, history.liked
    span = liked.latest(moment, _READS_THAT_IGNORE)
    times, stored_at = liked.times[span], catalog.stored_at[liked.rows[span]]
    if len(times) < _READS_THAT_IGNORE:
        return np.zeros(len(feeds), bool)
    # Reading that was brought along from elsewhere passed over the feeds that were brought with it.
    times = np.where(stored_at > times, np.minimum(stored_at + _ROUND_OF_POLLS, moment - 1), times)
    edges = max(times.min(), times.max() - _TIME_THAT_IGNORES), times.max()
    at_first, at_last = (catalog.arrivals.count(feeds, np.full(len(feeds), at + 1)) for at in edges)
    is_read = history.reads.by_feed.count(feeds, np.full(len(feeds), moment)) > 0
    return np.asarray((at_first > 0) & (at_last >= _POSTS_IGNORED) & ~is_read)


def is_backlog(features: Features) -> NDArray[np.bool_]:
    """By its feed's pace such a post may still be young, and so may dozens more."""
    return np.asarray((features["age"] > _AGE_OF_BACKLOG) & (features["newer_in_feed"] > 0))


def follow_ups(history: History, vectors: Floats, welcome: NDArray[np.bool_], moment: int) -> list[NDArray[np.bool_]]:
    """For each of the latest finishes and stars, the welcome ones among the centred `vectors` that are most like it.

    Among thousands of reads, one more moves no score far enough for its reader to see it.
    """
    catalog, liked = history.catalog, history.liked
    acted_at = np.where(liked.act_times < moment, liked.act_times, 0).max(axis=1)
    is_keen = liked.weights(slice(None), moment) >= _WEIGHT_FOLLOWED_UP
    recent = np.flatnonzero(is_keen & (acted_at >= moment - _FOLLOWED_UP_FOR))
    latest = recent[np.argsort(-acted_at[recent], kind="stable")[:_MOST_FOLLOWED_UP]]
    likeness = liked.centred(catalog.centre(moment))[latest] @ vectors.T * catalog.scale(moment) * welcome
    nearest = likeness.max(axis=1, keepdims=True, initial=0)
    return [group for group in likeness >= np.maximum(_SHARE_OF_THE_NEAREST * nearest, _LEAST_LIKENESS) if group.any()]
