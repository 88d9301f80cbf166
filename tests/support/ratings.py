"""Made-up ratings with a known structure: biases, three hidden factors and noise."""

import csv

import numpy as np

from r4_collab.model import Event


def made_up_ratings(count, users=150, items=100, seed=1, noise=0.3):
    chance = np.random.default_rng(seed)
    user, item = chance.integers(users, size=count), chance.integers(items, size=count)
    taste = (chance.normal(size=(users, 3))[user] * chance.normal(size=(items, 3))[item]).sum(axis=1) * 0.4
    biases = chance.normal(0, 0.4, users)[user] + chance.normal(0, 0.4, items)[item]
    scores = np.round(3 + biases + taste + chance.normal(0, noise, count), 2)
    # Users and items share their ids, as they do in MovieLens.
    rows = enumerate(zip(user.tolist(), item.tolist(), scores.tolist(), strict=True))
    return [Event(str(u), "rate", str(i), 1_700_000_000 + n, score) for n, (u, i, score) in rows]


def write_log(path, events):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([Event._fields, *events])
    return path
