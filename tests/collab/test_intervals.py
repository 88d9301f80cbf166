import numpy as np
import pytest

from benchmarks.audiences import Audience, ours, simulate, t_test
from r4_collab.intervals import LEVEL, Sample, differences, is_mismatched


@pytest.mark.parametrize(
    "audience",
    [
        Audience(600, 60, is_closed=True),
        Audience(2000, 14, weights=(1, 1, 1)),
        Audience(3000, 14, weights=(9, 1), conversion=0.002),
    ],
)
def test_daily_looks_at_equal_arms_seldom_alarm_where_a_t_test_often_does(audience):
    alarms, naive = (runs.alarms.any(axis=1).mean() for runs in simulate(audience, [ours, t_test], 2, 60))
    assert alarms <= LEVEL < naive / 2


def test_a_planted_difference_is_found_and_its_size_is_right():
    (runs,) = simulate(Audience(4000, 14, lift=0.5), [ours], 2, 50)
    assert runs.found.any(axis=1).mean() > 0.9
    assert runs.missed.any(axis=1).mean() <= LEVEL


def test_more_arms_and_more_days_widen_an_interval():
    arm = Sample(2000, 200, 200)
    plain, more_arms, later = (differences([arm] * n, day)[0].high for n, day in ((2, 7), (5, 7), (2, 70)))
    assert 1.96 * (2 * 0.09 / 2000) ** 0.5 < plain < min(more_arms, later)


def test_little_data_claims_little():
    assert differences([Sample(29, 0, 0), Sample(1000, 1000, 1000)], 1) == [None]
    (nothing_seen,) = differences([Sample(100, 0, 0), Sample(100, 0, 0)], 1)
    assert nothing_seen.low < -0.03 and nothing_seen.high > 0.03


def test_a_mismatch_is_noticed_and_chance_is_not():
    for weights in ((1, 1), (1, 200), (3, 2, 1)):
        days = np.random.default_rng(0).multinomial(100, np.divide(weights, sum(weights)), (100, 30)).cumsum(axis=1)
        assert not any(is_mismatched(users, weights, day) for run in days.tolist() for day, users in enumerate(run, 1))
    assert is_mismatched([10_000, 9_000], (1, 1), 14)
    assert is_mismatched([60, 0], (1, 1), 1)
    assert not is_mismatched([0, 0], (1, 1), 1)
