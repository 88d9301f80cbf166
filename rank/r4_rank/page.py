"""How an article stands among the others of its page. A crowd's trees order pages by this too."""

import numpy as np

from r4_common.vectors import Floats
from r4_rank.features import Features
from r4_rank.timeline import Ints

_COMPARED = (
    *("age", "skips", "since_skip", "tag_supply", "crowd_since_showing"),
    *(f"crowd_showing_share_{window}" for window in ("10m", "30m", "1h", "3h", "day")),
    *(f"crowd_chance_{window}" for window in ("10m", "1h", "day")),
    *(f"crowd_{name}_{window}" for name in ("lift", "open_share") for window in ("1h", "day")),
)
STANDINGS = tuple(f"{name}_on_page" for name in _COMPARED)


def with_standings(features: Features, sizes: Ints) -> Features:
    """The rows are pages of `sizes` articles each. A lone reader's few visits could not teach the use of these."""
    if not features.keys() >= set(_COMPARED):
        return features
    return features | dict(zip(STANDINGS, (_standings(features[name], sizes) for name in _COMPARED), strict=True))


def _standings(values: Floats, sizes: Ints) -> Floats:
    """The share of its page that each value exceeds, with ties as halves. What never happened is the least."""
    levels = np.unique(np.nan_to_num(values, nan=-1), return_inverse=True)[1]
    keys = np.repeat(np.arange(len(sizes)), sizes) * len(values) + levels
    ordered = np.sort(keys)
    places = (np.searchsorted(ordered, keys) + np.searchsorted(ordered, keys, side="right")) / 2
    return np.asarray((places - np.repeat(np.cumsum(sizes) - sizes, sizes)) / np.repeat(sizes, sizes), np.float32)
