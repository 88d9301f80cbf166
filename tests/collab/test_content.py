import pytest

from r4_collab import descriptions, encoding
from r4_collab.api import BuildOptions, Event, Recommender, build
from r4_collab.builds import current_build
from r4_collab.descriptions import update_metadata
from r4_collab.encoding import Encoding
from r4_collab.models.blend_ranker import DEFAULT_WEIGHTS, Ranker, default_weights
from r4_collab.terms import terms_of, text_of
from r4_common import clock
from support.model_contract import EVENTS, TEAS, TOOLS, ModelContract, items
from support.shop import home_with

SHELF = {item: {"title": f"Green leaf blend {n}", "aisle": "drinks"} for n, item in enumerate(TEAS)}
SHELF |= {item: {"title": f"Steel hand saw {n}", "aisle": "hardware"} for n, item in enumerate(TOOLS)}
WORDS_ALONE = BuildOptions(encode=False)


def describe(settings, described):
    update_metadata(settings, [(item, clock.now(), facts) for item, facts in described.items()])


class TestContent(ModelContract):
    def make(self, events, folder):
        describe(settings := home_with(events, folder), SHELF)
        build(settings, BuildOptions(models=("content",), encode=False))
        return current_build(settings)[1].model("content")


@pytest.mark.parametrize("when", ["before the build", "after it", "without one"])
def test_items_without_events_are_recommended_and_have_neighbours(home, when):
    settings = home_with(EVENTS, home)
    new = {"new tea": {"title": "Green leaf", "shelf": "new"}, "new tool": {"aisle": "Hardware", "shelf": "new"}}
    if when == "after it":
        build(settings, WORDS_ALONE)
    describe(settings, SHELF | new)
    if when == "before the build":
        build(settings, WORDS_ALONE)
    recommender, model = Recommender(settings), "content" if when == "without one" else None
    assert items(recommender.recommend("u0", model=model, where=["shelf=new"], n=1)) == ["new tea"]
    assert items(recommender.recommend("u1", model=model, where=["shelf=new"], n=1)) == ["new tool"]
    assert set(items(recommender.similar("new tool", exclude=new))) <= set(TOOLS)
    describe(settings, {"new tool": {"aisle": "drinks"}})
    assert set(items(recommender.similar("new tool", exclude=new))) <= set(TEAS)


def test_an_item_of_unknown_age_is_not_explained_by_its_age(home, monkeypatch):
    monkeypatch.setattr(descriptions, "_MOST_NEW_AT_ONCE", 0)
    describe(settings := home_with(EVENTS, home), SHELF | {"new tea": {"title": "Green leaf", "shelf": "new"}})
    build(settings, WORDS_ALONE)
    weights = default_weights()
    weights[list(DEFAULT_WEIGHTS).index("latest")] = 10
    monkeypatch.setattr(Ranker, "load", lambda _: Ranker(weights))
    (found,) = Recommender(settings).recommend("u0", model="blend", where=["shelf=new"])
    assert found.reason.startswith("described like")


def test_terms_are_words_and_short_values_in_any_script():
    facts = {
        "Title": "Thé VERT 绿茶",
        "tags": ["Hot|cold"],
        "size": {"eu": 42},
        "url": "https://a.example",
        "price": 3.5,
    }
    assert terms_of(facts) == {"the", "vert", "绿", "茶", "绿茶", "hot", "cold", "tags=hot", "tags=cold", "size.eu=42"}
    prose = "Picked in spring, and dried slowly in the sun."
    assert text_of({"description": prose, "brand": "Acme", "name": "Sencha"}) == f"Sencha. {prose}"


def test_the_real_encoder_finds_neighbours_that_share_no_word(home, monkeypatch):
    settings = home_with([Event("u", "view", "dog", 1)], home)
    titles = {"dog": "Training your puppy", "tax": "Filing income taxes", "sky": "Telescopes for stargazing"}
    describe(settings, {item: {"title": title} for item, title in titles.items()})
    describe(settings, {"hund": {"title": "Hundeerziehung für Anfänger"}})
    assert "4 encoded" in build(settings, BuildOptions(models=("content",))).notes["content"]
    recommender = Recommender(settings)
    [first] = recommender.recommend("u", n=1)
    assert (first.item, first.reason) == ("hund", "described like dog")

    describe(settings, {"steuer": {"title": "Die Einkommensteuererklärung"}, "tax": {"price": 3.5}})
    assert recommender.encode_waiting(Encoding(settings)) == 1
    assert items(recommender.similar("steuer", n=1)) == ["tax"]

    describe(settings, {"steuer": {"title": None}})
    monkeypatch.setattr(encoding, "find_spec", lambda _: None)
    assert "4 encoded" in build(settings, BuildOptions(models=("content",))).notes["content"]
    describe(settings, {"cat": {"title": "Training your kitten"}})
    assert "not installed" in build(settings, BuildOptions(models=("content",))).notes["content"]
    assert items(recommender.similar("cat", n=1)) == ["dog"]
