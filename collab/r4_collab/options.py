"""How to build the models."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from r4_collab.model import MODELS
from r4_common.errors import R4Error

EngineName: TypeAlias = Literal["duckdb", "spark"]
Split: TypeAlias = Literal["time", "user"]


class ActionWeights(NamedTuple):
    """What one event adds to a user's two kinds of interest in an item, and to the item's links in the graph."""

    specific: float
    general: float
    graph: float


@dataclass(frozen=True)
class BuildOptions:
    primary: str | None = None
    """The action to predict. None counts every action as primary."""
    secondary: tuple[str, ...] | None = None
    """The actions that `llr` crosses with the primary one. None takes the commonest."""
    models: tuple[str, ...] = MODELS
    """`popular` is always built, as the fallback; `blend` brings all the others."""
    view_action: str | None = None
    """What `vav` counts. None takes `view`, or in a log without it the commonest action."""
    interval: int = 3600
    """Seconds within which two views count as one visit."""
    weights: Mapping[str, ActionWeights] = field(default_factory=dict)
    """For `graph`. Actions that a given table leaves out weigh nothing."""
    max_items_per_user: int = 200
    max_users_per_item: int = 500
    engine: EngineName = "duckdb"
    encode: bool = True
    """Whether `content` uses R4's encoder, where that is installed."""

    def __post_init__(self) -> None:
        if unknown := set(self.models) - set(MODELS):
            raise R4Error(f"There is no model {min(unknown)!r} to build. Choose from {', '.join(MODELS)}.")
        if self.secondary and not self.primary:
            raise R4Error("Secondary actions need a primary one. Name it with --primary.")
        if self.interval < 0 or min(self.max_items_per_user, self.max_users_per_item) < 1:
            raise R4Error("The interval must be 0 or more, and the caps 1 or more.")

    def narrowed_to(self, actions: Collection[str]) -> "BuildOptions":
        """Without the actions that are not among these."""
        primary = self.primary if self.primary in actions else None
        secondary = self.secondary and tuple(action for action in self.secondary if action in actions)
        return replace(
            self,
            primary=primary,
            secondary=secondary if primary else None,
            view_action=self.view_action if self.view_action in actions else None,
            weights={action: weights for action, weights in self.weights.items() if action in actions},
        )

    @property
    def wanted(self) -> list[str]:
        return [name for name in MODELS if name in ("popular", *self.models) or "blend" in self.models]
