"""What arrives after a build counts at once, and the blend learns only from what was known at each moment."""

import random
import shutil

import numpy as np
import pytest

from r4_collab import pulse as pulse_module
from r4_collab.api import BuildOptions, Event, Query, Recommender, build, evaluate
from r4_collab.build import Build
from r4_collab.builds import current_build, current_manifest, earlier_manifests
from r4_collab.descriptions import ItemLog, UserLog, update_metadata
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_collab.model import HALF_LIVES, LIVE_MODELS, MODELS
from r4_collab.models import blend_training
from r4_collab.models.blend_ranker import Ranker, default_weights
from r4_collab.moments import cases_between
from r4_collab.pulse import Pulse, Touches
from r4_common import clock
from r4_common.clock import DAY, HOUR
from r4_common.errors import R4Error
from support.model_contract import EVENTS, TEAS, TOOLS, ModelContract, items
from support.shop import built, home_with, training

START = 1_700_000_000


def add(settings, *events):
    EventLog(settings).append(to_table(events))


def newsroom(hours=150):
    """Each hour brings a story on each of two subjects, and readers take a fresh one on theirs."""
    chance = random.Random(0)
    return [
        Event(
            f"u{user}", "view", f"{user % 2}-{max(hour - chance.choice([0, 0, 1, 2]), 0)}", START + hour * HOUR + second
        )
        for hour in range(hours)
        for second, user in zip(range(0, HOUR, 600), chance.sample(range(60), 6), strict=True)
    ]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return built(newsroom(), tmp_path_factory.mktemp("news"))


@pytest.fixture
def news(original, settings):
    shutil.copytree(original.home, settings.home)
    return Recommender(settings)


class TestTrending(ModelContract):
    def make(self, events, folder):
        return current_build(built(events, folder, models=()))[1].model("trending")

    def test_each_crowd_gets_its_own_kind(self, model):
        assert model.recommend(Query("u0"), 9) == model.recommend(Query("u1"), 9)


def test_the_blend_offers_each_reader_a_story_on_their_subject_that_is_newer_than_the_build(news, settings):
    assert current_manifest(settings).serves == "blend"
    for hour in range(150, 160):
        add(settings, *(Event(f"u{n}", "view", f"{n % 2}-{hour}", START + hour * HOUR + n) for n in range(4)))
    firsts = [news.recommend(f"u{n}", n=1)[0] for n in range(10, 50)]
    assert {first.source for first in firsts} == {"blend"}
    assert all(int(first.item[2:]) >= 158 for first in firsts)
    assert sum(first.item[0] == str(n % 2) for n, first in enumerate(firsts)) >= 34


def test_a_new_item_is_offered_from_its_first_event_or_description(news, settings):
    news.recommend("u1")
    add(settings, Event("u3", "view", "seen once", START + 150 * HOUR))
    assert "seen once" in items(news.recommend("u1"))
    assert items(news.recommend("u1", model="latest", n=1)) == ["seen once"]
    update_metadata(settings, [(name, clock.now(), {"shelf": "new"}) for name in ("described", "described later")])
    assert items(news.recommend("u1", model="latest", n=3)) == ["described later", "described", "seen once"]
    for model in (*MODELS, *LIVE_MODELS):
        assert set(items(news.recommend("u1", model=model, where=["shelf=new"]))) == {"described", "described later"}
        assert news.similar("seen once", model=model)


def test_a_catalogue_that_is_brought_over_is_not_news(news, settings):
    before = items(news.recommend("u1"))
    update_metadata(settings, [(f"stock-{n}", clock.now(), {"shelf": "old"}) for n in range(500)])
    update_metadata(settings, [("dated", clock.now(), {"published_at": "2020-01-01"})])
    assert items(news.recommend("u1"))[:5] == before[:5]
    assert not {"dated", "stock-499"} & set(items(news.recommend(model="latest")))


