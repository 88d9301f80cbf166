import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_collab.api import Event, Query, Recommender
from r4_collab.arrays import best
from r4_collab.builds import current_build
from r4_collab.models import als, graph, llr, popular, vav
from r4_collab.models import next as next_item
from r4_common import clock
from support.model_contract import EVENTS, TEAS, TOOLS, ModelContract, items, query_of, two_crowds
from support.shop import built, fitted


class TestLlr(ModelContract):
    def make(self, events, folder):
        return fitted(llr, events, folder)


class TestVav(ModelContract):
    def make(self, events, folder):
        return fitted(vav, events, folder)


class TestGraph(ModelContract):
    def make(self, events, folder):
        return fitted(graph, events, folder)

    def test_each_crowd_gets_its_own_kind(self, model):
        """An item scores by its best source alone, so one stray view would count as much as all the others."""
        for n in range(80):
            liked = [event for event in query_of(f"u{n}").history if event.score > 1]
            assert model.recommend(query_of(f"u{n}", history=liked), 1)[0].item in (TOOLS if n % 2 else TEAS)


class TestAls(ModelContract):
    def make(self, events, folder):
        return fitted(als, events, folder)


class TestNext(ModelContract):
    def make(self, events, folder):
        return fitted(next_item, events, folder)

    def test_it_knows_which_item_came_after_which(self, tmp_path):
        series = [f"volume {number}" for number in range(6)]
        model = self.make(
            [Event(user, "buy", item, time) for user in "abc" for time, item in enumerate(series)], tmp_path
        )
        history = [Event("new", "buy", "volume 0", 1), Event("new", "buy", "volume 3", 2)]
        first, second = model.recommend(Query(history=history, exclude=frozenset(["volume 0", "volume 3"])), 2)
        assert (first.item, second.item, first.reason) == ("volume 4", "volume 5", "often comes after volume 3")


class TestPopular(ModelContract):
    def make(self, events, folder):
        return fitted(popular, events, folder)

    def test_each_crowd_gets_its_own_kind(self, model):
        """Not here: the history makes no difference."""
        assert model.recommend(query_of("u0", exclude=frozenset()), 9) == model.recommend(Query(), 9)


class TestBlend(ModelContract):
    def make(self, events, folder):
        return current_build(built(two_crowds(160), folder))[1].model("blend")

    def test_the_ranker_answers_and_names_the_model_behind_each_reason(self, model):
        results = model.recommend(query_of("u0"), 3)
        assert {result.source for result in results} == {"blend"}
        assert all(
            result.reason.endswith(("(llr)", "(als)", "(vav)", "(next)", "(covisits)", "(followed)"))
            for result in results
        )

    def test_a_history_that_leaves_no_candidate_gives_nothing(self, model):
        assert model.recommend(query_of("u0", exclude=frozenset(event.item for event in EVENTS)), 3) == []


class TestBlendWithoutRanker(ModelContract):
    def make(self, events, folder):
        return current_build(built([event._replace(timestamp=0) for event in two_crowds(24)], folder))[1].model("blend")

    def test_it_says_that_it_is_a_fallback(self, model):
        [first] = model.recommend(query_of("u0"), 1)
        assert first.source == "fallback:formula"


def test_popular_prefers_the_recent_and_counts_a_user_once(tmp_path):
    now = 1_700_000_000
    old = [Event(f"u{n}", "view", "old", now - 2000 * clock.DAY) for n in range(9)]
    new = [Event(f"u{n}", "view", "new", now) for n in range(3)]
    bot = [Event("bot", "view", "pushed", now - n) for n in range(50)]
    assert items(fitted(popular, old + new + bot, tmp_path).recommend(Query(), 3)) == ["new", "pushed", "old"]


def test_a_date_in_the_future_does_not_age_everything_else(tmp_path):
    events = [Event(f"u{n}", "view", "today", 1000) for n in range(3)] + [Event("u", "view", "typo", 7_000_000_000)]
    with clock.set_to(1000):
        assert items(fitted(popular, events, tmp_path).recommend(Query(), 1)) == ["today"]


@pytest.mark.parametrize("telling", ["cart", "wish"])
def test_held_out_events_decide_which_action_weighs_more(tmp_path, telling):
    """Every user buys the item that they took one action on; the other action is noise."""
    chance, events = random.Random(0), []
    noise = ({"cart", "wish"} - {telling}).pop()
    for user in map(str, range(100)):
        wanted, *others = (f"item-{n}" for n in chance.sample(range(60), 7))
        steps = [("buy", others.pop()), (telling, wanted), *((noise, item) for item in others), ("buy", wanted)]
        events += (Event(user, action, item, time) for time, (action, item) in enumerate(steps, 1))
    settings = built(events, tmp_path, primary="buy", models=("llr",))
    history = [Event("", noise, "item-1", 1), Event("", telling, "item-2", 1)]
    [first] = Recommender(settings).recommend(history=history, n=1)
    assert (first.item, first.reason) == ("item-2", f"your {telling} of this item")


def test_secondary_links_reach_a_user_who_has_bought_nothing(tmp_path):
    events = [Event(f"u{n}", "search", f"word-{n % 3}") for n in range(9)]
    events += [Event(f"u{n}", "buy", f"item-{n % 3}") for n in range(9)]
    query = Query(history=[Event("new", "search", "word-1")])
    crossed = fitted(llr, events, tmp_path / "crossed", primary="buy").recommend(query, 5)
    assert [(found.item, found.reason) for found in crossed] == [("item-1", "often goes with your search of word-1")]
    assert fitted(llr, events, tmp_path / "plain", primary="buy", secondary=()).recommend(query, 5) == []


@given(st.lists(st.integers(-2, 9), min_size=70), st.integers(0, 6))
def test_the_best_are_those_of_a_full_sort(scores, n):
    expected = sorted((place for place, score in enumerate(scores) if score > 0), key=lambda place: -scores[place])
    assert best(np.array(scores, float), n).tolist() == expected[:n]
