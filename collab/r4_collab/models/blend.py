"""One ranker over the candidates and scores of all other models."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from r4_collab.arrays import Mask, sum_by
from r4_collab.catalog import History
from r4_collab.models import covisits
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_collab.models.blend_features import Candidates, Sources, save_item_facts
from r4_collab.models.blend_ranker import DEFAULT_WEIGHTS, Ranker, default_weights, signals
from r4_collab.models.latest import AGELESS

_TELLING = {"popular": 0.5, "trending": 0.5, "latest": 0.3}
"""A reason from the user's own history says more than these do."""
_CLEARLY_ALIKE = 1.2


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
        return Scores(
            sum_by(found.items, odds / max(odds.sum(), 1), self.catalog.size), _explainer(found, self._ranker)
        )


def _explainer(found: Candidates, ranker: Ranker) -> Callable[[int], str]:
    """Names the source that adds most to an item's weighted sum."""
    names = list(DEFAULT_WEIGHTS)
    # The small addition lets a source speak that knows the item, where none with a weight does.
    parts = (ranker.weights[:, None] + 0.01) * signals(found.features)
    parts = (parts[: len(names)] + parts[len(names) :]) * [[_TELLING.get(name.partition(":")[0], 1)] for name in names]
    parts[[name not in found.scores for name in names]] = -1
    # Any popular item has many users like this one. Only more than its share of them is a reason.
    parts[names.index("covisits")] *= found.features["covisits per user"] > _CLEARLY_ALIKE
    # Among items of unknown age, each is as new as the newest, which says nothing.
    parts[names.index("latest")] *= np.where(found.scores["latest"].values[found.items] > AGELESS, 1, 1e-3)

    def explain(item: int) -> str:
        name = names[int(parts[:, found.items.searchsorted(item)].argmax())]
        return f"{found.scores[name].explain(item)} ({name.partition(':')[0]})"

    return explain


def averaged(scores: Sequence[Scores], allowed: Mask) -> Scores:
    shares = np.stack([np.maximum(found.values, 0) * allowed for found in scores])
    shares /= np.maximum(shares.max(axis=1, keepdims=True), 1e-9)
    return Scores(shares.mean(axis=0), lambda item: scores[int(shares[:, item].argmax())].explain(item))
