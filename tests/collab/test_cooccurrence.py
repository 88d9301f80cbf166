import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from r4_collab import engine
from r4_collab.cooccurrence import LLR, Linking, derive_acts, derive_links
from r4_collab.database import connect
from r4_collab.links import Links, pairs_between
from r4_collab.model import Event
from support.shop import PHONE_EVENTS, PHONES, named_links, training

logs = st.lists(st.tuples(*map(st.sampled_from, ("abcdefgh", "xy", "123456"))).map(lambda row: Event(*row)), min_size=8)


def links_of(events, source, target, cap=100, **linking):
    with training(events) as given:
        catalog = given.data.catalog
        for table, action in (("sources", source), ("targets", target)):
            derive_acts(given.engine, table, catalog.action_number(action), cap)
        derive_links(given.engine, "links", "sources", "targets", Linking(len(given.data.user_ids), cap, **linking))
        return named_links(Links.read(given.engine, "links", catalog.size), catalog.items)


def entropy(*counts):
    return sum(counts) * math.log(sum(counts)) - sum(count * math.log(count) for count in counts if count)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((1, 0, 0, 1), 2.772589),
        ((10, 0, 0, 10), 27.72589),
        ((5, 1995, 0, 100000), 39.33052),
        ((1000, 1995, 1000, 100000), 4730.737),
        ((1000, 1000, 1000, 100000), 5734.343),
        ((1000, 1000, 1000, 99000), 5714.932),
    ],
)
def test_mahouts_values(cells, expected):
    margins = [cells[0], cells[0] + cells[1], cells[0] + cells[2], sum(cells)]
    [(found,)] = (
        connect().execute(f"SELECT {LLR} FROM (VALUES (?, ?, ?, ?)) t(k, a, b, n)", [*map(float, margins)]).fetchall()
    )
    assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("purchase", [[3, 2, 0, 1, 0], [1, 0, 2, 3, 0], [0, 0, 0, 0, 1], [3, 1, 1, 3, 0]]),
        ("view", [[7, 4, 4, 7, 1], [7, 4, 4, 7, 1], [1, 1, 1, 1, 2], [6, 3, 3, 6, 0]]),
    ],
)
def test_solr_recommenders_known_answers(action, expected):
    links = links_of(PHONE_EVENTS, action, "purchase", similarity="cooccurrence")
    scores = np.zeros((4, 5))
    for event in (event for event in PHONE_EVENTS if event.action == action):
        for target, count in links[event.item]:
            scores[int(event.user[1]) - 1, PHONES.index(target)] += count
    assert scores.tolist() == expected


@settings(max_examples=20)
@given(logs, st.sampled_from(["loglikelihood", "cosine", "tanimoto_coefficient"]))
def test_links_equal_brute_force(events, similarity):
    n, expected = len({event.user for event in events}), {}
    for source in "123456":
        for target in "123456":
            a, b = ({e.user for e in events if (e.action, e.item) == key} for key in (("x", source), ("y", target)))
            k, only_a, only_b, neither = len(a & b), len(a - b), len(b - a), n - len(a | b)
            if similarity == "loglikelihood" and k * neither > only_a * only_b:
                margins = entropy(len(a), n - len(a)) + entropy(len(b), n - len(b))
                expected[source, target] = 2 * (margins - entropy(k, only_a, only_b, neither))
            elif similarity != "loglikelihood" and k:
                expected[source, target] = k / (math.sqrt(len(a) * len(b)) if similarity == "cosine" else len(a | b))
    links = links_of(events, "x", "y", similarity=similarity)
    found = {(source, target): strength for source, row in links.items() for target, strength in row}
    assert found == pytest.approx(expected, abs=1e-4)
    assert all(row == sorted(row, key=lambda link: (-link[1], link[0])) for row in links.values())


def test_items_that_avoid_each_other_are_not_linked():
    events = [Event(f"u{n}", "x", "tea" if n % 2 else "coffee") for n in range(40)] + [Event("u0", "x", "tea")]
    assert [target for target, _ in links_of(events, "x", "x")["tea"]] == ["tea"]


def test_slices_give_the_same_links(monkeypatch):
    whole = links_of(PHONE_EVENTS, "view", "purchase", similarity="cosine")
    monkeypatch.setattr(engine, "_ROWS_PER_SLICE", 8)
    assert links_of(PHONE_EVENTS, "view", "purchase", similarity="cosine") == whole


def test_a_bot_is_capped_to_its_latest_items():
    with training([Event("bot", "x", f"{n:06}", n) for n in range(100_000)]) as given:
        derive_acts(given.engine, "acts", None, 200)
        assert given.engine.number("SELECT min(i) FROM acts") == 99_800
        assert given.engine.number(pairs_between("acts", "acts")) == 200**2


def test_a_heavy_item_is_capped_to_its_latest_users():
    events = [Event(f"u{n}", "x", item, n) for n in range(10) for item in ("hit", "old" if n < 6 else "new")]
    assert links_of(events, "x", "x", cap=4, similarity="cooccurrence")["hit"] == [("hit", 4), ("new", 4)]
