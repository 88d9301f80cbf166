"""One ranker over the candidates and scores of all other models."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from r4_collab.arrays import Mask, sum_by
from r4_collab.catalog import History
from r4_collab.models import covisits
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_collab.models.blend_features import Candidates, Sources, save_item_facts
from r4_collab.models.blend_ranker import DEFAULT_WEIGHTS, Ranker, default_weights, signals

_IMPERSONAL = ("popular", "latest", "trending")


def fit(training: Training, folder: Path) -> str:
    """The ranker comes later, from the trials."""
    save_item_facts(training.data, folder)
    return ""


class Blend(ScoringModel):
    def __init__(self, sources: Sources, folder: Path) -> None:
        self.catalog, self._sources = sources.catalog, sources
        trained = Ranker.load(folder)
        self.source, self._ranker = "blend" if trained else "fallback:formula", trained or Ranker(default_weights())

    def score(self, history: History, allowed: Mask) -> Scores:
        return self._ranked(self._sources.candidates(history, allowed))

    def score_all(self, history: History, allowed: Mask) -> Scores:
        return self._ranked(self._sources.candidates(history, allowed, every=True))

    def likeness(self, item: int) -> Scores:
        sources, size = self._sources, self.catalog.size
        scores = [model.likeness(item) for model in (sources.llr, sources.als, sources.vav, sources.content)]
        followed = covisits.following(sources.pulse, np.array([item]), np.ones(1), size)
        scores.append(Scores(followed, lambda _: f"lately visited with {self.catalog.items[item]}"))
        return averaged(scores, np.arange(size) != item)

    def _ranked(self, found: Candidates) -> Scores:
        margins = self._ranker.margins(found.features)
        odds = np.exp(margins - margins.max(initial=-np.inf))
        parts = (
            (self._ranker.weights[:, None] * signals(found.features)).reshape(2, len(DEFAULT_WEIGHTS), -1).sum(axis=0)
        )

        def explain(item: int) -> str:
            slot, names = found.items.searchsorted(item), list(DEFAULT_WEIGHTS)
            # A reason from the user's own history says more than popularity does, so it is preferred.
            said = {
                name: (part + found.features[name][slot] / 100) / (2 if name.startswith(_IMPERSONAL) else 1)
                for name, part in zip(names, parts[:, slot].tolist(), strict=True)
                if name in found.scores
            }
            name = max(said, key=said.__getitem__)
            return f"{found.scores[name].explain(item)} ({name.partition(':')[0]})"

        return Scores(sum_by(found.items, odds / max(odds.sum(), 1), self.catalog.size), explain)


def averaged(scores: Sequence[Scores], allowed: Mask) -> Scores:
    shares = np.stack([np.maximum(found.values, 0) * allowed for found in scores])
    shares /= np.maximum(shares.max(axis=1, keepdims=True), 1e-9)
    return Scores(shares.mean(axis=0), lambda item: scores[int(shares[:, item].argmax())].explain(item))
