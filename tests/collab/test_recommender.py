import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from r4_collab import building
from r4_collab.api import BuildOptions, Event, Recommender, Settings, build, erase_user
from r4_collab.build_files import BUILDS
from r4_collab.builds import current_manifest
from r4_collab.descriptions import update_metadata
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_collab.options import MODELS
from r4_common.errors import R4Error
from support.model_contract import EVENTS, TEAS, TOOLS, items
from support.shop import PHONE_EVENTS, built, home_with

ONLY_POPULAR = BuildOptions(models=())


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return built(EVENTS, tmp_path_factory.mktemp("crowds"))


@pytest.fixture
def shop(original, settings):
    shutil.copytree(original.home, settings.home)
    return Recommender(settings)


def add(settings, *events):
    EventLog(settings).append(to_table(events))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("user", ["u0", "stranger"])
def test_what_was_just_seen_never_returns(shop, settings, model, user):
    first = items(shop.recommend(user, model=model, n=7))
    add(settings, *(Event(user, "view", item, 1_800_000_000) for item in first))
    second = items(shop.recommend(user, model=model, n=7))
    assert len(set(first + second)) == 14


@pytest.mark.parametrize("model", MODELS)
def test_pages_join_up_across_the_fallback(shop, model):
    pages = [result for offset in range(0, 30, 5) for result in shop.recommend("u0", model=model, n=5, offset=offset)]
    assert pages == shop.recommend("u0", model=model, n=30)
    assert len(set(items(pages))) == len(pages) == 24 - 8


def test_events_newer_than_the_model_count(shop, settings):
    add(settings, Event("new", "view", "tool-1", 1_800_000_000), Event("new", "view", "brand-new", 1_800_000_000))
    assert set(items(shop.recommend("new", model="llr", n=3))) <= set(TOOLS)
    assert "new" in shop.users()


def test_a_basket_needs_no_user(shop):
    found = items(shop.recommend(basket=["007", "NA"], model="llr", n=4))
    assert set(found) <= set(TEAS) - {"007", "NA"}


def test_the_unknown_get_a_labelled_fallback(shop):
    for [result], cause in [
        (shop.recommend("stranger", model="llr", n=1), "the user is unknown"),
        (shop.recommend(model="llr", n=1), "no history was given"),
        (shop.similar("nothing", n=1), "the item is unknown"),
    ]:
        assert (result.source, result.reason) == ("fallback:popular", f"popular; {cause}")


def test_two_users_with_two_events_each(tmp_path):
    events = [Event(user, "view", item) for user, item in ("ax", "ay", "by", "bz")]
    recommender = Recommender(built(events, tmp_path))
    assert items(recommender.recommend("a")) == ["z"]
    for model in ("llr", "als", "graph"):
        [only] = recommender.recommend("a", model=model)
        assert (only.item, only.source) == ("z", "fallback:popular")
        assert "too little data" in only.reason


def test_three_of_four_seen_leaves_exactly_one(shop):
    seen = [Event("", "view", item) for item in TEAS + TOOLS[1:]]
    assert all(items(shop.recommend(history=seen, model=model, n=3)) == TOOLS[:1] for model in MODELS)


def test_only_the_primary_action_and_dislikes_drop_an_item_unless_asked(tmp_path):
    settings = built(PHONE_EVENTS, tmp_path, primary="purchase", models=("llr",))
    recommender = Recommender(settings)
    assert set(items(recommender.recommend("u1"))) == {"nexus", "galaxy", "surface"}
    assert items(recommender.recommend("u1", unseen=True)) == ["surface"]
    add(settings, Event("u1", "dislike", "nexus"))
    assert items(recommender.recommend("u1", exclude=["surface"])) == ["galaxy"]
    with pytest.raises(R4Error, match="--models als"):
        recommender.recommend("u1", model="als")


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (["kind=Tool"], [1, 2]),
        (["kind=tool|toy", "price>=10"], [2, 3]),
        (["kind!=tool"], [3]),
        (["price<9.5"], [1]),
        (["tags=sale"], [1, 3]),
        (["stocked=true"], [2]),
        (["kind=none"], []),
    ],
)
def test_filters_hold_for_models_and_fallbacks(shop, settings, where, expected):
    facts = [
        {"kind": "tool", "price": "9", "tags": ["new", "sale"]},
        {"kind": "tool", "price": 10, "stocked": True},
        {"kind": "toy", "price": 11, "tags": "sale|old"},
    ]
    update_metadata(settings, ((f"tool-{n}", 0, known) for n, known in enumerate(facts, 1)))
    for found in (shop.recommend(basket=["tool-0"], where=where), shop.recommend(where=where)):
        assert sorted(items(found)) == [f"tool-{n}" for n in expected]


