"""LightGBM over the other models' candidates and scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, Mask, sum_by
from r4_collab.catalog import Catalog, History
from r4_collab.holdout import Case
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_collab.models.blend_features import Candidates, Sources, save_item_facts
from r4_common.console import progress

FEWEST_CASES = 100
_MOST_ROUNDS = 150
_HISTORIES_PER_ROUND = 6
_PARAMETERS = {
    "objective": "lambdarank",
    "learning_rate": 0.05,
    "num_leaves": 15,
    "min_data_in_leaf": 100,
    "lambda_l2": 10,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "max_bin": 63,
    "deterministic": True,
    "force_row_wise": True,
    # The examples are few, and OpenMP's threads spin for minutes on a busy machine.
    "num_threads": 1,
    "verbosity": -1,
}
_IMPERSONAL = ("popular", "trend")


def fit(training: Training, folder: Path) -> str:
    save_item_facts(training.data, folder)
    return f"no ranker, which needs {FEWEST_CASES} held-out users; llr and als are averaged instead"


def train_ranker(trials: Sequence[tuple[Sources, list[Case]]], folder: Path) -> str | None:
    """The sources were fitted without the future of their cases. None if there are too few to learn from."""
    features, starts, labels = [], [], []
    with progress("gathering the blend's examples", sum(len(cases) for _, cases in trials)) as advance:
        for sources, cases in trials:
            for case in cases:
                found = sources.candidates(case.history, case.allowed(sources.catalog))
                if (hits := np.isin(found.items, case.wanted)).any() and not hits.all():
                    features.append(found.features)
                    starts.append(_start(found))
                    labels.append(hits)
                advance(1)
    if len(labels) < FEWEST_CASES:
        return None
    import lightgbm

    groups = list(map(len, labels))
    examples = lightgbm.Dataset(
        np.vstack(features), np.concatenate(labels), group=groups, init_score=np.concatenate(starts)
    )
    ranker = lightgbm.train(_PARAMETERS, examples, min(len(labels) // _HISTORIES_PER_ROUND, _MOST_ROUNDS))
    ranker.save_model(folder / "ranker.txt")
    return f"a ranker trained on {len(labels):,} held-out histories"


def _start(found: Candidates) -> Floats:
    """The trees only correct this, so that a ranker with few examples stays close to a sound order."""
    return found.shares["llr"] + np.maximum(found.shares["als"], -1)


class Blend(ScoringModel):
    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self._sources = catalog, Sources(catalog, folder.parent)
        self.source, self._ranker = "fallback:llr+als", None
        if (folder / "ranker.txt").exists():
            import lightgbm

            self.source, self._ranker = "blend", lightgbm.Booster(model_file=folder / "ranker.txt")

    def score(self, history: History, allowed: Mask) -> Scores:
        if self._ranker is None or not len(history.items):
            both = [model.score(history, allowed) for model in (self._sources.llr, self._sources.als)]
            mean = _averaged(both, allowed)
            return Scores(mean.values, lambda item: f"{mean.explain(item)} (too few users to train the blend)")
        found = self._sources.candidates(history, allowed)
        margins = _start(found) + (self._ranker.predict(found.features, num_threads=1) if len(found.items) else 0)

        def explain(item: int) -> str:
            slot = found.items.searchsorted(item)
            # A reason from the user's own history says more than popularity does, so it is preferred.
            name = max(found.shares, key=lambda name: found.shares[name][slot] / (3 if name in _IMPERSONAL else 1))
            return f"{found.scores[name].explain(item)} ({name})"

        return Scores(sum_by(found.items, 1 / (1 + np.exp(-margins)), self.catalog.size), explain)

    def likeness(self, item: int) -> Scores:
        others = np.arange(self.catalog.size) != item
        return _averaged(
            [model.likeness(item) for model in (self._sources.llr, self._sources.als, self._sources.vav)], others
        )


def _averaged(scores: Sequence[Scores], allowed: Mask) -> Scores:
    shares = np.stack([np.maximum(found.values, 0) * allowed for found in scores])
    shares /= np.maximum(shares.max(axis=1, keepdims=True), 1e-9)
    return Scores(shares.mean(axis=0), lambda item: scores[int(shares[:, item].argmax())].explain(item))
