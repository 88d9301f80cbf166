from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from r4_collab.exports.files import vav_lines
from r4_collab.model import Event
from r4_collab.models import vav
from support.shop import fitted, named_links

views = st.tuples(*map(st.sampled_from, ("abc", ["view", "view", "buy"], "1234", range(25)))).map(
    lambda row: Event(*row)
)


def degrees(events, folder, **options):
    model = fitted(vav, events, folder, **options)
    return named_links(model.links, model.catalog.items)


def test_going_back_adds_one_in_both_directions(tmp_path):
    events = [Event("u", "view", item, time) for time, item in enumerate("121")]
    assert degrees(events, tmp_path) == {"1": [("2", 1)], "2": [("1", 1)]}


def test_the_interval_includes_its_end(tmp_path):
    events = [Event("u", "view", "a", 100), Event("u", "view", "b", 160), Event("u", "view", "c", 221)]
    assert degrees(events, tmp_path, interval=60) == {"a": [("b", 1)], "b": [("a", 1)]}


@settings(max_examples=20)
@given(events=st.lists(views, min_size=10, max_size=40), interval=st.integers(0, 8))
def test_degrees_equal_brute_force(tmp_path_factory, events, interval):
    viewed = [event for event in events if event.action == "view"]
    together = {
        (one.user, one.item, other.item)
        for one in viewed
        for other in viewed
        if one.user == other.user and one.item != other.item and abs(one.timestamp - other.timestamp) <= interval
    }
    found = degrees(events, tmp_path_factory.mktemp("vav"), interval=interval, view_action="view")
    assert {(a, b): degree for a, row in found.items() for b, degree in row} == Counter(key[1:] for key in together)


def test_the_text_lists_neighbours_by_falling_degree(tmp_path):
    visits = {"u1": ["a", "b-1", "c d"], "u2": ["a", "c d"]}
    model = fitted(vav, [Event(user, "view", item) for user, items in visits.items() for item in items], tmp_path)
    assert list(vav_lines(model)) == ['a\t"c d" 2 b-1 1\n', 'b-1\ta 1 "c d" 1\n', "c d\ta 2 b-1 1\n"]


def test_a_bot_is_capped(tmp_path):
    model = fitted(vav, [Event("bot", "view", str(n), 0) for n in range(100_000)], tmp_path)
    assert len(model.links.targets) == vav.MAX_VIEWS_PER_INTERVAL * (vav.MAX_VIEWS_PER_INTERVAL - 1)
