"""Moments of a log at which a list would have been asked for, each with what the user chose next."""

import numpy as np

from r4_collab.dataset import Dataset
from r4_collab.holdout import Case
from r4_common.clock import HOUR

_MOST_WANTED = 10


def cases_between(data: Dataset, start: float, end: float, limit: int) -> list[Case]:
    """In the order of time. Each visit gets one before any gets two, so that heavy users do not crowd out the rest.

    A list is made up to an hour before a choice, since pages stay open and lists are cached.
    """
    chance = np.random.default_rng(0)
    primary = data.where(data.catalog.is_primary(data.actions))
    choices = np.sort(primary.first_touches())
    users, items, times = primary.users[choices], primary.items[choices], primary.times[choices]
    within = chance.permutation(np.flatnonzero((times >= start) & (times < end)))
    visits = users[within].astype(np.int64) << 32 | times[within] // HOUR
    order = np.argsort(visits, kind="stable")
    turns = np.empty(len(within), np.int64)
    turns[order] = np.arange(len(within)) - visits[order].searchsorted(visits[order])
    cases: dict[tuple[int, int], Case] = {}
    for choice in within[np.argsort(turns, kind="stable")][: 3 * limit].tolist():
        user, chosen_at = int(users[choice]), int(times[choice])
        # Half wait for seconds, and half for a good part of the hour.
        wait = HOUR * chance.random() ** chance.choice([1, 6])
        moment = max(chosen_at - int(wait), start)
        span = data.span(user)
        known = slice(span.start, span.start + int(data.times[span].searchsorted(moment)))
        if (user, known.stop) not in cases:
            own = slice(*users.searchsorted(np.array([user, user + 1], users.dtype)))
            had, coming = times[own].searchsorted([moment, chosen_at + HOUR])
            history = data.history_in(known)
            cases[user, known.stop] = Case(
                user, history, items[own][:had], items[own][had:coming][:_MOST_WANTED], moment
            )
        if len(cases) == limit:
            break
    return sorted(cases.values(), key=lambda case: case.moment)
