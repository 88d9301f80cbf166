"""A profile is a few directions in the encoder's space, and a rule that scores an article against them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from r4_common.vectors import Floats

_NEAREST_INTEREST_SHARE = 0.6
# An interest with a hundredth of the strongest one's weight still counts four fifths as much.
_WEIGHT_EXPONENT = 0.05


@dataclass(frozen=True)
class ReadArticle:
    url: str
    title: str


@dataclass(frozen=True)
class Interest:
    label: str
    weight: float
    """Its share of the reader's reading. A typed interest has 1."""
    vector: Floats
    kind: Literal["read", "typed", "elsewhere", "inherited"] = "read"
    """`elsewhere` was read under another source. `inherited` is a `user_embedding` that another program wrote."""
    articles: list[ReadArticle] = field(default_factory=list)
    """The most typical first."""
    since: int = 0
    """When a typed interest was first encoded."""


@dataclass(frozen=True)
class Profile:
    interests: list[Interest]
    """Never empty unless there are dislikes."""
    horizons: list[tuple[float, Floats]] = field(default_factory=list)
    """The mean of long-term and of recent reading, each with its weight."""
    dislikes: list[Floats] = field(default_factory=list)

    @cached_property
    def probes(self) -> Floats:
        """Unit rows: interests, horizons, dislikes."""
        liked = [interest.vector for interest in self.interests]
        return np.array([*liked, *(vector for _, vector in self.horizons), *self.dislikes], np.float32)

    def affinity(self, dots: Floats) -> Floats:
        """Scores from -1 to 1, given `unit_vectors @ probes.T`. With one probe that is the cosine."""
        liked, horizons, disliked = np.split(dots, np.cumsum([len(self.interests), len(self.horizons)]), axis=1)
        nearest = np.zeros(len(dots), np.float32)
        if self.interests:
            nearest = (liked * self._strengths).max(axis=1)
        scores = nearest
        if self.horizons:
            weights = np.array([weight for weight, _ in self.horizons], np.float32)
            # The means may lift an article but never sink it, or a minority taste would be averaged away.
            lift = np.maximum(horizons @ (weights / weights.sum()), 0)
            scores = _NEAREST_INTEREST_SHARE * nearest + (1 - _NEAREST_INTEREST_SHARE) * np.maximum(lift, nearest / 2)
        if self.dislikes:
            scores = scores - np.maximum(disliked.max(axis=1) - np.maximum(nearest, 0.25), 0)
        return np.clip(scores, -1, 1).astype(np.float32)

    @cached_property
    def _strengths(self) -> Floats:
        weights = np.array([interest.weight for interest in self.interests], np.float32)
        strongest = max((interest.weight for interest in self.interests if interest.articles), default=1.0)
        strengths: Floats = np.clip(weights / np.float32(strongest), 1e-4, 1) ** np.float32(_WEIGHT_EXPONENT)
        return strengths
