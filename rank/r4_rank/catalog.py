"""The articles that features are computed over, as arrays. An article is its row number."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from r4_common.profile.reading import meaning
from r4_common.records import Article
from r4_common.vectors import Floats
from r4_rank.timeline import NEVER, Timeline

MOST_TAGS = 4
NO_TAG = -1
# The mean of a handful of articles says little about what all articles share.
_CENTRE_SHRINKAGE = 10


class Catalog:
    def __init__(self, articles: Sequence[Article], dimension: int = 0) -> None:
        """A vector of another length than `dimension` (default: the commonest) counts as missing."""
        self.articles = articles
        self.row_of = {article.url: row for row, article in enumerate(articles)}
        meanings = [meaning(article) for article in articles]
        lengths = Counter(len(vector) for vector in meanings if vector is not None)
        self.dimension = dimension or max(lengths, key=lengths.__getitem__, default=1)
        self.vectors = np.zeros((len(articles), self.dimension), np.float32)
        for row, vector in enumerate(meanings):
            if vector is not None and len(vector) == self.dimension:
                self.vectors[row] = vector
        self.has_vector = self.vectors.any(axis=1)

        self.born = np.array([article.published_at or article.created_at or NEVER for article in articles], np.int64)
        feed_codes: dict[str, int] = {}
        self.feeds = np.array([feed_codes.setdefault(item.feed_url, len(feed_codes)) for item in articles], np.int64)
        tag_codes: dict[str, int] = {}
        self.tags = np.full((len(articles), MOST_TAGS), NO_TAG, np.int64)
        for row, article in enumerate(articles):
            for place, tag in enumerate(article.keywords[:MOST_TAGS]):
                self.tags[row, place] = tag_codes.setdefault(tag.casefold(), len(tag_codes))
        self.births_by_feed = Timeline(self.feeds, self.born)
        self.births = Timeline(0, self.born)

        by_birth = np.flatnonzero(self.has_vector)[np.argsort(self.born[self.has_vector], kind="stable")]
        self._birth_times = self.born[by_birth]
        self._running_sum = np.cumsum(self.vectors[by_birth], axis=0)

    def centre(self, moment: int) -> Floats:
        """The mean vector of the articles so far. What they all share tells none of them apart."""
        count = int(np.searchsorted(self._birth_times, moment, side="right"))
        if not count:
            return np.zeros(self.dimension, np.float32)
        centre: Floats = self._running_sum[count - 1] / np.float32(count + _CENTRE_SHRINKAGE)
        return centre
