"""What every model promises. A model joins by subclassing `ModelContract` as `Test...` and supplying `make`."""

import math
import random

import pytest

from r4_collab.model import Event, Query

ODD_IDS = ["007", "7", "NA", "-8845298781299428018", "a b:(c)"]
TEAS = [*ODD_IDS, *(f"tea-{n}" for n in range(7))]
TOOLS = [f"tool-{n}" for n in range(12)]


def two_crowds(users=80):
    """Even users view and like teas, odd users tools. Each also gives one item of the other kind a low score."""
    chance, events = random.Random(1), []
    for number in range(users):
        own, other = (TOOLS, TEAS) if number % 2 else (TEAS, TOOLS)
        scored = [(chance.choice(other), 1.0), *((item, 5.0) for item in chance.sample(own, 7))]
        for step, (item, score) in enumerate(scored):
            events.append(Event(f"u{number}", "view", item, 1_700_000_000 + 600 * step + number, score))
    return sorted(events, key=lambda event: event.timestamp)


EVENTS = two_crowds()


def query_of(user, **changes):
    history = [event for event in EVENTS if event.user == user]
    return Query(**{"user": user, "history": history, "exclude": frozenset(e.item for e in history), **changes})


def items(results):
    return [result.item for result in results]


class ModelContract:
    def make(self, events, folder):
        """Returns the model after it has learned `events`, a list of `Event`. `folder` is empty."""
        raise NotImplementedError

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, tmp_path_factory):
        return cls().make(EVENTS, tmp_path_factory.mktemp("model"))

    def test_results_are_distinct_ordered_and_explained(self, model):
        results = model.recommend(query_of("u0"), 4)
        assert len(set(items(results))) == len(results) == 4
        scores = [result.score for result in results]
        assert scores == sorted(scores, reverse=True)
        assert all(math.isfinite(result.score) and result.source and result.reason for result in results)

    def test_a_longer_list_starts_with_the_shorter_one(self, model):
        assert model.recommend(query_of("u0"), 50)[:3] == model.recommend(query_of("u0"), 3)

    def test_excluded_items_never_pad_the_list(self, model):
        best, *_ = items(model.recommend(query_of("u0"), 1))
        assert items(model.recommend(query_of("u0", exclude=frozenset(TEAS + TOOLS) - {best}), 3)) == [best]

    def test_among_confines_the_list(self, model):
        wanted = items(model.recommend(query_of("u0"), 4))[2:]
        assert set(items(model.recommend(query_of("u0", among=frozenset([*wanted, "unknown"])), 9))) == set(wanted)
        assert model.recommend(query_of("u0", among=frozenset()), 9) == []

    def test_ids_come_back_unchanged(self, model):
        offered = {item for n in range(0, 80, 2) for item in items(model.recommend(query_of(f"u{n}"), 30))}
        assert set(ODD_IDS) <= offered <= set(TEAS + TOOLS)

    def test_each_crowd_gets_its_own_kind(self, model):
        firsts = [model.recommend(query_of(f"u{n}"), 1)[0].item for n in range(80)]
        right = sum(item in (TOOLS if n % 2 else TEAS) for n, item in enumerate(firsts))
        assert right >= 60

    @pytest.mark.parametrize("query", [Query(), Query("nobody"), Query("new", [Event("new", "poke", "unknown")])])
    def test_the_unknown_is_no_error(self, model, query):
        assert set(items(model.recommend(query, 5))) <= set(TEAS + TOOLS)

    def test_similar_items_leave_out_the_item_and_the_excluded(self, model):
        first, *rest = items(model.similar("007", Query(), 5))
        assert "007" not in [first, *rest]
        assert items(model.similar("007", Query(exclude=frozenset([first])), 4)) == rest

    def test_an_unknown_item_has_no_similar_ones(self, model):
        assert model.similar("unknown", Query(), 5) == []
