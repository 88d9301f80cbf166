"""The blend's candidates, and what its ranker is told about each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask, best, load_array, save_arrays, sum_by
from r4_collab.catalog import Catalog, History
from r4_collab.dataset import Dataset
from r4_collab.models.als import Als
from r4_collab.models.base import Scores
from r4_collab.models.graph import Graph
from r4_collab.models.llr import LINKS_PER_ITEM, Llr
from r4_collab.models.popular import Popular
from r4_collab.models.vav import Vav

_SHORT_MEMORY = 4
_TREND_SHARE, _LONGEST_TREND = 0.02, 20_000
_CANDIDATES = {"llr": 60, "als": 60, "vav": 40, "graph": 10, "popular": 20, "trend": 30, "history": 50}
_AGAINST_POPULARITY = ("llr", "als", "vav", "trend", "recent als", "recent vav")
_COMPARABLE_BETWEEN_USERS = ("als", "trend", "history", "recent als")


def save_item_facts(data: Dataset, folder: Path) -> None:
    """Shares rather than counts, since the ranker is trained on a part of the log and used on the whole."""
    size = data.catalog.size
    pairs = data.where(data.first_of_pairs())
    users, events = sum_by(pairs.items, None, size), sum_by(data.items, None, size)
    primary = data.where(data.catalog.is_primary(data.actions))
    choosers = sum_by(primary.items[primary.first_of_pairs()], None, size)
    scored = data.where(np.isfinite(data.scores))
    lengths = np.log(np.diff(data.offsets)[pairs.users])
    first, last = np.full(size, data.times.max(initial=0)), np.zeros(size, np.int64)
    np.minimum.at(first, data.items, data.times)
    np.maximum.at(last, data.items, data.times)
    with np.errstate(invalid="ignore", divide="ignore"):
        facts = [
            users / users.sum(),
            choosers / choosers.sum(),
            choosers / (users + 5),
            events / (users + 1),
            sum_by(scored.items, scored.scores, size) / sum_by(scored.items, None, size),
            sum_by(pairs.items, lengths, size) / users - lengths.mean(),
        ]
        moments = [first, last, sum_by(pairs.items, pairs.times.astype(float), size) / users]
    order = np.argsort(pairs.times, kind="stable")
    save_arrays(
        folder,
        facts=np.stack(facts, axis=1).astype(np.float32),
        moments=np.stack(moments, axis=1),
        times=pairs.times[order],
        items=pairs.items[order],
    )


@dataclass(frozen=True)
class Candidates:
    items: Ints
    features: Floats
    shares: dict[str, Floats]
    """Each source's score for each candidate, as a share of its best."""
    scores: dict[str, Scores]


class Sources:
    def __init__(self, catalog: Catalog, folder: Path) -> None:
        """`folder` is the build's."""
        self.catalog = catalog
        self.llr, self.als = Llr(catalog, folder / "llr"), Als(catalog, folder / "als")
        self.vav, self.graph = Vav(catalog, folder / "vav"), Graph(catalog, folder / "graph")
        self.popular = Popular(catalog, folder / "popular")
        self._facts, self._moments, self._times, self._items = (
            load_array(folder / "blend", name) for name in ("facts", "moments", "times", "items")
        )

    def candidates(self, history: History, allowed: Mask) -> Candidates:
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
                self._own_acts(history, items),
                np.tile(self._habits(history), (len(items), 1)),
            ]
        )
        return Candidates(items, features.astype(np.float32), {name: shares[name] for name in scores}, scores)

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

    def _own_acts(self, history: History, items: Ints) -> Floats:
        """How often, how lately and on how many occasions the user came across each candidate, and by which actions."""
        slots = items.searchsorted(history.items)
        known = np.append(items, -1)[slots] == history.items
        slots, ages, actions = slots[known], history.ages[known], history.actions[known]
        since = np.full((2, len(items)), np.nan)
        since[:, slots] = ages, history.times[-1] - history.times[known]
        occasions = np.unique(ages * len(items) + slots) % max(len(items), 1)
        by_action = [
            sum_by(slots[actions == self.catalog.action_number(action or "")], None, len(items))
            for action in self.llr.weights.actions[1:]
        ]
        return np.stack([*since, sum_by(occasions, None, len(items)), *by_action], axis=1)
