"""Events to ratings. An event without a score becomes a 1, set against a few items at 0."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from r4_collab.events import Table as Events
from r4_collab.model import DISLIKES, IMPRESSIONS
from r4_common.console import log
from r4_common.errors import R4Error
from r4_stream.model import MAX_SCORE, SEED, Floats, Indexes, Model, Table

CONTRASTS = 3
_IS_ACT = ~pc.field("action").isin(IMPRESSIONS)


class Ratings(NamedTuple):
    """Users and products are positions in a model's tables."""

    users: Indexes
    products: Indexes
    scores: Floats


def scored(events: Events) -> Events:
    events = events.filter(_IS_ACT)
    usable = events.filter(pc.abs(pc.field("score")) <= MAX_SCORE)
    if left_out := len(events) - events["score"].null_count - len(usable):
        log.warning("Left out %d events with a score beyond ±%g.", left_out, MAX_SCORE)
    return usable


def unscored(events: Events) -> Events:
    return events.filter(_IS_ACT & pc.field("score").is_null())


def choose_ratings(events: Events, model: Model) -> tuple[Ratings, bool]:
    """A file's scores if it has any, else those its events imply; and whether they are implied."""
    events = events.filter(_IS_ACT)
    if implied := events["score"].null_count == len(events):
        ratings = implied_ratings(events, model)
    else:
        ratings = given_ratings(scored(events), model)
    if not len(ratings.scores):
        raise R4Error("The log holds nothing to learn. Give a file with user, item and score columns.")
    if implied:
        log.warning(
            "The log has no scores, so each event counts as 1 and %d other items as 0. If a column holds scores,"
            " name it with --score-column.",
            CONTRASTS,
        )
    elif events["score"].null_count:
        log.warning("Left out %d events without a score.", events["score"].null_count)
    return ratings, implied


def given_ratings(events: Events, model: Model) -> Ratings:
    """Adds the events' ids to the model."""
    scores = np.array(events["score"], np.float64)
    return Ratings(_enrol(events["user"], model.users), _enrol(events["item"], model.products), scores)


def implied_ratings(events: Events, model: Model) -> Ratings:
    """The contrasts are drawn from the items known by then, and do not depend on how the log is cut into batches."""
    known_before = len(model.products.ids)
    users, products = _enrol(events["user"], model.users), _enrol(events["item"], model.products)
    known = np.maximum(np.maximum.accumulate(products) + 1, known_before).astype(np.uint64)
    liked = ~np.array(pc.is_in(events["action"], pa.array(DISLIKES)), bool)

    state = model.users.rows[users, SEED].astype(np.uint64) << 32 | model.products.rows[products, SEED].astype(
        np.uint64
    )
    state += np.array(events["timestamp"], np.uint64)
    columns = [products]
    for _ in range(CONTRASTS):
        state = (state ^ state >> 29) * np.uint64(0xBF58476D1CE4E5B9) + 1
        columns.append(((state >> 32) % known).astype(np.int64))
    drawn = np.stack(columns, axis=1)
    kept = (drawn != products[:, None]) & liked[:, None]
    kept[:, 0] = True
    scores = np.zeros(drawn.shape)
    scores[:, 0] = liked
    return Ratings(np.repeat(users, kept.sum(axis=1)), drawn[kept], scores[kept])


def held_out_rmse(model: Model, events: Events) -> float:
    """Over every event with a score, those of unknown users and items included."""
    squares = 0.0
    if not len(events := scored(events)):
        raise R4Error("The --test file has no scores to compare with. Give one with a score column.")
    for batch in events.to_batches(100_000):
        users, products = model.users.find(batch["user"].to_pylist()), model.products.find(batch["item"].to_pylist())
        squares += float(np.square(batch["score"].to_numpy() - model.estimate(users, products)).sum())
    return float(np.sqrt(squares / len(events)))


def _enrol(ids: pa.ChunkedArray, table: Table) -> Indexes:
    encoded = ids.dictionary_encode().combine_chunks()
    positions: Indexes = table.add(encoded.dictionary.to_pylist())[encoded.indices.to_numpy()]
    return positions
