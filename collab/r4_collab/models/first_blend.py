"""Answers from the blend of a build in format 1, until the next build. It offers only that build's items."""

from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask, best, load_array, sum_by
from r4_collab.catalog import Catalog, History
from r4_collab.models.als import Als
from r4_collab.models.base import Scores, ScoringModel
from r4_collab.models.blend import averaged
from r4_collab.models.blend_features import own_acts
from r4_collab.models.graph import Graph
from r4_collab.models.llr import LINKS_PER_ITEM, Llr
from r4_collab.models.popular import Popular
from r4_collab.models.vav import Vav

_SHORT_MEMORY = 4
_TREND_SHARE, _LONGEST_TREND = 0.02, 20_000
_CANDIDATES = {"llr": 60, "als": 60, "vav": 40, "graph": 10, "popular": 20, "trend": 30, "history": 50}
_AGAINST_POPULARITY = ("llr", "als", "vav", "trend", "recent als", "recent vav")
_COMPARABLE_BETWEEN_USERS = ("als", "trend", "history", "recent als")


class FirstBlend(ScoringModel):
    def __init__(self, catalog: Catalog, folder: Path) -> None:
        """`folder` is the build's."""
        self.catalog = catalog
        self.source, self._ranker = "fallback:llr+als", None
        if (folder / "blend/ranker.txt").exists():
            import lightgbm

            self.source, self._ranker = "blend", lightgbm.Booster(model_file=folder / "blend/ranker.txt")
        self.llr, self.als = Llr(catalog, folder / "llr"), Als(catalog, folder / "als")
        self.vav, self.graph = Vav(catalog, folder / "vav"), Graph(catalog, folder / "graph")
        self.popular = Popular(catalog, folder / "popular")
        self._facts, self._moments, self._times, self._items = (
            load_array(folder / "blend", name) for name in ("facts", "moments", "times", "items")
        )

    def likeness(self, item: int) -> Scores:
        others = np.arange(self.catalog.size) != item
        return averaged([model.likeness(item) for model in (self.llr, self.als, self.vav)], others)

    def score(self, history: History, allowed: Mask) -> Scores:
        is_built = history.items < len(self._facts)
        history = History(history.items[is_built], history.actions[is_built], history.times[is_built])
        if self._ranker is None or not len(history.items):
            mean = averaged([model.score(history, allowed) for model in (self.llr, self.als)], allowed)
            return Scores(mean.values, lambda item: f"{mean.explain(item)} (too few users to train the blend)")
        size, latest = self.catalog.size, int(history.times[-1])
        models = (self.llr, self.als, self.vav, self.graph, self.popular)
        scores = {model.source: model.score(history, allowed) for model in models}
        scores["trend"] = Scores(self._trend(latest), lambda _: "popular around your latest visit")
        scores["history"] = Scores(
            sum_by(history.items, history.recency(16), size), lambda _: "you came across it before"
        )
        items = np.unique(np.concatenate([best(scores[name].values * allowed, n) for name, n in _CANDIDATES.items()]))

        signals = {name: found.values[items] for name, found in scores.items()} | self._other_memories(
            history, allowed, items
        )
        shares = {name: values / max(values.max(initial=0), 1e-9) for name, values in signals.items()}
        facts = self._facts[items]
        features = np.column_stack(
            [
                *shares.values(),
                *(shares[name] / np.sqrt(facts[:, 0] + 1e-9) for name in _AGAINST_POPULARITY),
                *(signals[name] for name in _COMPARABLE_BETWEEN_USERS),
                facts,
                self._moments[items] - latest,
                *own_acts(history, items, self.llr).values(),
                np.tile(self._habits(history), (len(items), 1)),
            ]
        )
        corrections = self._ranker.predict(features.astype(np.float32), num_threads=1) if len(items) else 0
        margins = shares["llr"] + np.maximum(shares["als"], -1) + corrections

        def explain(item: int) -> str:
            slot = items.searchsorted(item)
            name = max(scores, key=lambda name: shares[name][slot] / (3 if name in ("popular", "trend") else 1))
            return f"{scores[name].explain(item)} ({name})"

        return Scores(sum_by(items, 1 / (1 + np.exp(-margins)), size), explain)

    def _other_memories(self, history: History, allowed: Mask, items: Ints) -> dict[str, Floats]:
        """The sources again, as if the user had done only the last few things, or all things at once."""
        recent, factors = history.distinct(history.recency(_SHORT_MEMORY)), self.als.factors[items]
        return {
            "recent als": factors @ self.als.taste(*recent),
            "lasting als": factors @ self.als.taste(*history.distinct(np.ones(len(history.items)))),
            "recent vav": self.vav.score(history, allowed, _SHORT_MEMORY / 2).values[items],
            "recent llr": self.llr.links[0].votes(*recent, LINKS_PER_ITEM).totals(self.catalog.size)[items],
        }

    def _habits(self, history: History) -> list[float]:
        primary_share = self.catalog.is_primary(history.actions).mean()
        mainstream = np.log(self._facts[history.items, 0] + 1e-6).mean()
        return [len(history.items), history.ages[0], primary_share, history.times[-1] - history.times[0], mainstream]

    def _trend(self, moment: int) -> Floats:
        """Each item's share of what all users did just before a moment."""
        end = int(self._times.searchsorted(moment, "right"))
        window = self._items[max(end - min(int(len(self._times) * _TREND_SHARE) + 1, _LONGEST_TREND), 0) : end]
        return sum_by(window, np.linspace(0, 2, len(window)) / max(len(window), 1), self.catalog.size)
