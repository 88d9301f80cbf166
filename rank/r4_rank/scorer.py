"""Chooses what scores a reader's candidates: the crowd's model, else their own, else the prior."""

from collections.abc import Collection
from dataclasses import dataclass

from r4_common.settings import Settings
from r4_common.vectors import Floats
from r4_rank.features import Features
from r4_rank.model import Model
from r4_rank.prior import PRIOR
from r4_rank.shelf import Shelf, UnusableModelError


@dataclass(frozen=True)
class Scorer:
    name: str = PRIOR
    model: Model | None = None
    trouble: str = ""
    """Why a model that should be in use is not."""

    def scores(self, features: Features, prior: Floats) -> Floats:
        return prior + self.model.correction(features) if self.model and len(prior) else prior


def scorer_of(shelf: Shelf, feature_names: Collection[str]) -> Scorer:
    if shelf.is_damaged():
        return Scorer(trouble=f"the record of which {shelf.kind} model is in use is damaged")
    if not (version := shelf.state().in_use):
        return Scorer()
    try:
        model = shelf.load(version)
    except UnusableModelError as error:
        return Scorer(trouble=str(error))
    if not set(model.features) <= set(feature_names):
        return Scorer(trouble=f"{shelf.name(version)} needs features that are not at hand")
    return Scorer(shelf.name(version), model)


def choose_scorer(settings: Settings, reader: str, feature_names: Collection[str], has_crowd: bool) -> Scorer:
    shared = scorer_of(Shelf.crowd(settings), feature_names) if has_crowd else Scorer()
    if shared.model:
        return shared
    own = scorer_of(Shelf.personal(settings, reader), feature_names)
    return Scorer(own.name, own.model, shared.trouble or own.trouble)
