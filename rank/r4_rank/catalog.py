"""The articles that features are computed over, as arrays. An article is its row number."""

from collections.abc import Sequence

import numpy as np

from r4_common.profile.reading import meanings
from r4_common.records import Article
from r4_common.vectors import Floats, unit
from r4_rank.timeline import NEVER, Ints, Timeline

MOST_TAGS = 4
NO_TAG = -1
CHANCE = 0.1
"""The standard deviation of the likeness of two unrelated articles."""
# The mean of a handful of articles says little about what all articles share.
_CENTRE_SHRINKAGE = 10
_CENTRE_BITS = 3
_NEWEST = 500
_MOST_SAMPLED = 300
_SCALE_SHRINKAGE = 20
# A catalog of two subjects spreads far wider than any encoder's chance.
_LEAST_SCALE = 0.7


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
        self.stored_at = np.array([article.created_at for article in articles], np.int64)
        self.arrivals = Timeline(self.feeds, np.maximum(self.born, self.stored_at))
        """By feed. A new subscription's old posts arrive together."""

        self._by_birth = np.argsort(self.born, kind="stable")
        self._birth_times = self.born[self._by_birth]
        self._spreads: dict[int, tuple[Floats, np.float32]] = {}

    def born_between(self, after: int, through: int) -> Ints:
        first, end = np.searchsorted(self._birth_times, [after, through], side="right")
        return self._by_birth[first:end]

    def centre(self, moment: int) -> Floats:
        """The mean vector of the articles so far. What they all share tells none of them apart."""
        return self._spread(moment)[0]

    def centre_of_newest(self, moment: int) -> Floats:
        """Older articles are candidates only if they suit the reader, so the centre of all can lie in an interest."""
        rows = self.born_between(-1, moment)[-_NEWEST:]
        return np.asarray(self.vectors[rows].sum(axis=0) / np.float32(self.has_vector[rows].sum() + _CENTRE_SHRINKAGE))

    def scale(self, moment: int) -> np.float32:
        """What gives the cosines of centred vectors a standard deviation of `CHANCE`, whatever the encoder."""
        return self._spread(moment)[1]

    def _spread(self, moment: int) -> tuple[Floats, np.float32]:
        count = int(np.searchsorted(self._birth_times, moment, side="right"))
        # It moves in steps, so that nearby moments share their centred vectors.
        count -= count % 2 ** max(count.bit_length() - _CENTRE_BITS, 0)
        if count not in self._spreads:
            rows = self._by_birth[:count]
            vectors = self.vectors[rows[self.has_vector[rows]]]
            centre = vectors.sum(axis=0) / np.float32(len(vectors) + _CENTRE_SHRINKAGE)
            sample = unit(vectors[:: len(vectors) // _MOST_SAMPLED + 1] - centre)
            cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
            # Articles on one subject are alike by no chance, and they lie above the median.
            below = cosines[cosines <= np.median(cosines)] if len(cosines) else np.zeros(1)
            deviation = np.sqrt(np.mean((below - below.max()) ** 2))
            trust = len(sample) / (len(sample) + _SCALE_SHRINKAGE)
            scale = CHANCE / (trust * deviation + (1 - trust) * CHANCE)
            self._spreads[count] = centre, np.float32(max(scale, _LEAST_SCALE))
        return self._spreads[count]


class Tally:
    """One kind of event, given as rows and times: in all, and by article, feed and tag."""

    def __init__(self, catalog: Catalog, events: list[tuple[int, int]]) -> None:
        rows, times = np.array(events, np.int64).reshape(-1, 2).T
        tags = catalog.tags[rows]
        self.all = Timeline(0, times)
        self.by_article = Timeline(rows, times)
        self.by_feed = Timeline(catalog.feeds[rows], times)
        self.by_tag = Timeline(tags[tags != NO_TAG], np.broadcast_to(times[:, None], tags.shape)[tags != NO_TAG])
