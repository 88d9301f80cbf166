import json
import random
import shutil
from collections import Counter

import pytest
from fastapi.testclient import TestClient

from r4_collab.api import BuildOptions, Event, Recommendation, Recommender, build
from r4_collab.descriptions import update_metadata
from r4_collab.filters import Filters
from r4_collab.rules import Rule, rule_file
from r4_common import clock
from r4_server.single import collab_app
from support.model_contract import EVENTS, TEAS, TOOLS, items
from support.shop import built, home_with

MODELS = [None, "llr", "trending", "mine"]


class Mine:
    def recommend(self, query, n):
        ranked = enumerate(filter(query.allows, TEAS + TOOLS), 2)
        return [Recommendation(item, 1 / place, "mine", "mine") for place, item in ranked][:n]

    def similar(self, item, query, n):
        return self.recommend(query, n)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    settings = built(EVENTS, tmp_path_factory.mktemp("shop"))
    kinds = enumerate(TEAS + TOOLS)
    update_metadata(settings, [(it, 1, {"kind": "tea" if it in TEAS else "tool", "brand": n % 4}) for n, it in kinds])
    return settings


@pytest.fixture
def shop(original, settings):
    shutil.copytree(original.home, settings.home)
    return Recommender(settings, {"mine": Mine})


@pytest.fixture
def rule(settings):
    def store(kind, name=None, **fields):
        rule_file(settings).put(name or kind, Rule(name=name or kind, kind=kind, **fields))

    return store


@pytest.mark.parametrize("model", MODELS)
def test_hide_holds_in_every_list_and_follows_changed_items(shop, rule, settings, model):
    rule("hide", where=["kind=tea"])
    update_metadata(settings, [("7", 2, {"kind": "cup"})])
    lists = shop.recommend("u0", model=model, n=50), shop.similar("007", model=model), shop.rerank(TEAS, model=model)
    assert all(set(items(found)) <= {"7", *TOOLS} for found in lists) and items(lists[2]) == ["7"]
    update_metadata(settings, [("7", 3, {"kind": "tea"})])
    assert shop.rerank(TEAS, model=model) == []
    assert {item for item, _ in shop.degrees("007")} <= set(TOOLS)
    assert {it.item for found in shop.graph_lists("u0").values() for it in found} <= set(TOOLS)


@pytest.mark.parametrize("model", MODELS)
def test_boost_bury_and_pin(shop, rule, model):
    first, second, third, fourth, *_, last = items(before := shop.recommend("u0", model=model, n=50))
    rule("boost", items=[fourth], factor=1000)
    rule("bury", items=[first])
    rule("pin", items=[last, "unknown"], position=2)
    after = shop.recommend("u0", model=model, n=50)
    assert items(after)[:2] == [fourth, last] and set(items(after)[2:5]) >= {second, third}
    assert items(after)[-1] == first and sorted(items(after)) == sorted(items(before))
    assert after[0].reason.endswith("boosted by boost") and after[1].source == "rule:pin"
    assert [it for start in range(0, 20, 4) for it in shop.recommend("u0", model=model, n=4, offset=start)] == after
    assert last not in items(shop.recommend("u0", model=model, exclude=[last]))


def test_items_expire_after_their_last_day_or_at_an_age(shop, rule, settings):
    rule("expire", field="Until")
    update_metadata(settings, [("7", 2, {"until": "2024-03-01"}), ("NA", 2, {"until": "2024-03-01T12:00:00Z"})])
    for moment, left in ((1709280000, {"7", "NA"}), (1709334000, {"7"}), (1709337600, set())):
        with clock.set_to(moment):
            assert set(items(shop.rerank(["7", "NA"]))) == left
    update_metadata(settings, [("7", 3, {"until": None}), ("fresh", clock.now(), {"kind": "tool"})])
    assert items(shop.rerank(["7", "NA"])) == ["7"]
    rule("expire", "old-tools", where=["kind=tool"], days=30)
    assert items(shop.recommend(where=["kind=tool"])) == ["fresh"]


def test_an_age_goes_by_the_clock_after_a_silence_and_is_unknown_without_a_time(home, rule):
    recommender = Recommender(settings := home_with([Event("a", "view", "timeless")], home))
    rule("expire", days=3)
    assert items(recommender.recommend()) == ["timeless"]
    home_with([Event("a", "view", "old", clock.now() - 400 * clock.DAY), Event("b", "view", "new", clock.now())], home)
    rule("expire", days=30)
    assert items(recommender.recommend()) == ["new", "timeless"]
    build(settings, BuildOptions(models=()))
    assert items(recommender.recommend()) == ["new", "timeless"]


