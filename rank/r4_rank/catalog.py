"""The articles that features are computed over, as arrays. An article is its row number."""

from collections.abc import Sequence

import numpy as np

from r4_common.profile.reading import meanings
from r4_common.records import Article
from r4_common.vectors import Floats
from r4_rank.timeline import NEVER, Ints, Timeline

MOST_TAGS = 4
NO_TAG = -1
# The mean of a handful of articles says little about what all articles share.
_CENTRE_SHRINKAGE = 10
_CENTRE_BITS = 3


class Catalog:
    def __init__(self, articles: Sequence[Article], dimension: int = 0) -> None:
        """A vector of another length than `dimension` (default: the commonest) counts as missing."""
        self.articles = articles
        self.row_of = {article.url: row for row, article in enumerate(articles)}
        self.vectors = meanings(articles, dimension)
        self.dimension: int = self.vectors.shape[1]
        self.has_vector = np.asarray(self.vectors.any(axis=1))

        self.born = np.array([article.published_at or article.created_at or NEVER for article in articles], np.int64)
        feed_codes: dict[str, int] = {}
        self.feeds = np.array([feed_codes.setdefault(item.feed_url, len(feed_codes)) for item in articles], np.int64)
        tag_codes: dict[str, int] = {}
        self.tags = np.full((len(articles), MOST_TAGS), NO_TAG, np.int64)
        for row, article in enumerate(articles):
            for place, tag in enumerate(article.keywords[:MOST_TAGS]):
                self.tags[row, place] = tag_codes.setdefault(tag.casefold(), len(tag_codes))
        self.births = Tally(self, list(enumerate(self.born.tolist())))

        self._by_birth = np.argsort(self.born, kind="stable")
        self._birth_times = self.born[self._by_birth]
        self._centres: dict[int, Floats] = {}

    def born_between(self, after: int, through: int) -> Ints:
        first, end = np.searchsorted(self._birth_times, [after, through], side="right")
        return self._by_birth[first:end]

    def centre(self, moment: int) -> Floats:
        """The mean vector of the articles so far. What they all share tells none of them apart."""
        count = int(np.searchsorted(self._birth_times, moment, side="right"))
        # It moves in steps, so that nearby moments share their centred vectors.
        count -= count % 2 ** max(count.bit_length() - _CENTRE_BITS, 0)
        if count not in self._centres:
            rows = self._by_birth[:count]
            self._centres[count] = self.vectors[rows].sum(axis=0) / np.float32(
                self.has_vector[rows].sum() + _CENTRE_SHRINKAGE
            )
        return self._centres[count]


class Tally:
    """One kind of event, given as rows and times: in all, and by article, feed and tag."""

    def __init__(self, catalog: Catalog, events: list[tuple[int, int]]) -> None:
        rows, times = np.array(events, np.int64).reshape(-1, 2).T
        tags = catalog.tags[rows]
        self.all = Timeline(0, times)
        self.by_article = Timeline(rows, times)
        self.by_feed = Timeline(catalog.feeds[rows], times)
        self.by_tag = Timeline(tags[tags != NO_TAG], np.broadcast_to(times[:, None], tags.shape)[tags != NO_TAG])
