"""How recall and prerank score articles and choose the best, on arrays alone."""

import numpy as np
from numpy.typing import NDArray

from r4_common.clock import HOUR
from r4_common.profile import Profile
from r4_common.vectors import Floats

Integers = NDArray[np.integer]

NO_GROUP = -1
_AFFINITY_WEIGHT = 4.0
_AGE_WEIGHT = 0.5
_AGE_SCALE = 6 * HOUR
_LEAST_COSINE_WITHIN_AN_INTEREST = 0.25
_RESERVED_SHARE = 0.25


def age_penalty(age_seconds: Integers) -> Floats:
    """It grows with the logarithm, so that an old post on the reader's subject can beat a new one off it."""
    penalty: Floats = _AGE_WEIGHT * np.log1p(np.maximum(age_seconds, 0).astype(np.float32) / _AGE_SCALE)
    return penalty


def relevance(profile: Profile, dots: Floats) -> Floats:
    """Given `unit_vectors @ profile.probes.T`. An article's score is this less its age penalty."""
    return _AFFINITY_WEIGHT * profile.affinity(dots)


def nearest_interest(profile: Profile, dots: Floats) -> Integers:
    """For each article the index of its interest, or NO_GROUP."""
    if not profile.interests:
        return np.full(len(dots), NO_GROUP)
    liked = dots[:, : len(profile.interests)]
    return np.where(liked.max(axis=1) >= _LEAST_COSINE_WITHIN_AN_INTEREST, liked.argmax(axis=1), NO_GROUP)


def as_points(scores: Floats) -> Floats:
    """Scores in the same order between 0 and 1, which is what upstream's programs expect."""
    points: Floats = 1 / (1 + np.exp(-scores))
    return points


def choose(scores: Floats, feeds: Integers, interests: Integers, size: int) -> Integers:
    """The indices of up to `size` articles, best first. On a tie the earlier wins.

    A quarter of the places go round the feeds and a quarter round the interests, each taking its best in turn.
    The rest go by score.
    """
    order = np.argsort(-scores, kind="stable")
    chosen = np.zeros(len(order), bool)
    for groups in (feeds, interests):
        chosen[reserved(groups[order], size)[0]] = True
    chosen[np.flatnonzero(~chosen)[: size - chosen.sum()]] = True
    return order[chosen]


def reserved(groups: Integers, size: int) -> tuple[Integers, Integers]:
    """Given the groups of articles that are sorted best first: those that get a reserved place, and in which round."""
    members = np.flatnonzero(groups != NO_GROUP)
    codes = _narrowed(groups[members])
    counts = np.bincount(codes)
    rounds = np.empty(len(members), np.intp)
    rounds[np.argsort(codes, kind="stable")] = np.arange(len(members)) - np.repeat(counts.cumsum() - counts, counts)
    taken = np.argsort(_narrowed(rounds), kind="stable")[: reserved_places(size)]
    return members[taken], rounds[taken]


def reserved_places(size: int) -> int:
    return int(size * _RESERVED_SHARE)


def _narrowed(numbers: Integers) -> Integers:
    # numpy sorts numbers of up to 16 bits in linear time.
    return numbers.astype(np.uint16) if numbers.max(initial=0) < 2**16 else numbers
