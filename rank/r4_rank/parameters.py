"""Upstream's `TERMINUS_RECOMMEND_PARAMETER` keys, where they have a meaning here."""

import math
from dataclasses import dataclass

from r4_common import keys
from r4_common.errors import R4Error
from r4_common.preferences import TIME_WEIGHT_OF
from r4_common.profile.stored import ProfileSource

# Each key's field, and its least and greatest value.
_KEYS = {
    "TERMINUS_RECOMMEND_SHORT_TERM_USER_EMBEDDING_NUMBER_OF_IMPRESSION": ("short_term_reads", 1, 10_000),
    "TERMINUS_RECOMMEND_LONG_TERM_USER_EMBEDDING_NUMBER_OF_IMPRESSION": ("long_term_reads", 1, 10_000),
    "TERMINUS_RECOMMEND_LONG_TERM_USER_EMBEDDING_WEIGHT_FOR_RANKSCORE": ("long_term_weight", 0, 1),
    keys.TIME_WEIGHT: ("time_weight", 0, 1),
}


@dataclass(frozen=True)
class Parameters:
    short_term_reads: int = 10
    long_term_reads: int = 500
    long_term_weight: float = 0.7
    time_weight: float = 0.5
    """0 leaves age out of the prior, and 1 leaves out the likeness to what was read."""


def stored_parameters(knowledge: ProfileSource) -> dict[str, str]:
    return knowledge.configs(_KEYS, keys.PARAMETER_SCOPE)


def load_parameters(knowledge: ProfileSource) -> Parameters:
    """The server's, with the freshness that this reader chose."""
    given = vars(Parameters()).copy()
    for key, text in stored_parameters(knowledge).items():
        name, least, most = _KEYS[key]
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise R4Error(f"The config key {key} is {text[:40]!r}. Set it to a number from {least} to {most}.")
        given[name] = type(given[name])(value)
    if (freshness := knowledge.preferences().freshness) != "default":
        given["time_weight"] = TIME_WEIGHT_OF[freshness]
    return Parameters(**given)
