from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_train.metrics import Ranks, estimate

VISIT = st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=2, max_size=5).filter(
    lambda rows: len({label for _, label in rows}) == 2
)


def by_definition(rows):
    """The mean over every order that the scores allow."""
    found = []
    for order in permutations(rows):
        if [score for score, _ in order] == sorted((score for score, _ in rows), reverse=True):
            clicks, skips = ([n for n, row in enumerate(order, 1) if row[1] == label] for label in (True, False))
            best = sum(1 / np.log2(n + 1) for n in range(1, min(len(clicks), 2) + 1))
            ndcg = sum(1 / np.log2(n + 1) for n in clicks if n <= 2) / best
            found.append([np.mean([c < s for c in clicks for s in skips]), np.mean([1 / n for n in clicks]), ndcg])
    return np.mean(found, axis=0)


@given(st.lists(VISIT, min_size=1, max_size=3))
def test_the_measures_agree_with_their_definitions(visits):
    scores, labels = np.array([row for visit in visits for row in visit], float).T
    ranks = Ranks(scores, labels == 1, np.array([len(visit) for visit in visits]))
    assert np.allclose(np.column_stack([ranks.auc(), ranks.mrr(), ranks.ndcg(2)]), list(map(by_definition, visits)))


def test_repeating_a_readers_visits_does_not_narrow_the_interval():
    values = np.array([0.2, 0.9, 0.4, 0.7])
    assert estimate(values) == pytest.approx((0.55, 1.96 * values.std(ddof=1) / 2))
    assert estimate(np.repeat(values, 50), np.repeat(np.arange(4), 50)) == pytest.approx(estimate(values))
