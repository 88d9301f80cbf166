"""Co-visits among the latest events, which know of items that are newer than the build."""

import numpy as np

from r4_collab.arrays import Floats, Ints, sum_by
from r4_collab.pulse import Pulse

_STEPS = {1: 1.0, 2: 0.6, 3: 0.4, -1: 0.5, -2: 0.3}
"""How much an item counts that a user touched so many steps after another."""


def taste(pulse: Pulse, items: Ints, weights: Floats, size: int) -> tuple[Floats, Floats]:
    """For each item, the summed likeness of its recent users to someone who chose `items`; and their number."""
    users, touched, _ = pulse.recent
    touches = sum_by(touched, None, size)
    shared = np.zeros(size)
    shared[items] = weights / np.sqrt(1 + touches[items])
    likeness = sum_by(users, shared[touched], 0)[users] / np.sqrt(2 + np.bincount(users)[users])
    return sum_by(touched, likeness / max(likeness.mean() if len(users) else 0, 1e-9), size), touches


def following(pulse: Pulse, items: Ints, weights: Floats, size: int) -> Floats:
    """For each item, how often users lately went on to it from one of `items`, or the other way."""
    users, touched, _ = pulse.recent
    weight_of = np.zeros(size)
    weight_of[items] = weights
    was_there = np.zeros(users.max(initial=0) + 1, bool)
    was_there[users[weight_of[touched] > 0]] = True
    theirs = np.flatnonzero(was_there[users])
    theirs = theirs[np.argsort(users[theirs], kind="stable")]
    users, touched = users[theirs], touched[theirs]
    starts = np.flatnonzero(weight_of[touched])
    _, slots, counts = np.unique(touched[starts], return_inverse=True, return_counts=True)
    amounts = (weight_of[touched[starts]] / (counts[slots] + 2))[:, None] * list(_STEPS.values())
    ends = starts[:, None] + list(_STEPS)
    is_own = (ends >= 0) & (np.append(users, -1)[np.minimum(ends, len(users))] == users[starts, None])
    return sum_by(touched[ends[is_own]], amounts[is_own], size)
