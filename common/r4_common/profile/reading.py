"""What an article is about, and how much a reader's handling of it teaches."""

import numpy as np

from r4_common.clock import DAY
from r4_common.records import Article, Impression
from r4_common.vectors import Floats, unit

LONG_HALF_LIFE = 30 * DAY
_SHORTEST_TELLING_SUMMARY = 80
_GLANCE_SECONDS = 5
_SKIMMING_SECONDS = 10


def meaning(article: Article) -> Floats | None:
    """A unit vector. The page counts for half, and for most where the feed gave little more than a title."""
    page_share = 0.5 if len(article.summary) >= _SHORTEST_TELLING_SUMMARY else 0.8
    parts = [
        np.float32(share) * unit(vector)
        for share, vector in ((1 - page_share, article.vector), (page_share, article.page_vector))
        if vector is not None and vector.any() and np.isfinite(vector).all()
    ]
    return unit(np.sum(parts, axis=0)) if parts else None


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
