"""How far back the funnel looks: far enough for what the log's readers click."""

import math

import numpy as np

from r4_common.clock import DAY
from r4_rank.timeline import Ints
from r4_replay.log import NEWS_WINDOW

_SHARE_COVERED = 0.9
# News logs keep one window, so that their hit rates can be compared.
_SHARE_THAT_MAKES_NEWS = 0.8


def suitable_window(ages: Ints) -> int:
    """`ages` are the articles' at the clicks of the earlier period."""
    if not len(ages) or np.mean(ages < NEWS_WINDOW) >= _SHARE_THAT_MAKES_NEWS:
        return NEWS_WINDOW
    # An article of exactly the window's age is outside it.
    return DAY * (math.floor(np.quantile(ages, _SHARE_COVERED, method="inverted_cdf") / DAY) + 1)
