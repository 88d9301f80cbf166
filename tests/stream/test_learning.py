from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_collab.events import to_table
from r4_collab.model import Event
from r4_common.errors import R4Error
from r4_stream.learning import iterate
from r4_stream.model import BIAS, FACTORS, STEPS, Model, Table
from r4_stream.parameters import RULES, Parameters, parameters_of
from r4_stream.ratings import given_ratings, implied_ratings
from r4_stream.replay import replay
from support.ratings import made_up_ratings

EVENTS = made_up_ratings(9000)
TRAIN, TEST = EVENTS[:8000], EVENTS[8000:]


def learn(batches, parameters=RULES["r4"], convert=given_ratings):
    model = Model.empty(parameters.rank)
    for events in batches:
        iterate(model, convert(to_table(events), model), parameters, True)
    return model


def test_one_step_of_cofires_rule_by_hand():
    model = Model.empty(2)
    ratings = given_ratings(to_table([Event("u", "rate", "p", 0, 4.0)]), model)
    user, product = model.users.rows[0], model.products.rows[0]
    user[FACTORS:], product[FACTORS:], user[STEPS], product[STEPS] = [1, 0], [0.5, 2], 1, 1
    rule = Parameters(rank=2, gamma=0.1, bias_gamma=0.1, regularisation=0.5, plain=True)

    assert iterate(model, ratings, rule, True).tolist() == [3.5]
    # The mean is now 4, so the product's error is -0.5. The user then meets the new product: -0.425 + 0.05.
    assert [product[BIAS], *product[FACTORS:]] == pytest.approx([-0.05, 0.425, 1.9])
    assert [user[BIAS], *user[FACTORS:]] == pytest.approx([-0.0375, 0.95 - 0.0375 * 0.425, -0.0375 * 1.9])


def test_each_rating_is_predicted_before_it_is_learned():
    before, last = learn([TRAIN[:-1]]), TRAIN[-1]
    errors = replay(to_table(TRAIN), Parameters()).errors
    assert errors[-1] == pytest.approx(last.score - before.predict(last.user, last.item).score)


def test_noise_cannot_be_predicted():
    scores = np.random.default_rng(0).normal(size=len(TRAIN))
    noise = [event._replace(score=score) for event, score in zip(TRAIN, scores, strict=True)]
    report = replay(to_table(noise), Parameters(iterations=3)).report
    assert report["rmse"] > report["baseline_rmse"]


def test_the_default_rule_beats_the_mean_and_cofires():
    ours, theirs = (replay(to_table(TRAIN), RULES[name]).report for name in ("r4", "cofire"))
    assert ours["rmse"] < 0.9 * ours["baseline_rmse"]
    assert ours["rmse"] < 0.9 * theirs["rmse"]


def test_further_iterations_lower_the_held_out_error_and_are_not_counted():
    once, often = (replay(to_table(TRAIN), Parameters(iterations=n), to_table(TEST)).report for n in (1, 3))
    first, second, third = often["test_rmse_by_iteration"]
    assert once["test_rmse"] == first > second > third
    assert (often["ratings"], often["rmse"]) == (once["ratings"], once["rmse"])


@pytest.mark.parametrize("scale", [1e-4, 20, 1e6])
def test_the_defaults_fit_any_scale_of_scores(scale):
    scaled = [event._replace(score=event.score * scale) for event in TRAIN]
    assert learn([scaled]).summary()["rmse"] / scale == pytest.approx(learn([TRAIN]).summary()["rmse"], rel=1e-3)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc"), st.floats(-1e9, 1e9)), min_size=1))
def test_no_finite_scores_make_the_default_rule_diverge(rows):
    model = learn([[Event(user, "rate", item, 0, score) for user, item, score in rows]] * 20)
    assert np.isfinite(model.scores("a")).all()


def test_divergence_is_an_error_and_not_a_result():
    with pytest.raises(R4Error, match="diverged"):
        learn([[event._replace(score=event.score * 1000) for event in TRAIN]], RULES["cofire"])


@pytest.mark.parametrize("convert", [given_ratings, implied_ratings])
@given(cuts=st.sets(st.integers(1, 299), max_size=5))
def test_how_a_log_is_cut_into_batches_changes_nothing(convert, cuts):
    edges = [0, *sorted(cuts), 300]
    pieces = learn([TRAIN[start:end] for start, end in pairwise(edges)], convert=convert)
    whole = learn([TRAIN[:300]], convert=convert)
    assert pieces.products.ids == whole.products.ids
    assert np.array_equal(pieces.products.rows, whole.products.rows)


def test_an_event_implies_a_one_against_other_items_and_a_dislike_a_zero():
    model = Model.empty(1)
    model.products.add([f"old-{n}" for n in range(1000)])
    ratings = implied_ratings(to_table([Event("u", "view", "new"), Event("u", "less", "dull")]), model)
    names = [model.products.ids[position].partition("-")[0] for position in ratings.products]
    assert list(zip(names, ratings.scores, strict=True)) == [("new", 1), *[("old", 0)] * 3, ("dull", 0)]


def test_a_fallback_carries_its_name():
    model = learn([TRAIN])
    answers = [model.predict(user, item) for user in ("1", "nobody") for item in ("1", "nothing")]
    assert [answer.source for answer in answers] == ["stream", "user-mean", "item-mean", "mean"]
    assert answers[-1].score == pytest.approx(np.mean([event.score for event in TRAIN]))


@given(st.lists(st.integers(0, 3), max_size=12), st.integers(0, 13), st.sets(st.integers(0, 14)))
def test_the_best_are_those_of_a_full_sort(scores, n, excluded):
    table = Table("p", 1)
    table.add([str(position) for position in range(len(scores))])
    allowed = [(str(position), score) for position, score in enumerate(scores) if position not in excluded]
    assert table.best(np.array(scores, float), n, map(str, excluded)) == sorted(allowed, key=lambda x: -x[1])[:n]


def test_options_beat_variables_which_beat_the_rule():
    variables = {"R4_STREAM_RULE": "cofire", "R4_STREAM_RANK": "4", "R4_STREAM_GAMMA": "0.5"}
    assert parameters_of(variables, gamma=0.02, rank=None) == Parameters(4, 0.02, 0.02, 0.001, 1, True)


@pytest.mark.parametrize(
    ("name", "value"), [("RANK", "0"), ("RANK", "2.5"), ("GAMMA", "nan"), ("LAMBDA", "much"), ("RULE", "best")]
)
def test_a_bad_variable_is_named(name, value):
    with pytest.raises(R4Error, match=f"R4_STREAM_{name}"):
        parameters_of({f"R4_STREAM_{name}": value})
