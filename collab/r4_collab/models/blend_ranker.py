"""The blend's score: a weighted sum of a few signals, and trees that correct it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask
from r4_collab.formats import JSON
from r4_collab.model import HALF_LIVES
from r4_collab.models.blend_features import NEVER

if TYPE_CHECKING:
    from lightgbm import Booster

DEFAULT_WEIGHTS = {
    "llr": 2.0,
    "als": 1.0,
    "vav": 0.5,
    "next": 1.0,
    "recent next": 0.0,
    "lasting next": 0.0,
    "recent als": 0.0,
    "recent llr": 0.0,
    "covisits": 0.5,
    "followed": 0.5,
    "history": 0.0,
    "content": 1.0,
    "closeness": 0.5,
    "segment": 1.0,
    "segment content": 0.5,
    "popular": 0.25,
    "latest": 0.25,
    **{f"trending:{scale}": 0.0 for scale in HALF_LIVES},
    "trending:1d": 1.0,
}
"""Of each source's share of its best score. They hold until there are examples, and are what learning starts from."""
_FAINT = 0.02
_SHORTLIST = 50


def signals(features: Mapping[str, Floats]) -> Floats:
    """Each share as it is, and then as a logarithm from 0 to 1, which tells small shares apart."""
    shares = np.maximum([features[name] for name in DEFAULT_WEIGHTS], 0)
    return np.concatenate([shares, np.log1p(shares / _FAINT) / math.log1p(1 / _FAINT)])


def shortlist(margins: Floats) -> Ints:
    """The trees see only the best by the weighted sum. That takes a third of the time, and ranks as well."""
    return np.argsort(-margins, kind="stable")[:_SHORTLIST]


def is_cold(features: Mapping[str, Floats]) -> Mask:
    return features["since first event"] >= NEVER


def default_weights() -> Floats:
    return np.array([*DEFAULT_WEIGHTS.values(), *(0.0 for _ in DEFAULT_WEIGHTS)])


@dataclass(frozen=True)
class Ranker:
    weights: Floats
    trees: "Booster | None" = None
    knows_cold: bool = False
    """Whether the trees have seen enough items without events chosen to tell such items apart."""

    def margins(self, features: Mapping[str, Floats]) -> Floats:
        margins = self.weights @ signals(features)
        if not (self.trees and len(margins)):
            return margins
        first = shortlist(margins)
        found = np.asarray(self.trees.predict(np.array(list(features.values()), np.float32).T[first], num_threads=1))
        if (cold := is_cold(features)[first]).any() and not self.knows_cold:
            found[cold] = found[cold].mean()
        # The rest stay behind the shortlist.
        corrections = np.full(len(margins), found.min())
        corrections[first] = found
        return np.asarray(margins + corrections)

    def save(self, folder: Path) -> None:
        trees = self.trees.model_to_string() if self.trees else None
        stored = {"weights": self.weights.tolist(), "trees": trees, "knows_cold": self.knows_cold}
        JSON.write(folder / "ranker.json", stored)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (stored := JSON.read(folder / "ranker.json")):
            return None
        if not stored["trees"]:
            return cls(np.array(stored["weights"]))
        import lightgbm

        return cls(np.array(stored["weights"]), lightgbm.Booster(model_str=stored["trees"]), stored["knows_cold"])
