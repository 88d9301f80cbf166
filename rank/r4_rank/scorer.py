"""Chooses what scores a reader's candidates: the crowd's model, else their own, else the prior."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from r4_common.settings import Settings
from r4_common.vectors import Floats
from r4_rank.features import Features
from r4_rank.model import Model
from r4_rank.page import STANDINGS
from r4_rank.prior import PRIOR
from r4_rank.registry import ModelRegistry, RetiredModelError, UnusableModelError

# What gets read is mostly what got shown. Taken whole, that lesson would feed on itself.
_TRUST_IN_THE_POOL_MODEL = 0.5


@dataclass(frozen=True)
class Scorer:
    name: str = PRIOR
    model: Model | None = None
    trouble: str = ""
    """Why a model that should be in use is not."""
    needs_mending: bool = True

    def scores(self, features: Features, prior: Floats) -> Floats:
        """For ordering pages. `features` are `with_standings`."""
        return prior + self.model.correction(features) if self.model and len(prior) else prior

    def pool_scores(self, features: Features, prior: Floats) -> Floats:
        """For picking pages. Trees that were fitted on pages know nothing of the articles that no page held."""
        if not (self.model and self.model.pool_trees):
            return prior
        return prior + _TRUST_IN_THE_POOL_MODEL * self.model.pool_correction(features)


def scorer_of(registry: ModelRegistry, feature_names: Collection[str]) -> Scorer:
    if registry.is_damaged():
        return Scorer(trouble=f"the record of which {registry.kind} model is in use is damaged")
    if not (version := registry.state().in_use):
        return Scorer()
    try:
        model = registry.load(version)
    except UnusableModelError as error:
        return Scorer(trouble=str(error), needs_mending=not isinstance(error, RetiredModelError))
    if not set(model.features) <= {*feature_names, *STANDINGS}:
        return Scorer(trouble=f"{registry.name(version)} needs features that are not at hand")
    return Scorer(registry.name(version), model)


def choose_scorer(settings: Settings, reader: str, feature_names: Collection[str], has_crowd: bool) -> Scorer:
    shared = scorer_of(ModelRegistry.crowd(settings), feature_names) if has_crowd else Scorer()
    if shared.model:
        return shared
    own = scorer_of(ModelRegistry.personal(settings, reader), feature_names)
    return replace(shared, name=own.name, model=own.model) if shared.trouble else own
