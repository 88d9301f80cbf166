"""The blend's score: a weighted sum of a few signals, and trees that correct it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from r4_collab.arrays import Floats
from r4_collab.formats import JSON
from r4_collab.model import HALF_LIVES

if TYPE_CHECKING:
    from lightgbm import Booster

DEFAULT_WEIGHTS = {
    "llr": 2.0,
    "als": 1.0,
    "vav": 0.5,
    "recent als": 0.0,
    "recent llr": 0.0,
    "covisits": 0.5,
    "followed": 0.5,
    "history": 0.0,
    "content": 1.0,
    "closeness": 0.5,
    "segment": 1.0,
    "popular": 0.25,
    "latest": 0.1,
    **{f"trending:{scale}": 0.0 for scale in HALF_LIVES},
    "trending:1d": 0.5,
}
"""Of each source's share of its best score. They hold until there are examples, and are what learning starts from."""
_FAINT = 0.02


def signals(features: Mapping[str, Floats]) -> Floats:
    """Each share as it is, and then as a logarithm from 0 to 1, which tells small shares apart."""
    shares = np.maximum([features[name] for name in DEFAULT_WEIGHTS], 0)
    return np.concatenate([shares, np.log1p(shares / _FAINT) / np.log1p(1 / _FAINT)])


def default_weights() -> Floats:
    return np.array([*DEFAULT_WEIGHTS.values(), *(0.0 for _ in DEFAULT_WEIGHTS)])


@dataclass(frozen=True)
class Ranker:
    weights: Floats
    trees: "Booster | None" = None

    def margins(self, features: Mapping[str, Floats]) -> Floats:
        margins = self.weights @ signals(features)
        if self.trees and len(margins):
            margins += self.trees.predict(np.array(list(features.values()), np.float32).T, num_threads=1)
        return margins

    def save(self, folder: Path) -> None:
        trees = self.trees.model_to_string() if self.trees else None
        JSON.write(folder / "ranker.json", {"weights": self.weights.tolist(), "trees": trees})

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (stored := JSON.read(folder / "ranker.json")):
            return None
        if not stored["trees"]:
            return cls(np.array(stored["weights"]))
        import lightgbm

        return cls(np.array(stored["weights"]), lightgbm.Booster(model_str=stored["trees"]))
