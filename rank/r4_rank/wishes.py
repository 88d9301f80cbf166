"""What a reader asked of single feeds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from r4_common.preferences import NEVER_MISSED_FOR, Preferences
from r4_common.records import Article
from r4_common.vectors import Floats
from r4_rank.features import Features

LESS, MORE, NEVER_MISS = -1, 1, 2
_WISH_OF = {"less": LESS, "more": MORE, "never_miss": NEVER_MISS}
_LOG_ODDS_OF_A_WISH = 1.5
# More than the rules of variety take from an entry.
_LEAD_OVER_THE_REST = 4


def wishes(preferences: Preferences, articles: Sequence[Article]) -> Floats:
    wish_of = {url: _WISH_OF[priority] for url, priority in preferences.priorities().items()}
    return np.array([wish_of.get(article.feed_url, 0) for article in articles], np.float32)


def must_be_seen(features: Features) -> NDArray[np.bool_]:
    """The recent articles, and the latest, of the feeds that are never to be missed."""
    is_current = (features["age"] <= NEVER_MISSED_FOR) | (features["newer_in_feed"] == 0)
    return np.asarray((features["feed_wish"] == NEVER_MISS) & is_current)


def granted(scores: Floats, features: Features) -> Floats:
    """Wishes come after all that is learnt, so that nothing learns to undo them."""
    scores = np.asarray(scores + _LOG_ODDS_OF_A_WISH * np.sign(features["feed_wish"]), np.float32)
    is_first = must_be_seen(features)
    if is_first.any() and not is_first.all():
        # The rest go down, since scores far above zero would all become 1 on the list.
        scores[~is_first] -= max(scores[~is_first].max() - scores[is_first].min() + _LEAD_OVER_THE_REST, 0)
    return scores
