"""How recall and prerank score articles and choose the best, on arrays alone."""

from collections.abc import Mapping
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from r4_common.clock import HOUR
from r4_common.formats.neighbours import Neighbours
from r4_common.preferences import NEVER_MISSED_FOR
from r4_common.profile import Profile
from r4_common.vectors import Floats

Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]

NO_GROUP = -1
CROWD = 0
_CROWD_PICKS_PER_KIND = 100
_AFFINITY_WEIGHT = 4.0
_AGE_WEIGHT = 0.5
_AGE_SCALE = 6 * HOUR
_LEAST_COSINE_WITHIN_AN_INTEREST = 0.25
_RESERVED_SHARE = 0.25
_HEAD_START = 8.0


def age_penalty(age_seconds: Integers) -> Floats:
    """It grows with the logarithm, so that an old post on the reader's subject can beat a new one off it."""
    return np.asarray(_AGE_WEIGHT * np.log1p(np.maximum(age_seconds, 0).astype(np.float32) / _AGE_SCALE), np.float32)


def appraise(
    profile: Profile | None, dots: Floats, age_penalties: Floats, also_read: Mask | None = None
) -> tuple[Floats, Integers]:
    """Each article's score and source, given `unit_vectors @ profile.probes.T`.

    A source is CROWD for an article marked in `also_read`, else its nearest interest counting from 1, or NO_GROUP.
    """
    scores = _AFFINITY_WEIGHT * profile.affinity(dots) - age_penalties if profile else -age_penalties
    sources = np.full(len(scores), NO_GROUP)
    if profile and profile.interests:
        liked = dots[:, : len(profile.interests)]
        (within,) = (liked.max(axis=1) >= _LEAST_COSINE_WITHIN_AN_INTEREST).nonzero()
        sources[within] = liked[within].argmax(axis=1) + 1
    if also_read is not None:
        sources[also_read] = CROWD
    return scores, sources


def head_start(is_never_missed: Mask, age_penalties: Floats) -> Floats:
    """What keeps the recent articles of those feeds above any cut."""
    is_recent = age_penalties <= age_penalty(np.array(NEVER_MISSED_FOR))
    return np.asarray((is_never_missed & is_recent) * _HEAD_START, np.float32)


def source_count(profile: Profile | None) -> int:
    return 1 + len(profile.interests if profile else ())


def crowd_picks(neighbours: Neighbours, history: Mapping[str, float]) -> list[str]:
    """The articles that readers of this history's articles also read, by each kind of link."""
    linked = (islice(neighbours.also_read(history, kind), _CROWD_PICKS_PER_KIND) for kind in neighbours.links)
    return sorted(set(chain.from_iterable(linked)))


def as_points(scores: Floats) -> Floats:
    """Scores in the same order between 0 and 1, which is what upstream's programs expect."""
    points: Floats = 1 / (1 + np.exp(-scores))
    return points


def choose(scores: Floats, feeds: Integers, sources: Integers, size: int) -> Integers:
    """The indices of up to `size` articles, best first. On a tie the earlier wins.

    A quarter of the places go round the feeds and a quarter round the sources, each taking its best in turn.
    The rest go by score.
    """
    order = best_first(scores)
    chosen = np.zeros(len(order), bool)
    for groups in (feeds, sources):
        chosen[reserved(groups[order], size)[0]] = True
    chosen[np.flatnonzero(~chosen)[: size - chosen.sum()]] = True
    return order[chosen]


def best_first(scores: Floats) -> Integers:
    """A stable `argsort(-scores)`. Sorting integers that hold both score and index is several times faster."""
    bits = (np.float32(0) - scores.astype(np.float32)).view(np.int32).astype(np.int64)
    rising_with_the_float = bits ^ (bits >> 31 & 0x7FFFFFFF)
    return np.sort(rising_with_the_float << 32 | np.arange(len(scores))) & 0xFFFFFFFF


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
