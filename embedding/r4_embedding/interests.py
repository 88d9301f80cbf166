"""The profile's core: from a reader's impressions to several interests, two horizons and the dislikes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from r4_common.clock import DAY
from r4_common.profile import Interest, Profile, ReadArticle
from r4_common.profile.reading import LONG_HALF_LIFE, lessons, meanings
from r4_common.records import Article, Impression
from r4_common.text import shortened
from r4_common.vectors import Floats, unit
from r4_embedding.centring import UNRELATED_COSINE

MOST_INTERESTS = 16
MOST_READS = 500
MOST_DISLIKES = 30
_DISLIKE_LIFE = 180 * DAY
_RECENT_READS = 10
_LONG_SHARE = 0.6
# An article this near to an interest's most typical one needs no interest of its own.
_COVERING_COSINE = 0.45
_SAME_INTEREST_COSINE = 0.6
_LEAST_SHARE = 0.005
# Two groups are one subject if their articles are this much more alike than the reader's unrelated ones.
_SAME_SUBJECT_MARGIN = 0.15
_LABEL_CHARACTERS = 80


class Lesson(NamedTuple):
    article: Article
    vector: Floats
    at: int
    weight: float
    """Negative for "less like this"."""


def lessons_of(impressions: Iterable[Impression]) -> list[Lesson]:
    """Oldest first. A vector of another length than most is left out."""
    taught = [(impression.article, acts) for impression in impressions if (acts := lessons(impression))]
    usable = (
        Lesson(article, vector, max(acts)[0], sum(weight for _, weight in acts))
        for (article, acts), vector in zip(taught, meanings([article for article, _ in taught]), strict=True)
        if vector.any()
    )
    return sorted(usable, key=lambda lesson: (lesson.at, lesson.article.url))


def learn_profile(taught: Sequence[Lesson], now: int) -> Profile:
    """Derived afresh each time, so that nothing counts twice and what is forgotten leaves no trace."""
    refused = [lesson.vector for lesson in taught if lesson.weight < 0 and now - lesson.at < _DISLIKE_LIFE]
    liked = [lesson for lesson in taught if lesson.weight > 0][-MOST_READS:]
    if not liked:
        return Profile([], dislikes=refused[-MOST_DISLIKES:])
    vectors = np.array([lesson.vector for lesson in liked])
    # Only the weights' ratios count, so ages are taken from the latest read: the same reading gives the same bytes.
    weights = np.array([item.weight * 0.5 ** ((liked[-1].at - item.at) / LONG_HALF_LIFE) for item in liked], np.float32)
    weights /= weights.sum()
    groups = _merged(_clusters(vectors, weights), vectors)
    interests = [_interest([liked[row] for row in rows], weights[rows]) for rows in groups]
    recent = unit(weights[-_RECENT_READS:] @ vectors[-_RECENT_READS:])
    return Profile(
        sorted((item for item in interests if item.weight >= _LEAST_SHARE), key=lambda item: -item.weight),
        [(_LONG_SHARE, unit(weights @ vectors)), (1 - _LONG_SHARE, recent)],
        refused[-MOST_DISLIKES:],
    )


def _clusters(vectors: Floats, weights: Floats) -> list[list[int]]:
    """Spherical k-means, from the articles that best cover the reading."""
    centres = vectors[_covering(vectors, weights)]
    for _ in range(3):
        nearest = (vectors @ centres.T).argmax(axis=1)
        centres = unit(((np.unique(nearest)[:, None] == nearest) * weights) @ vectors)
        centres = centres[~np.tril(centres @ centres.T > _SAME_INTEREST_COSINE, -1).any(axis=1)]
    nearest = (vectors @ centres.T).argmax(axis=1)
    return [np.flatnonzero(nearest == cluster).tolist() for cluster in np.unique(nearest)]


def _merged(groups: list[list[int]], vectors: Floats) -> list[list[int]]:
    """Average linkage. Bare titles on one subject lie far apart, and k-means leaves each an interest of its own."""
    means = np.array([vectors[rows].mean(axis=0) for rows in groups])
    cosines = (means @ means.T)[np.triu_indices(len(groups), 1)]
    unrelated = max(float(np.quantile(cosines, 0.25)), UNRELATED_COSINE) if len(cosines) else UNRELATED_COSINE
    while (between := np.triu(means @ means.T, 1)).max() >= unrelated + _SAME_SUBJECT_MARGIN:
        first, second = divmod(int(between.argmax()), len(groups))
        groups[first] += groups.pop(second)
        means[first] = vectors[groups[first]].mean(axis=0)
        means = np.delete(means, second, axis=0)
    return groups


def _covering(vectors: Floats, weights: Floats) -> list[int]:
    """A subject that is covered adds nothing however much it is read, which leaves places for the minor ones."""
    cover = np.clip(vectors @ vectors.T / np.float32(_COVERING_COSINE), 0, 1) ** 3
    covered = np.zeros(len(vectors), np.float32)
    chosen: list[int] = []
    while len(chosen) < MOST_INTERESTS:
        gains = np.maximum(cover - covered, 0) @ weights
        if chosen and gains.max() < _LEAST_SHARE:
            break
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, cover[chosen[-1]])
    return chosen


def _interest(members: list[Lesson], weights: Floats) -> Interest:
    vectors = np.array([member.vector for member in members])
    centre = unit(weights @ vectors)
    articles = [members[row].article for row in np.argsort(-(vectors @ centre), kind="stable")]
    examples = [ReadArticle(article.url, article.title) for article in articles]
    return Interest(_label(articles), round(float(weights.sum()), 4), centre, articles=examples)


def _label(articles: list[Article]) -> str:
    """A tag that most of the articles carry, else the title of the most typical."""
    tags = Counter(tag for article in articles for tag in dict.fromkeys(article.keywords)).most_common(1)
    is_shared = tags and tags[0][1] > max(len(articles) / 2, 2)
    return shortened(tags[0][0] if is_shared else articles[0].title or articles[0].url, _LABEL_CHARACTERS)
