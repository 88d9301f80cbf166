import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.clock import DAY, HOUR
from r4_common.records import Impression
from r4_rank.catalog import Catalog
from r4_rank.history import History
from r4_rank.learner import Learner, current_weights
from r4_rank.parameters import Parameters
from r4_rank.prior import DEFAULTS, SIGNALS
from r4_rank.ranking import Ranking
from r4_rank.rivals import supposed_visit
from r4_rank.scorer import Scorer
from r4_train.examples import examples_of
from support.reading import NOW, TOPICS, article

ARTICLES = [article(TOPICS[number * 5 % 8], number, age=(number + 1) * 2 * HOUR) for number in range(400)]
CATALOG = Catalog(ARTICLES)
AGES = np.array([signal.cause == "age" for signal in SIGNALS.values()])


def weights(impressions):
    return current_weights(History(CATALOG, impressions), None, NOW, Parameters())


def cost_of_age(impressions, time_weight=0.5):
    """In log-odds, of being four days old and not two hours."""
    history = History(CATALOG, impressions)
    ranking = Ranking(history, None, np.array([0, 47]), NOW, Parameters(time_weight=time_weight), weights(impressions))
    return float(-np.diff(ranking.terms["age"])[0])


def visits(count, chosen, places=None):
    """Each shows six articles, from a few hours to five days old."""
    found = []
    for visit in range(count):
        shown = ARTICLES[60 * (visit // 10) + visit % 10 :][:60:10]
        at = shown[0].published_at + HOUR
        for index, item in enumerate(shown):
            positions = [places[index]] if places else []
            found.append(Impression(item, [at], (at + 9) * (index == chosen), positions=positions))
    return found


def test_without_reading_the_weights_are_the_defaults():
    assert np.array_equal(weights([]), [DEFAULTS] * 2)


def test_the_age_curve_moves_from_the_first_click_and_further_with_more():
    costs = [cost_of_age(each) for each in (visits(10, 0), [], visits(1, 5), visits(5, 5), visits(30, 5))]
    assert costs == sorted(costs, reverse=True) and costs[-1] < 0


def test_a_click_at_the_top_teaches_less_than_one_far_down():
    at_the_top, far_down = (visits(10, 5, places) for places in ([6, 5, 4, 3, 2, 1], [1, 2, 3, 4, 5, 20]))
    assert cost_of_age(far_down) < cost_of_age(at_the_top)


@pytest.mark.parametrize(("delay", "is_steeper"), [(600, True), (5 * DAY, False)])
def test_reading_without_showings_teaches_the_age_curve(delay, is_steeper):
    reading = [Impression(item, opened_at=item.published_at + delay) for item in ARTICLES[70:270:10]]
    change = (weights(reading).among_all - DEFAULTS)[AGES].sum()
    assert change < -0.5 if is_steeper else change > 0.5


def test_reads_that_were_marked_together_teach_no_age():
    assert np.array_equal(weights([Impression(item, opened_at=NOW - 60) for item in ARTICLES[100:130]]), [DEFAULTS] * 2)


def test_more_freshness_works_also_for_a_reader_who_likes_old_articles():
    assert cost_of_age(visits(30, 5), 0.8) > cost_of_age(visits(30, 5)) + 2


def test_training_sees_the_weights_that_serving_saw():
    history = History(CATALOG, [*visits(12, 4), Impression(ARTICLES[300], opened_at=NOW - 20 * DAY)])
    examples_of(learner := Learner(history, None, Parameters()), history.visits)
    trained_on = [(learner.among_all(visit.at), learner.on_a_page(visit.at)) for visit in history.visits]
    served = [current_weights(history, None, visit.at, Parameters()) for visit in history.visits]
    assert np.allclose(trained_on, served, atol=1e-5) and len(np.unique(trained_on, axis=0)) == 12


def test_reading_elsewhere_picks_the_pages_and_real_visits_order_them():
    shown = visits(10, 5)
    elsewhere = [Impression(item, opened_at=item.published_at + 600) for item in ARTICLES[70:270:10]]
    among_all, on_a_page = weights(shown + elsewhere)
    assert among_all[AGES].sum() < on_a_page[AGES].sum() - 0.5


@given(st.integers(0, 380), st.integers(1, 40 * DAY))
def test_rivals_had_appeared_were_unread_and_stand_for_all_the_others(row, delay):
    at, closed = ARTICLES[row].published_at + delay, ARTICLES[row + 1]
    history = History(CATALOG, [Impression(ARTICLES[row], opened_at=at), Impression(closed, opened_at=at - 1)])
    visit = supposed_visit(history, row, at)
    pool = {item.url for item in ARTICLES if item.published_at < at} - {closed.url}
    assert visit.urls[0] == ARTICLES[row].url and len(set(visit.urls)) == len(visit.urls) and set(visit.urls) <= pool
    assert 0.6 < np.exp(visit.offsets).sum() / len(pool) < 1.5


@given(st.lists(st.tuples(st.integers(0, 399), st.integers(1, 9 * DAY), st.booleans()), max_size=40))
def test_any_reading_gives_finite_scores(acts):
    met = {row: Impression(ARTICLES[row], [NOW - ago // 9999 - 1], (NOW - ago) * opens) for row, ago, opens in acts}
    history = History(CATALOG, list(met.values()))
    ranking = Ranking(history, None, np.arange(50), NOW, Parameters(), weights(list(met.values())))
    assert np.isfinite(ranking.scores(Scorer())).all()
