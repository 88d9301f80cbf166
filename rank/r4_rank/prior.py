"""The score before any trees, and the start from which they are boosted: signals, each with a weight.

The default weights and their deviations were chosen on the earlier periods of EB-NeRD and Deskdrop.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from r4_common.clock import HOUR
from r4_common.vectors import Floats
from r4_rank.features import Features
from r4_rank.parameters import Parameters

PRIOR = "prior"
Weights = NDArray[np.float64]
"""One for each of `SIGNALS`, or a row of them for each article."""


class Signal(NamedTuple):
    cause: str
    default: float
    deviation: float
    """How much readers are thought to differ."""
    value: Callable[[Features], Floats]
    least: float = -np.inf
    most: float = np.inf
    """Whatever a few clicks suggest, reading more of a kind never brings less of it."""


def _age_between(first_hour: float, last_hour: float) -> Callable[[Features], Floats]:
    """One stretch of the age curve, which is linear in the logarithm of the age between its knots."""
    return lambda f: np.log(np.clip(f["paced_age"] / HOUR + 1, first_hour + 1, last_hour + 1) / (first_hour + 1))


def _overtaken(f: Features) -> Floats:
    """News is fresh for three hours, or for longer where little has come after it."""
    return np.asarray(np.log(np.clip(np.minimum(f["paced_age"] / (3 * HOUR), f["newer"] / 35), 1, 4)))


def _likeness(f: Features) -> Floats:
    # Until there is enough reading to tell feeds and tags apart, the text has to say it all.
    return np.asarray((1.5 * f["like_mixed"] + f["nearest_five"] + 0.25 * f["nearest"]) * (1 + 30 / (f["reads"] + 15)))


def _crowds(name: str) -> Callable[[Features], Floats]:
    return lambda f: np.log1p(f[name]) if name in f else np.zeros_like(f["age"])


SIGNALS = {
    # What is offered only for being new is clicked least, and that must not keep the newest off the page.
    "first_hours": Signal("age", -0.05, 1.2, _age_between(0, 3), most=0.3),
    "first_half_day": Signal("age", -0.1, 0.3, _age_between(3, 12)),
    "first_days": Signal("age", -0.8, 0.4, _age_between(12, 48)),
    "later_days": Signal("age", -1.0, 0.5, _age_between(48, np.inf), most=-0.3),
    "newer": Signal("age", -0.05, 0.5, lambda f: np.log1p(f["newer"] / 8), most=0),
    "overtaken": Signal("age", -1.3, 0.2, _overtaken),
    "reads_since": Signal("age", -0.2, 0.2, lambda f: np.log1p(f["reads_since"])),
    "likeness": Signal("likeness", 0.75, 0.2, _likeness, least=0.25),
    "just_read": Signal("variety", 0.0, 1.0, lambda f: f["like_last"] * np.exp(-np.fmin(f["since_read"] / 600, 99))),
    "like_skipped": Signal("skips", -1.5, 1.0, lambda f: f["like_skipped"], most=0),
    "feed": Signal("habit", 0.3, 0.15, lambda f: f["feed_lift"], least=0),
    "feed_take": Signal("habit", 1.5, 0.5, lambda f: f["feed_take"], least=0),
    "feed_clicks": Signal("habit", 0.5, 0.15, lambda f: f["feed_click_lift"], least=0),
    "tags": Signal("habit", 0.55, 0.15, lambda f: f["tag_lift"], least=0),
    "tag_clicks": Signal("habit", 0.25, 0.15, lambda f: f["tag_click_lift"], least=0),
    "looks": Signal("skips", -0.3, 0.3, lambda f: np.log1p(f["looks"]), most=0),
    "looks_again": Signal("skips", -0.3, 0.2, lambda f: np.log(np.maximum(f["skips"], 1)), most=0),
    "recent_looks": Signal("skips", -1.0, 0.5, lambda f: np.log1p(f["looks_hour"]), most=0),
    "was_read": Signal("skips", -0.8, 0.5, lambda f: f["was_read"]),
    "crowd_now": Signal("crowd", 0.25, 0.3, _crowds("crowd_opens_1h"), least=0),
    "crowd_today": Signal("crowd", 0.25, 0.3, _crowds("crowd_opens_day"), least=0),
}
DEFAULTS: Weights = np.array([signal.default for signal in SIGNALS.values()])
DEVIATIONS: Weights = np.array([signal.deviation for signal in SIGNALS.values()])
BOUNDS = np.array([(signal.least, signal.most) for signal in SIGNALS.values()]).T
_CAUSES = np.array([signal.cause for signal in SIGNALS.values()])
# On a page, any age curve may be the reader's.
BOUNDS_ON_A_PAGE = np.where(_CAUSES == "age", [[-np.inf], [np.inf]], BOUNDS)


def signals(features: Features) -> Floats:
    return np.column_stack([signal.value(features) for signal in SIGNALS.values()])


def total(terms: dict[str, Floats]) -> Floats:
    return np.asarray(np.sum(list(terms.values()), axis=0), np.float32)


def fixed_part(features: Features) -> Floats:
    return total(_fixed_terms(features))


def prior(features: Features, weights: Weights) -> Floats:
    """With the freshness control in the middle, so that nothing learns to undo it."""
    return np.asarray((signals(features) * weights).sum(axis=1) + fixed_part(features), np.float32)


def prior_terms(features: Features, weights: Weights, parameters: Parameters) -> dict[str, Floats]:
    """Log-odds of a click, by cause."""
    values, is_age = signals(features), _CAUSES == "age"
    freshness = 2 * parameters.time_weight
    # More freshness adds the default curve, since a reader's own may favour old articles.
    tuned = np.where(is_age, min(freshness, 1) * weights + 2 * max(freshness - 1, 0) * DEFAULTS, weights)
    tuned = np.where(_CAUSES == "likeness", (2 - freshness) * weights, tuned)
    terms = {
        cause: (values @ (tuned * (cause == _CAUSES))).astype(np.float32) for cause in dict.fromkeys(_CAUSES.tolist())
    }
    return terms | _fixed_terms(features)


def _fixed_terms(f: Features) -> dict[str, Floats]:
    """What a reader said outright is not theirs to unlearn by clicking."""
    return {
        "interest": 8 * np.maximum(f["stated"] - 0.15, 0),
        "dislike": -5 * np.maximum(f["disliked"] - 0.2 - 0.3 * np.maximum(f["nearest_five"], 0), 0),
        "refusals": -0.5 * np.log1p(f["feed_refusals"]),
    }
