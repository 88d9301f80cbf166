import random

import pytest

from r4_common.clock import HOUR
from r4_replay.engine import Engine
from r4_replay.layouts import read_log
from r4_replay.scored import PRIOR_ALONE, R4
from r4_replay.vectors import add_vectors
from r4_replay.world import World
from support.click_logs import LATER, made_up_visits, write_mind

CUT = LATER + 10 * HOUR + 120


@pytest.fixture
def run(tmp_path_factory, settings, loads):
    def run(visits, is_crowd):
        log = read_log(write_mind(tmp_path_factory.mktemp("log"), visits))
        add_vectors(log.articles.values(), settings)
        return Engine(World(log), is_crowd).run()

    return run


def scores(replayed, wanted):
    pairs = ((visit, key) for visit in replayed.visits for key in visit.shown)
    found = zip(pairs, replayed.scored.scores[R4].tolist(), strict=True)
    return {(visit.id, key): score for (visit, key), score in found if wanted(visit)}


def reclicked(visits, which):
    chance = random.Random(5)
    return [visit._replace(clicked=[chance.choice(visit.shown)]) if which(visit) else visit for visit in visits]


def promotions(replayed, before=2**33):
    return sum(0 < since < before for schedule in replayed.schedules.values() for since in schedule.since)


@pytest.mark.parametrize("is_crowd", [False, True], ids=["solo", "crowd"])
def test_changing_or_removing_later_events_leaves_earlier_scores_identical(run, is_crowd):
    visits = made_up_visits()
    whole = run(visits, is_crowd)
    assert promotions(whole, before=CUT)
    expected = scores(whole, lambda visit: visit.at <= CUT)
    # A visit's own click is a later event too.
    changed = run(reclicked(visits, lambda visit: visit.at >= CUT), is_crowd)
    removed = run([visit for visit in visits if visit.at <= CUT], is_crowd)
    for other in (changed, removed):
        assert scores(other, lambda visit: visit.at <= CUT) == expected
    assert scores(changed, lambda visit: visit.at > CUT) != scores(whole, lambda visit: visit.at > CUT)


@pytest.mark.parametrize("is_crowd", [False, True], ids=["solo", "crowd"])
def test_other_readers_clicks_count_only_in_a_crowd(run, is_crowd):
    visits = made_up_visits()
    both = visits, reclicked(visits, lambda visit: visit.reader != "0")
    before, after = (scores(run(log, is_crowd), lambda visit: visit.reader == "0") for log in both)
    assert before and (before == after) != is_crowd


@pytest.mark.parametrize("is_crowd", [False, True], ids=["solo", "crowd"])
def test_shuffled_clicks_lead_to_no_promotion(run, is_crowd):
    replayed = run(reclicked(made_up_visits(), lambda _: True), is_crowd)
    assert all(schedule.fits for schedule in replayed.schedules.values()) and not promotions(replayed)


def test_the_trees_add_to_the_prior_and_the_prior_to_newest_first(run):
    auc = {name: found["auc"].mean for name, found in run(made_up_visits(), True).scored.figures().items()}
    assert auc[R4] > auc[PRIOR_ALONE] + 0.02 > auc["newest first"] + 0.2