def test_the_filters_of_many_rules_are_not_worked_out_for_each_request(shop, rule, monkeypatch):
    for number in range(8):
        rule("hide", f"r{number}", where=[f"brand!={number}-{n}" for n in range(19)] + ["kind=tea"])
    before = shop.recommend()
    monkeypatch.delattr(Filters, "passing")
    assert shop.recommend() == before and set(items(before)) <= set(TOOLS)


def test_hide_holds_for_a_search_result_that_is_otherwise_unknown(shop, rule):
    rule("hide", items=["recalled"])
    assert items(shop.rerank(["recalled", "unknown"])) == ["unknown"]


@pytest.mark.parametrize("model", MODELS)
def test_bought_items_return_only_by_a_rule_and_never_disliked_ones(shop, rule, model):
    bought = {event.item for event in EVENTS if event.user == "u0"}
    disliked = min(bought & set(TEAS))

    def returned():
        return bought & set(items(shop.recommend("u0", history=[Event("", "dislike", disliked)], model=model, n=50)))

    assert not returned()
    rule("repeat", where=["kind=tea"], days=30)
    assert returned() == bought & set(TEAS) - {disliked}
    with clock.set_to(1_700_000_000 + 29 * clock.DAY):
        assert not returned()


@pytest.mark.parametrize("seed", range(8))
def test_no_page_breaks_a_limit_and_none_repeats_an_item(shop, rule, seed):
    chance = random.Random(seed)
    most, n, model = chance.randint(1, 3), chance.randint(2, 7), chance.choice(MODELS)
    rule("limit", field="brand", most=most)
    rule("limit", "few-teas", where=["kind=tea"], most=3)
    rule("pin", items=[chance.choice(TOOLS)], position=chance.randint(1, 6))
    pages = [items(shop.recommend(model=model, n=n, offset=offset)) for offset in range(0, 4 * n, n)]
    for page in pages:
        assert max(Counter(facts["brand"] for facts in shop.describe(page)).values(), default=0) <= most
        assert len(set(page) & set(TEAS)) <= 3
    assert len(pages[0]) == min(n, 4 * most)
    assert max(Counter(item for page in pages for item in page).values()) == 1


def test_a_rule_holds_only_in_its_time_and_one_on_trial_only_when_named(shop, rule):
    rule("hide", items=["7"], starts_at="2024-03-01", ends_at="2024-03-02")
    for moment, expected in ((1709251199, ["7"]), (1709251200, []), (1709337600, ["7"])):
        with clock.set_to(moment):
            assert items(shop.rerank(["7"])) == expected
    rule("hide", items=["7"], on_trial=True)
    assert (items(shop.rerank(["7"])), shop.rerank(["7"], rules=["hide"])) == (["7"], [])


@pytest.mark.parametrize("model", [None, "llr", "als"])
def test_reranking_keeps_every_item_and_puts_the_users_kind_first(shop, model):
    given = ["unknown b", "tool-1", "007", "unknown a", "tool-5", "NA", "007"]
    for user, own in (("u0", TEAS), ("u1", TOOLS)):
        found = shop.rerank(given, user, model=model)
        assert sorted(items(found)) == sorted(set(given)) and found[0].item in own
        assert [item for item in items(found) if "unknown" in item] == ["unknown b", "unknown a"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x", "hide"], "needs items or where"),
        (["x", "hid", "--item", "7"], "'hide'"),
        (["x", "hide", "--item", "7", "--factor", "2"], "takes no factor"),
        (["x", "limit", "--field", "brand"], "needs most"),
        (["x", "bury", "--where", "price<cheap"], "needs a number"),
        (["x", "hide", "--where", "stock==0"], "no sign that R4 knows"),
        (["x", "pin", "--item", "7", "--ends-at", "soon"], "ends_at"),
        (["../x", "repeat"], "name"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(collab, arguments, message):
    assert message in collab("rules", "add", *arguments, code=1).err
    assert json.loads(collab("rules", "list", "--json").out) == []


def test_a_rule_from_the_command_line_holds_on_the_server_and_back(shop, settings, collab):
    client = TestClient(collab_app(settings), "http://localhost")

    def first():
        return client.get("/collab/recommendations?user=stranger").json()["data"]["items"][0]["item"]

    collab("rules", "add", "offer", "pin", "--item", "tool-3")
    assert first() == "tool-3" and "offer" in collab("rules", "list").out
    client.post("/collab/rules", json={"name": "offer", "kind": "pin", "items": [7]})
    assert collab("recommend", "--user", "stranger").items[0] == "7"
    assert client.get("/collab/rules").json()["data"] == [{"name": "offer", "kind": "pin", "items": ["7"]}]
    collab("rules", "remove", "offer")
    assert client.delete("/collab/rules?name=offer").status_code == 404