def test_each_scale_of_trending_has_its_own_memory_and_counts_a_user_once(settings):
    add(settings, *(Event(f"u{n}", "view", "yesterday", START - DAY) for n in range(9)))
    add(settings, *(Event(f"u{n}", "view", "now", START) for n in range(2)))
    recommender = Recommender(settings)
    for _ in range(3):
        recommender.recommend()
        add(settings, *[Event("bot", "view", "pushed", START)] * 5)
    assert items(recommender.recommend(model="trending:1h")) == ["now", "pushed", "yesterday"]
    assert items(recommender.recommend(model="trending:1w")) == ["yesterday", "now", "pushed"]
    assert [found.score for found in recommender.recommend(model="trending:1d")] == pytest.approx([4.5, 2, 1])
    with pytest.raises(R4Error, match="r4 collab build"):
        recommender.recommend(model="llr")


@pytest.mark.parametrize("seed", range(3))
def test_trending_is_the_same_whenever_the_build_was_made(tmp_path, seed):
    chance = random.Random(seed)
    times = np.cumsum([chance.choice([0, 5, 900, 30 * DAY]) for _ in range(200)]) + 10**9
    events = [Event(f"u{chance.randrange(9)}", "view", f"i{chance.randrange(30)}", int(time)) for time in times]
    whole = Recommender(built(events, tmp_path / "whole", models=()))
    live = Recommender(settings := built(events[:50], tmp_path / "live", models=()))
    for start in range(50, 200, 30):
        add(settings, *events[start : start + 30])
        live.recommend()
    for model in ("trending:1d", "trending:30d"):
        scores = [{found.item: found.score for found in it.recommend(model=model, n=30)} for it in (whole, live)]
        assert scores[0] == pytest.approx(scores[1])


def test_the_pulse_keeps_only_the_latest_touches(monkeypatch):
    monkeypatch.setattr(pulse_module, "RECENT_TOUCHES", 5)
    pulse = Pulse(40)
    for start in range(0, 40, 4):
        pulse.add(Touches(*[np.arange(start, start + 4)] * 3))
    assert pulse.recent.items.tolist() == [35, 36, 37, 38, 39]
    assert all(pulse.total(scale) == pytest.approx(pulse.counts(scale, np.arange(40)).sum()) for scale in HALF_LIVES)


def test_a_case_knows_nothing_of_its_own_moment_or_later():
    with training(newsroom(40)) as given:
        data = given.data
    cases = cases_between(data, START + 20 * HOUR, START + 30 * HOUR, 1000)
    assert len(cases) > 30 and [case.moment for case in cases] == sorted(case.moment for case in cases)
    for case in cases:
        times, own = data.times[data.span(case.user)], data.items[data.span(case.user)]
        assert case.history.items.tolist() == own[times < case.moment].tolist()
        assert len(case.wanted) and set(case.wanted) <= set(own[times >= case.moment]) - set(case.history.items)


def test_a_blend_that_loses_on_later_visits_does_not_answer(home, monkeypatch, collab):
    # The fixed formula leans on what went together in the past, which is of no use for news.
    monkeypatch.setattr(blend_training, "fit_ranker", lambda _: Ranker(default_weights()))
    settings = home_with(newsroom(60), home)
    printed, manifest = collab("build").out, current_manifest(settings)
    assert manifest.serves in LIVE_MODELS and manifest.judged[manifest.serves] > manifest.judged["blend"]
    assert f"lost to {manifest.serves}" in printed and f"Answers by default: {manifest.serves}" in printed
    recommender = Recommender(settings)
    assert recommender.recommend("u1") == recommender.recommend("u1", model=manifest.serves)
    assert recommender.similar("1-30")[0].source == "blend"
    build(settings, BuildOptions(models=()))
    assert [earlier.serves for earlier in earlier_manifests(settings)] == ["popular", manifest.serves]


def test_impressions_teach_nothing_and_hide_nothing(tmp_path):
    shown = [Event(f"u{n}", "impression", item, 1_700_005_000) for n in range(80) for item in ("tool-1", "advert")]
    plain, settings = Recommender(built(EVENTS, tmp_path / "plain")), built(EVENTS + shown, tmp_path / "shown")
    add(settings, *shown)
    with_impressions = Recommender(settings)
    for model in (*MODELS, "trending", "latest"):
        assert with_impressions.recommend("u1", model=model, n=30) == plain.recommend("u1", model=model, n=30)
    with pytest.raises(R4Error, match="what was shown"):
        build(settings, BuildOptions(primary="impression"))