@pytest.mark.parametrize("condition", ["kind", "colour=red", "kind<cheap"])
def test_a_filter_that_cannot_work_is_refused(shop, settings, condition):
    update_metadata(settings, [("7", 0, {"kind": "tea"})])
    with pytest.raises(R4Error, match=condition.partition("=")[0]):
        shop.recommend("u0", where=[condition])


def test_an_erased_user_is_unknown_at_once_and_gone_from_disk_after_a_build(shop, settings):
    add(settings, Event("u0", "view", "7"), Event("other", "view", "7"))
    assert shop.recommend("u0", model="llr")[0].source == "llr"
    erase_user(settings, "u0")
    assert "unknown" in shop.recommend("u0", model="llr")[0].reason
    assert shop.recommend("other", model="llr")[0].source == "llr"
    assert "u0" not in shop.users()
    name = build(settings, ONLY_POPULAR).name
    assert [folder.name for folder in BUILDS.path(settings).iterdir() if folder.is_dir()] == [name]
    assert not EventLog(settings).erased_since(0)("u0")


def test_a_user_who_is_erased_during_a_build_stays_unknown_after_it(shop, settings, monkeypatch):
    erase_user(settings, "u0")
    add(settings, Event("other", "view", "7"))
    write_checksums = building.write_checksums
    monkeypatch.setattr(building, "write_checksums", lambda to: (erase_user(settings, "u1"), write_checksums(to)))
    build(settings, ONLY_POPULAR)
    assert not {"u0", "u1"} & set(shop.users()) and not shop.history("u1")
    assert list(filter(EventLog(settings).erased_since(0), ["u0", "u1"])) == ["u1"]


def test_requests_are_answered_throughout_a_swap(tmp_path):
    settings = built([Event("u", "view", "item-0")], tmp_path, models=())
    recommender, lengths = Recommender(settings), set()

    def rebuild():
        for number in (1, 2, 3):
            add(settings, Event("u", "view", f"item-{number}"))
            build(settings, ONLY_POPULAR)

    with ThreadPoolExecutor() as pool:
        building = pool.submit(rebuild)
        while not building.done():
            lengths.add(len(recommender.recommend()))
        building.result()
    assert lengths <= {1, 2, 3, 4}
    assert len(recommender.recommend()) == 4
    assert sum(folder.is_dir() for folder in BUILDS.path(settings).iterdir()) == 2


def test_a_failed_build_leaves_the_one_in_use(shop, settings, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    before = current_manifest(settings), shop.recommend("u0")
    monkeypatch.setattr("r4_collab.models.vav.fit", full_disk)
    with pytest.raises(OSError, match="No space"):
        build(settings, BuildOptions(models=("vav",)))
    assert (current_manifest(settings), Recommender(settings).recommend("u0")) == before
    assert not (settings.collab_root / "scratch").exists()


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        ([], {}, "r4 collab import"),
        ([Event("u", "less", "i")], {}, "r4 collab import"),
        (PHONE_EVENTS, {"primary": "buy"}, "Choose from view, purchase"),
        (PHONE_EVENTS, {"secondary": ("view",)}, "--primary"),
        (PHONE_EVENTS, {"models": ("svd",)}, "no model 'svd'"),
    ],
)
def test_a_build_that_cannot_work_says_why(tmp_path, events, options, message):
    with pytest.raises(R4Error, match=message):
        build(home_with(events, tmp_path), BuildOptions(**options))


def test_many_light_users_need_little_memory(home, monkeypatch):
    home_with([Event(str(n // 2), "view", str(n % 101), n) for n in range(60_000)], home)
    monkeypatch.setenv("R4_COLLAB_MEMORY_MB", "150")
    assert build(Settings.from_environment(), BuildOptions(models=("vav",))).users == 30_000
