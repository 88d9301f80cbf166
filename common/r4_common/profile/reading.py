"""What an article is about, and how much a reader's handling of it teaches."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from r4_common.clock import DAY
from r4_common.records import Article, Impression
from r4_common.vectors import Floats, unit

LONG_HALF_LIFE = 30 * DAY
_SHORTEST_TELLING_SUMMARY = 80
_GLANCE_SECONDS = 5
_SKIMMING_SECONDS = 10


def meanings(articles: Sequence[Article], dimension: int = 0) -> Floats:
    """A unit row for each. The page counts for half, and for most where the feed gave little more than a title.

    The row is zero for an article without a sound vector of `dimension` numbers (default: the commonest length).
    """
    feeds, pages = [article.vector for article in articles], [article.page_vector for article in articles]
    lengths = Counter(len(vector) for vector in (*feeds, *pages) if vector is not None and len(vector))
    dimension = dimension or max(lengths, key=lengths.__getitem__, default=1)
    is_told = np.array([len(article.summary) >= _SHORTEST_TELLING_SUMMARY for article in articles], bool)
    page_share = np.where(is_told, np.float32(0.5), np.float32(0.8))[:, None]
    return unit((1 - page_share) * _unit_rows(feeds, dimension) + page_share * _unit_rows(pages, dimension))


def _unit_rows(vectors: Sequence[Floats | None], dimension: int) -> Floats:
    matrix = np.zeros((len(vectors), dimension), np.float32)
    for row, vector in enumerate(vectors):
        if vector is not None and len(vector) == dimension:
            matrix[row] = vector
    matrix[~np.isfinite(matrix).all(axis=1)] = 0
    return unit(matrix)


def is_glance(read_seconds: float) -> bool:
    """Too short to be more than a slip of the finger. Apps and imports report no time, and that is no glance."""
    return 0 < read_seconds < _GLANCE_SECONDS


def lessons(impression: Impression) -> list[tuple[int, float]]:
    """When each act happened and what it weighs. "Less like this" is negative and cancels the rest."""
    if impression.forgotten:
        return []
    if impression.less_at:
        return [(impression.less_at, -1.0)]
    if is_glance(impression.read_seconds) and not impression.finished_at and not impression.starred_at:
        return []
    opening = 1.0
    if impression.read_seconds >= _SKIMMING_SECONDS:
        opening += min(impression.read_seconds / max(impression.article.reading_seconds, 60), 1.0) / 2
    elif impression.read_seconds and not impression.finished_at:
        opening = 0.5
    acts = ((impression.opened_at, opening), (impression.finished_at, 1.0), (impression.starred_at, 2.0))
    return [(moment, weight) for moment, weight in acts if moment]