def test_a_new_user_gets_what_those_with_the_same_attributes_chose(home):
    settings = home_with(EVENTS, home)
    known = [(f"u{n}", 1, {"club": "makers" if n % 2 else "drinkers", "number": n}) for n in range(80)]
    UserLog(settings).describe(known)
    build(settings)
    recommender = Recommender(settings)
    UserLog(settings).describe([("new", 2, {"club": "Makers"})])
    for model in (None, "segment", "llr"):
        assert set(items(recommender.recommend("new", model=model, n=3))) <= set(TOOLS)
        assert set(items(recommender.recommend(attributes={"club": "drinkers"}, model=model, n=3))) <= set(TEAS)
    assert recommender.recommend("new", model="segment")[0].reason == "popular where club=makers"


def test_a_segments_taste_carries_over_to_items_that_are_newer_than_the_build(home):
    settings = home_with(EVENTS, home)
    UserLog(settings).describe((f"u{n}", 1, {"club": n % 2}) for n in range(80))
    update_metadata(settings, [(item, 1, {"aisle": "drinks" if item in TEAS else "iron"}) for item in TEAS + TOOLS])
    build(settings)
    update_metadata(settings, [(aisle, clock.now(), {"aisle": aisle, "new": 1}) for aisle in ("drinks", "iron")])
    firsts = [
        Recommender(settings).recommend(attributes={"club": n}, model="blend", where=["new=1"])[0] for n in (0, 1)
    ]
    assert items(firsts) == ["drinks", "iron"]


def test_deleted_and_hidden_items_stay_away_until_described_again(news, settings):
    first, second = items(news.recommend("u1", n=2))
    ItemLog(settings).delete([first])
    update_metadata(settings, [(second, clock.now(), {"IsHidden": True})])
    add(settings, *(Event("u5", "view", item, START + 150 * HOUR) for item in (first, second)))
    for _ in range(2):
        assert not {first, second} & set(items(news.recommend("u1", n=1000) + news.rerank([first, second], "u1")))
        build(settings, BuildOptions(models=()))
    update_metadata(settings, [(first, clock.now(), {}), (second, clock.now(), {"IsHidden": False})])
    assert {first, second} <= set(items(news.recommend("u1", n=1000)))


def test_a_build_of_nothing_has_the_live_models_alone():
    assert [name for name in (*MODELS, "latest") if Build.nothing().has(name)] == ["content", "latest"]


def test_a_basket_is_liked_even_where_most_events_are_dislikes(home):
    dislikes = [Event(f"critic{n}", "dislike", "flop", START) for n in range(len(EVENTS) + 1)]
    recommender = Recommender(built([*EVENTS, *dislikes], home, models=("llr",)))
    assert recommender.recommend(basket=[TEAS[0]], model="llr")[0].source == "llr"


def test_a_story_is_as_old_as_its_publication_and_not_as_its_draft(news, settings):
    update_metadata(settings, [("story", clock.now(), {"created_at": "2020-01-01", "Published_At": clock.now()})])
    assert items(news.recommend(model="latest", n=1)) == ["story"]


def test_evaluate_uses_attributes_and_offers_nothing_that_is_dated_after_its_cut(home):
    # Each club reads its own eight stories, every member in another order.
    events = [Event(f"u{n}", "view", f"{n % 2}-{(n // 2 + k) % 8}", START + k) for n in range(32) for k in range(5)]
    UserLog(settings := home_with(events, home)).describe((f"u{n}", 1, {"club": n % 2}) for n in range(32))
    update_metadata(settings, [(f"{n % 2}-{n // 2}", 1, {"club": n % 2}) for n in range(16)])
    options = BuildOptions(models=("segment", "content"), encode=False)
    before = {quality.model: quality for quality in evaluate(settings, options, n=4).models}
    assert before["segment"].fallback == 0 and before["segment"].recall == 1
    update_metadata(settings, [(f"later {n}", 1, {"club": n % 2, "published_at": START + DAY}) for n in range(8)])
    after = {quality.model: quality for quality in evaluate(settings, options, n=20).models}
    assert after["content"].coverage == 16 / 24
