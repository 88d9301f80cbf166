"""The learner without a broker."""

from collections.abc import Callable

import numpy as np

from r4_common.errors import R4Error
from r4_stream import core
from r4_stream.model import Floats, Model
from r4_stream.parameters import Parameters
from r4_stream.ratings import Ratings

# Compiled code hears no Ctrl-C, so it is given a slice at a time.
_SLICE = 200_000


def iterate(
    model: Model, ratings: Ratings, parameters: Parameters, first: bool, advance: Callable[[int], None] = lambda _: None
) -> Floats:
    """One iteration. The first also counts the ratings, and returns the error with which each was predicted."""
    count = len(ratings.scores)
    errors = np.empty(count if first else 0)
    rows = (model.users.rows, model.products.rows)
    for start in range(0, count, _SLICE):
        part = slice(start, start + _SLICE)
        users, products, scores = ratings.users[part], ratings.products[part], ratings.scores[part]
        core.sweep(*rows, users, products, scores, model.tally, parameters.rule, errors[part])
        advance(len(scores))
    touched = (rows[0][ratings.users], rows[1][ratings.products]) if count < _SLICE else rows
    if not all(np.isfinite(values).all() for values in (*touched, model.tally)):
        other_rule = ", or use --rule r4, which adapts to the scale of the scores" if parameters.plain else ""
        raise R4Error(f"Learning diverged. Lower --gamma and --bias-gamma{other_rule}.")
    return errors


def fold_in(model: Model, ratings: list[tuple[str, float]], parameters: Parameters) -> Floats:
    """The row of a user who gave these scores to known products. The model stays as it is."""
    row = np.zeros(model.products.rows.shape[1])
    for item, score in ratings * parameters.iterations:
        core.step(row, model.products.rows[model.products.index[item]], score, model.tally, parameters.rule)
    return row
