"""The types that every model speaks. Ids are strings throughout."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

MAX_ID_LENGTH = 2048
LATEST_TIME = 7_258_118_400  # the year 2200
DISLIKES = ("less", "dislike")
"""Actions that no batch model learns from, and that keep their item off the user's lists."""

IMPRESSIONS = ("impression", "shown", "view_item_list", "product list viewed")
"""Actions that say that an item was on the screen. They are measured, and no model hears of them."""

PREFERENCE = {"popular": 0, "llr": 7, "vav": 3, "graph": 4, "als": 5, "next": 6, "content": 2, "segment": 1, "blend": 8}
"""The batch models, in the order of fitting. Unless a build has judged them, its highest number answers by default."""
MODELS = tuple(PREFERENCE)
HALF_LIVES = {"10m": 600, "1h": 3600, "6h": 6 * 3600, "1d": 86_400, "1w": 7 * 86_400, "30d": 30 * 86_400}
LIVE_MODELS = ("latest", "trending", *(f"trending:{scale}" for scale in HALF_LIVES))
"""These need no build."""
MODEL_NAMES = MODELS + LIVE_MODELS


class Event(NamedTuple):
    user: str
    action: str
    item: str
    timestamp: int = 0
    """Unix seconds; 0 means unknown."""
    score: float | None = None


@dataclass(frozen=True)
class Query:
    user: str | None = None
    history: Sequence[Event] = ()
    """Oldest first. It may hold events and items that are newer than the model."""
    exclude: frozenset[str] = frozenset()
    among: frozenset[str] | None = None
    """If given, the only items that may be offered."""

    def allows(self, item: str) -> bool:
        return item not in self.exclude and (self.among is None or item in self.among)


class Recommendation(NamedTuple):
    item: str
    score: float
    source: str
    """The model that produced it."""
    reason: str


class Model(Protocol):
    """Gives at most `n` distinct items that the query allows, best first; a longer list starts with the shorter one.

    A model with nothing to say returns an empty list, and the caller falls back.
    """

    def recommend(self, query: Query, n: int) -> list[Recommendation]: ...

    def similar(self, item: str, query: Query, n: int) -> list[Recommendation]:
        """Never `item` itself."""


ExtraModels: TypeAlias = Mapping[str, Callable[[], Model]]
"""Models from outside this package, by name. Each is made once, when first asked for."""
