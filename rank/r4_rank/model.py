"""A trained ranking model: small trees whose output is added to the prior."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from r4_common.vectors import Floats
from r4_rank.features import Features

if TYPE_CHECKING:
    from lightgbm import Booster

RECIPE = 2
"""Raised when a feature or the prior changes its meaning, since trees fitted before then no longer fit."""

Kind = Literal["personal", "crowd"]


@dataclass(frozen=True)
class Model:
    trees: str
    """In LightGBM's text format."""
    features: list[str]
    created_at: int
    fitted_through: int
    """The time of the latest visit that it was fitted on."""
    clicks: int
    auc: float = 0.0
    """On the later visits that it was judged on, like `rival_auc`."""
    rival_auc: float = 0.0
    pool_trees: str = ""
    """A crowd's second model, of which articles get read among all candidates. The first knows only those on a page."""
    recipe: int = field(default_factory=lambda: RECIPE)

    def correction(self, features: Features) -> Floats:
        return self._predict(self.trees, features)

    def pool_correction(self, features: Features) -> Floats:
        return self._predict(self.pool_trees, features)

    def _predict(self, trees: str, features: Features) -> Floats:
        booster, names = self._boosters[trees]
        matrix = np.column_stack([features[name] for name in names])
        return np.asarray(booster.predict(matrix, raw_score=True, num_threads=1), np.float32)

    @cached_property
    def _boosters(self) -> dict[str, tuple["Booster", list[str]]]:
        """Each with the names of its columns."""
        from lightgbm import Booster

        boosters = {trees: Booster(model_str=trees) for trees in (self.trees, self.pool_trees) if trees}
        return {trees: (booster, booster.feature_name()) for trees, booster in boosters.items()}
