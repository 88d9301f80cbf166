"""What two articles have in common, by vectors and by words, on scales that hold for every encoder and language."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from r4_common.records import Article
from r4_common.vectors import Floats, unit
from r4_rank.catalog import Catalog
from r4_rank.keywords import keywords_of
from r4_rank.timeline import NEVER, Ints

_SHARP_SCALE = 1.2
_TELLING_BYTES = 80
_TELLING_ARTICLES = 50
_TEXTS_SAMPLED = 1000
_VECTORS_SAMPLED = 300
_BACKGROUND_NEIGHBOUR = 10
_LEAST_BACKGROUND, _MOST_BACKGROUND = 0.15, 0.5
# Shrinkage. A few articles show neither what their language shares nor which words are common, and a few words
# in common prove little.
_UNSEEN_VECTORS, _UNSEEN_TEXTS, _UNSEEN_WORDS = 5, 50, 2


class Evidence:
    """Get it by `evidence_in`, which keeps what was worked out for as long as the catalog lives."""

    def __init__(self, catalog: Catalog) -> None:
        self._articles = articles = catalog.articles
        _, self.languages = np.unique([article.language for article in articles], return_inverse=True)
        members = (np.unique(self.languages)[:, None] == self.languages) & catalog.has_vector
        counts = members.sum(axis=1, dtype=np.float32)
        centred = catalog.vectors - catalog.centre(NEVER)
        means = members.astype(np.float32) @ centred / (counts[:, None] + _UNSEEN_VECTORS)
        self.vectors: Floats = unit(centred - means[self.languages]) * catalog.has_vector[:, None]
        """Without what the articles of their language share."""
        self._is_rare = (counts < min(_TELLING_ARTICLES, counts.sum() / 2))[self.languages]
        self.substance = substance(articles)
        self.sharpness = min(float(catalog.scale(NEVER)) / _SHARP_SCALE, 1)
        """Below 1 for an encoder that spreads unrelated articles widely: it also puts related ones too near."""
        # Drawn by address, so that one more article changes little.
        self._drawn = np.argsort([zlib.crc32(article.url.encode(errors="replace")) for article in articles])
        self._sample = self.vectors[self._drawn[catalog.has_vector[self._drawn]][:_VECTORS_SAMPLED]]
        self._backgrounds = np.full(len(articles), np.nan, np.float32)
        self._weights: dict[int, dict[str, float]] = {}

    def closeness(self, rows: Ints, others: Ints, cosines: Floats) -> Floats:
        """Pair by pair, from the cosines of `vectors`: 0 is as near as their usual neighbours lie, and 1 the same."""
        background = (self._background(rows) + self._background(others)) / 2
        return np.asarray((cosines - background) / (1 - background), np.float32)

    def needs_words(self, row: int, other: int) -> bool:
        """Too few articles show what their languages share, so their vectors may be alike for no other cause."""
        return bool(self._is_rare[row] and self._is_rare[other])

    def overlap(self, row: int, other: int) -> float:
        """The cosine of their keywords, of which the rare ones count most."""
        ours, theirs = self._weighted(row), self._weighted(other)
        return math.fsum([ours[term] * theirs[term] for term in ours.keys() & theirs.keys()])

    def _background(self, rows: Ints) -> Floats:
        if len(new := np.unique(rows[np.isnan(self._backgrounds[rows])])):
            cosines = np.sort(self.vectors[new] @ self._sample.T, axis=1)
            place = max(len(self._sample) - _BACKGROUND_NEIGHBOUR, (len(self._sample) - 1) // 2)
            self._backgrounds[new] = np.clip(cosines[:, place], _LEAST_BACKGROUND, _MOST_BACKGROUND)
        return self._backgrounds[rows]

    def _weighted(self, row: int) -> dict[str, float]:
        if row not in self._weights:
            rarity = self._rarity
            weights = {term: weight * rarity.get(term, 1) for term, weight in keywords_of(self._articles[row]).items()}
            length = math.hypot(math.sqrt(_UNSEEN_WORDS), *weights.values())
            self._weights[row] = {term: weight / length for term, weight in weights.items()}
        return self._weights[row]

    @cached_property
    def _rarity(self) -> dict[str, float]:
        """The inverse document frequency, where a term of one text or none has 1."""
        texts = [keywords_of(self._articles[row]) for row in self._drawn[:_TEXTS_SAMPLED].tolist()]
        counts, total = Counter(term for text in texts for term in text), len(texts) + _UNSEEN_TEXTS
        return {term: math.log(total / count, total) for term, count in counts.items() if count > 1}


_KNOWN: WeakKeyDictionary[Catalog, Evidence] = WeakKeyDictionary()


def evidence_in(catalog: Catalog) -> Evidence:
    if catalog not in _KNOWN:
        _KNOWN[catalog] = Evidence(catalog)
    return _KNOWN[catalog]


def substance(articles: Iterable[Article]) -> Floats:
    """From 0 to 1, how far each one's vector is to be believed. All texts of a word or two lie near each other."""
    # Bytes, since a character of Chinese says as much as three letters.
    sizes = [
        len((article.title + article.summary[:_TELLING_BYTES]).encode(errors="replace"))
        if article.page_vector is None
        else _TELLING_BYTES
        for article in articles
    ]
    return np.sqrt(np.minimum(np.array(sizes, np.float32) / _TELLING_BYTES, 1))
