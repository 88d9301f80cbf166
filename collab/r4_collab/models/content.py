"""Items whose descriptions are like those of the user's items. It needs no event on them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask
from r4_collab.catalog import Catalog, History
from r4_collab.metadata import Metadata
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_collab.models.content_vectors import VectorIndex, encode_catalogue
from r4_collab.models.content_words import WordIndex
from r4_collab.terms import terms_of, text_of
from r4_common.console import progress

_MEMORY = 100
_WORDS_BESIDE_VECTORS = 0.4
_MOST_COMPARED = 100
_MOST_READ_AT_ONCE = 50_000
"""Requests wait meanwhile, so the rest of a larger import is left to the next build."""


def fit(training: Training, folder: Path) -> str:
    """Its rows are the shelf's."""
    items, words = training.metadata, WordIndex()
    names, texts = list(training.shelved), []
    with progress("reading descriptions", len(names)) as advance:

        def terms() -> Iterable[set[str]]:
            for name in names:
                texts.append(text_of(facts := items.get(name, {})))
                yield terms_of(facts)
                advance(1)

        words.put(np.arange(len(names)), terms())
    words.save(folder)
    if not items:
        return "no descriptions"
    encoded = encode_catalogue(texts, training.encoding, folder) if training.encoding else "not asked to encode"
    return f"the words and fields of {len(items):,} items; {encoded}"


class Content(ScoringModel):
    source = "content"

    def __init__(self, catalog: Catalog, folder: Path, shelved: Ints) -> None:
        self.catalog = catalog
        is_built = folder.exists()
        self._words = WordIndex.load(folder, shelved) if is_built else WordIndex()
        self.vectors = VectorIndex.load(folder, shelved)
        self._items: Metadata = {}
        self._changed: dict[int, None] = {} if is_built else dict.fromkeys(shelved.tolist())

    def describe(self, items: Metadata, changed: Ints) -> None:
        """They are read when the next list needs them."""
        self._items = items
        self._changed.update(dict.fromkeys(changed.tolist()))

    def catch_up(self) -> None:
        if self._changed:
            changed, self._changed = list(self._changed)[-_MOST_READ_AT_ONCE:], {}
            self._words.put(np.array(changed), (terms_of(self._facts(item)) for item in changed))
            if self.vectors:
                for item in changed:
                    self.vectors.note(item, text_of(self._facts(item)))

    def score(self, history: History, allowed: Mask) -> Scores:
        items, weights = history.distinct(history.recency(_MEMORY))

        def explain(item: int) -> str:
            nearest = items[(self.between(items, np.array([item]))[:, 0] * weights).argmax()]
            return "you came across it before" if nearest == item else f"described like {self.catalog.items[nearest]}"

        return Scores(self.like(items, weights), explain)

    def likeness(self, item: int) -> Scores:
        values = self.like(np.array([item]), np.ones(1))
        return Scores(values, lambda _: f"described like {self.catalog.items[item]}")

    def closeness(self, history: History, others: Ints) -> Floats:
        """Like the score, but one close item of the history counts for more than many distant ones."""
        if self._words.is_empty:
            return np.zeros(len(others))
        items, weights = history.distinct(history.recency(_MEMORY))
        latest = np.argsort(-weights, kind="stable")[:_MOST_COMPARED]
        near = np.maximum(self.between(items[latest], others), 0) * (items[latest, None] != others)
        return np.asarray(weights[latest] @ (near * np.sqrt(near)) / max(weights[latest].sum(), 1e-9))

    def between(self, items: Ints, others: Ints) -> Floats:
        self.catch_up()
        words = self._words.between(items, others)
        if not self.vectors:
            return words
        both = self.vectors.has(items)[:, None] & self.vectors.has(others)
        return np.where(both, self.vectors.between(items, others) + _WORDS_BESIDE_VECTORS * words, words)

    def like(self, items: Ints, weights: Floats) -> Floats:
        """The mean cosine. An item without a vector goes by its words alone."""
        self.catch_up()
        weights = weights / max(weights.sum(), 1e-9)
        values = self._words.likeness(items, weights, self.catalog.size)
        if self.vectors and self.vectors.has(items).any():
            encoded, cosines = self.vectors.likeness(items, weights)
            values[encoded] = cosines + _WORDS_BESIDE_VECTORS * values[encoded]
        return values

    def _facts(self, item: int) -> dict[str, object]:
        return self._items.get(self.catalog.items[item], {})
