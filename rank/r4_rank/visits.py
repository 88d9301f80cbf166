"""Recovers visits from a reader's impressions: what was shown together, and what of it was chosen."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

import numpy as np

from r4_common.clock import DAY
from r4_common.records import Impression
from r4_common.vectors import Floats

PAUSE_SECONDS = 120
_MOST_ARTICLES = 25


@dataclass
class Choice:
    """A visit in which something was chosen and something was passed over."""

    at: int
    urls: list[str]
    chosen: list[bool]
    offsets: list[float] = field(default_factory=list, compare=False)
    """The log-odds that each owes to its place on the page, or to the way it was drawn. Empty if none does."""
    settled_at: int = field(default=0, compare=False)
    """When its last act happened, if later than `at`."""
    is_supposed: bool = False
    """The others were not shown, but drawn from what the reader could have read."""


class _Showing(NamedTuple):
    at: int
    url: str
    chosen: bool
    position: int
    settled_at: int


def choices(impressions: Iterable[Impression], since: int = 0) -> list[Choice]:
    """Oldest first. A visit counts from its start, so that no feature can tell what happened during it."""
    showings = sorted(shown for impression in impressions for shown in _showings(impression) if shown.at >= since)
    runs: list[list[_Showing]] = []
    for shown in showings:
        last = runs[-1] if runs else []
        is_full = len(last) >= _MOST_ARTICLES and shown.at > last[0].at
        is_again = any(shown.url == other.url for other in last[-_MOST_ARTICLES:])
        if not last or shown.at - last[-1].at > PAUSE_SECONDS or is_full or is_again:
            runs.append([])
        runs[-1].append(shown)
    return [_choice(run) for run in runs if len({shown.chosen for shown in run}) == 2]


def offsets_of(visits: Iterable[Choice]) -> Floats:
    return np.array([offset for visit in visits for offset in visit.offsets or [0] * len(visit.urls)], np.float32)


def attention(position: int) -> float:
    """How closely a place is looked at, against the first. Position 0 is unknown."""
    return float(max(position, 1) ** -0.4)


def answered_showing(impression: Impression) -> int:
    """The time of the showing that the first act answers: the last before it. 0 if the act came from elsewhere."""
    acted_at = first_act(impression)
    return max((moment for moment in impression.shown_at if 0 <= acted_at - moment <= DAY), default=0)


def first_act(impression: Impression) -> int:
    return min(filter(None, (impression.opened_at, impression.starred_at, impression.less_at)), default=0)


def _choice(run: list[_Showing]) -> Choice:
    moments, urls, chosen, positions, settled = zip(*run, strict=True)
    offsets = [log(attention(position)) for position in positions] if all(positions) else []
    return Choice(moments[0], list(urls), list(chosen), offsets, max(settled))


def _showings(impression: Impression) -> list[_Showing]:
    if impression.forgotten:
        return []
    url, acted_at, position_at = impression.article.url, first_act(impression), impression.position_at
    if not acted_at:
        return [_Showing(moment, url, False, position, moment) for moment, position in position_at.items()]
    # An act that came from elsewhere stands for itself.
    answered = answered_showing(impression) or acted_at
    skips = [
        _Showing(moment, url, False, position, moment) for moment, position in position_at.items() if moment < answered
    ]
    return [*skips, _Showing(answered, url, not impression.less_at, position_at.get(answered, 0), acted_at)]
