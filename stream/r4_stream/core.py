"""The learning rule, compiled. Both learners, with and without Kafka, change a row only through this file."""

import math
from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

from r4_stream.model import BIAS, COUNT, FACTORS, SEED, SQUARED_ERROR, SQUARES, STEPS, TOTAL, Floats, Indexes
from r4_stream.parameters import Rule

_Function = TypeVar("_Function", bound=Callable[..., object])

START_WIDTH = 0.1
# A young bias is the average of its errors so far and of this many zeros.
BIAS_PRIOR = 5.0


def _compiled(function: _Function) -> _Function:
    return cast(_Function, numba.njit(cache=True, nogil=True, inline="always", error_model="numpy")(function))


@_compiled
def _mean_and_spread(tally: Floats, score: float) -> tuple[float, float]:
    """Until the scores differ, the one at hand stands in for their scale."""
    mean = tally[TOTAL] / tally[COUNT] if tally[COUNT] else score
    variance = tally[SQUARES] / tally[COUNT] - mean * mean if tally[COUNT] else 0.0
    if variance > 1e-12 * mean * mean:
        return mean, math.sqrt(variance)
    return mean, abs(score) / 3 if score else 1.0


@_compiled
def _estimate(one: Floats, other: Floats, mean: float) -> float:
    total: float = mean + one[BIAS] + other[BIAS]
    for k in range(FACTORS, len(one)):
        total += one[k] * other[k]
    return total


@_compiled
def start(row: Floats, score: float, tally: Floats, rule: Rule) -> None:
    """Draws a new row's factors from its seed, so that an id starts alike in every process."""
    plain = rule[3]
    width = START_WIDTH * math.sqrt(_mean_and_spread(tally, score)[1])
    state = np.uint64(row[SEED])
    for k in range(FACTORS, len(row)):
        state = (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(0x9E3779B97F4A7C15)
        uniform = float(state >> np.uint64(11)) / 2.0**53
        row[k] = uniform if plain else (2 * uniform - 1) * width


@_compiled
def observe(user: Floats, product: Floats, score: float, overall: Floats, tally: Floats) -> float:
    """Predicts a rating not yet learned, with the mean of `overall`, and counts it in `tally`. Returns the error."""
    error = score - _estimate(user, product, overall[TOTAL] / max(overall[COUNT], 1.0))
    tally[COUNT] += 1
    tally[TOTAL] += score
    tally[SQUARES] += score * score
    tally[SQUARED_ERROR] += error * error
    return error


@_compiled
def step(own: Floats, other: Floats, score: float, tally: Floats, rule: Rule) -> None:
    """One gradient step on `own`."""
    gamma, bias_gamma, regularisation, plain = rule
    mean, spread = _mean_and_spread(tally, score)
    error = score - _estimate(own, other, mean)
    pull = gamma * error
    if not plain:
        length = 0.0
        for k in range(FACTORS, len(other)):
            length += other[k] * other[k]
        # Dividing by the spread makes one gamma fit every scale; the second term keeps a step from overshooting.
        pull /= max(spread, gamma * length)
        if bias_gamma:
            bias_gamma = max(bias_gamma, 1 / (own[STEPS] + BIAS_PRIOR))
    for k in range(FACTORS, len(own)):
        own[k] += pull * other[k] - gamma * regularisation * own[k]
    own[BIAS] += bias_gamma * (error - regularisation * own[BIAS])
    own[STEPS] += 1


@_compiled
def sweep(
    user_rows: Floats,
    product_rows: Floats,
    users: Indexes,
    products: Indexes,
    scores: Floats,
    tally: Floats,
    rule: Rule,
    errors: Floats,
) -> None:
    """Learns ratings in order. On their first iteration `errors` receives the error of each; later it is empty."""
    for i in range(len(scores)):
        user, product, score = user_rows[users[i]], product_rows[products[i]], scores[i]
        if not user[STEPS]:
            start(user, score, tally, rule)
        if not product[STEPS]:
            start(product, score, tally, rule)
        if len(errors):
            errors[i] = observe(user, product, score, tally, tally)
        step(product, user, score, tally, rule)
        step(user, product, score, tally, rule)
