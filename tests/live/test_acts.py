"""An act changes the next list, with no stage run in between."""

from dataclasses import replace

import pytest

from r4_common import clock, keys
from r4_common.clock import DAY
from r4_common.profile import load_profile
from r4_common.records import Feed, Feedback, FeedItem, Placement, Poll, Subscription
from r4_common.stage import run_stage
from r4_embedding.work import update
from r4_rank.loading import Depth
from r4_rank.stage import STAGE as RANK
from r4_server.live.source import StoreSource
from support.reading import NOW, article, offer, spread, topic_of, vector

PAPER, WIRE = "https://paper.example/feed", "https://wire.example/feed"
LEAD = article("law", 70, title="Judge rules on the long case of the harbour", age=60)
COPY = article("law", 70, feed="wire", title="Court decides the harbour case at last", age=20 * 3600)


@pytest.fixture(autouse=True)
def set_clock():
    with clock.set_to(NOW):
        yield


@pytest.fixture(autouse=True)
def no_encoder(home, monkeypatch):
    monkeypatch.setenv("R4_ENCODER_CACHE", str(home / "encoders"))


@pytest.fixture
def rankings(monkeypatch):
    """Grows by one for each refresh."""
    calls, candidates = [], StoreSource.candidates
    monkeypatch.setattr(StoreSource, "candidates", lambda source: calls.append(1) or candidates(source))
    return calls


def sync(knowledge, articles):
    feeds = sorted({item.feed_url for item in articles})
    knowledge.subscribe(map(Subscription, feeds))
    for feed in feeds:
        own = (item for item in articles if item.feed_url == feed)
        items = [FeedItem(item.url, item.title, summary=item.summary, published_at=item.published_at) for item in own]
        knowledge.record_polls([Poll(Feed(feed), items)])
    knowledge.save_vectors("feed", {item.url: item.vector for item in articles})


def stock(knowledge, candidates, cut=()):
    sync(knowledge, [*candidates, *cut])
    offer(knowledge, candidates)
    assert run_stage(RANK, knowledge, force=True).outcome == "done"


def urls(knowledge):
    return [entry.article.url for entry in knowledge.listed(1000)]


def say(knowledge, item, action, **fields):
    knowledge.give_feedback([Feedback(item.url, action, **fields)])


def test_each_act_gives_the_list_that_the_stage_would_make(either_store, knowledge):
    stock(knowledge, [*spread(3), LEAD, COPY])
    acts = [("finish", "cars"), ("star", "music"), ("less", "sport"), ("open", "health"), ("unread", "cars")]
    for action, topic in [*acts, ("unless", "sport"), ("forget", "health"), ("unstar", "music")]:
        before = [url for url in urls(knowledge) if url != article(topic, 0).url]
        say(knowledge, article(topic, 0), action)
        at_once = [(entry.article.url, entry.reason) for entry in knowledge.listed(99)]
        assert [url for url in urls(knowledge) if url != article(topic, 0).url] != before, action
        run_stage(RANK, knowledge, force=True)
        assert at_once == [(entry.article.url, entry.reason) for entry in knowledge.listed(99)], action


def test_a_long_past_is_cut_as_the_stage_cuts_it(either_store, knowledge, monkeypatch):
    monkeypatch.setattr("r4_server.live.refresh._DEPTH", Depth(reads=600, skips=12))
    for visit in range(10):
        shown = [article("space", 100 + 5 * visit + place) for place in range(5)]
        offer(knowledge, shown)
        with clock.set_to(NOW - (10 - visit) * 3600):
            knowledge.give_feedback([*(Feedback(item.url, "show") for item in shown), Feedback(shown[0].url, "open")])
        knowledge.remove_candidates(item.url for item in shown)
    stock(knowledge, spread(3))

    def scores():
        return {entry.article.url: entry.score for entry in knowledge.listed(99)}

    say(knowledge, article("cars", 0), "finish")
    at_once = scores()
    run_stage(RANK, knowledge, force=True)
    assert scores() != pytest.approx(at_once)
    monkeypatch.setattr("r4_rank.loading._LATEST_SKIPS", 12)
    run_stage(RANK, knowledge, force=True)
    assert scores() == pytest.approx(at_once)


def test_a_list_longer_than_its_first_pages_is_stored_whole(knowledge, monkeypatch):
    monkeypatch.setattr("r4_server.live.source._FIRST_PAGES", 5)
    stock(knowledge, spread(6))
    say(knowledge, article("cars", 0), "star")
    at_once = urls(knowledge)
    run_stage(RANK, knowledge, force=True)
    assert at_once == urls(knowledge)


def test_showings_marks_and_plain_loads_rank_nothing(knowledge, rankings):
    stock(knowledge, spread(2))
    first, second, *rest = urls(knowledge)
    knowledge.give_feedback([Feedback(first, "show"), Feedback(second, "read")])
    assert (urls(knowledge), rankings) == ([first, *rest], [])
    knowledge.give_feedback([Feedback(first, "star")])
    assert urls(knowledge) == urls(knowledge) and rankings == [1]


def test_a_ranking_that_began_before_an_act_does_not_hide_it(knowledge):
    stock(knowledge, spread(2))
    began, old = int(knowledge.config(keys.ACTS) or 0), knowledge.listed(99)
    say(knowledge, article("cars", 0), "star")
    assert topic_of(urls(knowledge)[0]) == "cars"
    knowledge.place([Placement(entry.article.id, entry.score, entry.method) for entry in old], began)
    assert topic_of(urls(knowledge)[0]) == "cars"


@pytest.mark.parametrize("route", ["placements", "upstream"])
def test_another_programs_order_is_left_alone(knowledge, rankings, route):
    stock(knowledge, spread(1))
    theirs = knowledge.listed(99)[::-1]
    if route == "placements":
        knowledge.place([Placement(entry.article.id, -at, "theirs") for at, entry in enumerate(theirs)])
    else:
        rows = [{"entry": entry.article.id, "score": -at, "ranked": True} for at, entry in enumerate(theirs)]
        knowledge.connection.send("POST", "/algorithm", rows)
    say(knowledge, theirs[3].article, "star")
    knowledge.add_preference("interests", "law")
    assert (urls(knowledge), rankings) == ([entry.article.url for entry in theirs if entry is not theirs[3]], [])


def test_a_refresh_that_fails_is_logged_and_the_list_is_served(knowledge, caplog):
    stock(knowledge, spread(1))
    key = "TERMINUS_RECOMMEND_ARTICLE_TIME_WEIGHT_FOR_RANKSCORE"
    knowledge.set_configs({key: "much"}, keys.PARAMETER_SCOPE)
    say(knowledge, article("cars", 0), "star")
    assert len(urls(knowledge)) == 7 and key in caplog.text


def test_an_interest_counts_before_it_is_encoded_and_brings_in_what_was_cut(knowledge):
    stock(knowledge, spread(3), cut=[article("music", 50), article("cars", 50)])
    before = urls(knowledge)
    knowledge.add_preference("interests", "Music")
    first = knowledge.listed(1)[0]
    assert (topic_of(first.article.url), first.reason.text) == ("music", "Matches your interest “Music”")
    assert set(urls(knowledge)) - set(before) == {article("music", 50).url}

    real = vector("health")
    update(knowledge, lambda texts: [real] * len(texts), NOW)
    assert [list(interest.vector) for interest in load_profile(knowledge).interests] == [list(real)]
    knowledge.remove_preference("interests", "Music")
    assert "interest" not in {entry.reason.kind for entry in knowledge.listed(99)}


def test_an_interest_that_no_article_spells_out_is_taken_by_its_longest_word(knowledge):
    stock(knowledge, spread(3))
    knowledge.add_preference("interests", "new music of Peru")
    assert topic_of(urls(knowledge)[0]) == "music"


@pytest.mark.parametrize("text", ["zeppelins", '"?!'])
def test_an_interest_that_matches_nothing_changes_nothing(knowledge, text):
    stock(knowledge, spread(1))
    before = urls(knowledge)
    knowledge.add_preference("interests", text)
    assert urls(knowledge) == before and load_profile(knowledge) is None


@pytest.mark.parametrize(("kind", "value"), [("muted_words", "law"), ("muted_feeds", WIRE)])
def test_an_unmute_brings_back_what_a_run_has_dropped(either_store, knowledge, kind, value):
    muted = [article("law", number, feed="wire") for number in (5, 6)]
    stock(knowledge, [article("cars", 1), *muted])
    knowledge.add_preference(kind, value)
    knowledge.remove_candidates(item.url for item in muted)
    knowledge.record_drops("prerank", {"muted": [item.url for item in muted]} if kind == "muted_words" else {})
    run_stage(RANK, knowledge)
    assert len(urls(knowledge)) == 1

    knowledge.remove_preference(kind, value)
    assert knowledge.standing(muted[0].url).stage == "list"
    # Prerank may still be working from a recall that began before the unmute.
    knowledge.set_configs({keys.last_time("recall"): NOW - 5})
    knowledge.remove_candidates(item.url for item in muted)
    assert len(urls(knowledge)) == 3
    knowledge.set_configs({keys.last_time("recall"): NOW + 5})
    knowledge.remove_candidates(item.url for item in muted)
    assert len(urls(knowledge)) == 1


def test_never_miss_brings_in_the_feeds_unread_that_were_cut(either_store, knowledge):
    cut = [article("law", number, feed="wire") for number in (5, 6)]
    stock(knowledge, [article("cars", 1), article("sport", 1, feed="wire")], cut=[*cut, article("music", 50)])
    say(knowledge, cut[1], "read")
    before = set(urls(knowledge))
    knowledge.set_priority(WIRE, "more")
    assert set(urls(knowledge)) == before
    knowledge.set_priority(WIRE, "never_miss")
    assert set(urls(knowledge)) - before == {cut[0].url}


def test_freshness_reorders_the_next_list_and_choosing_it_again_ranks_nothing(knowledge, rankings):
    old_match = article("cars", 50, age=5 * DAY)
    stock(knowledge, [*spread(3), old_match])
    say(knowledge, article("cars", 0), "star")
    knowledge.set_freshness("most")
    place = urls(knowledge).index(old_match.url)
    knowledge.set_freshness("least")
    assert urls(knowledge).index(old_match.url) < place
    rankings.clear()
    knowledge.set_freshness("least")
    assert urls(knowledge) and not rankings


def test_undoing_the_removal_of_the_only_feed_brings_back_its_unread(knowledge):
    stock(knowledge, spread(1))
    say(knowledge, article("cars", 0), "open")
    before = urls(knowledge)
    knowledge.unsubscribe(PAPER)
    assert urls(knowledge) == []
    knowledge.subscribe([Subscription(PAPER)])
    assert sorted(urls(knowledge)) == sorted(before)


def test_a_muted_lead_gives_its_place_to_a_copy(knowledge):
    stock(knowledge, [LEAD, COPY])
    assert urls(knowledge) == [LEAD.url]
    knowledge.add_preference("muted_words", "judge")
    assert urls(knowledge) == [COPY.url]


@pytest.mark.parametrize(("action", "undo"), [("less", "unless"), ("read", "unread")])
def test_a_story_stays_away_with_its_lead(knowledge, action, undo):
    stock(knowledge, [LEAD, COPY])
    say(knowledge, LEAD, action)
    run_stage(RANK, knowledge, force=True)
    assert urls(knowledge) == []
    say(knowledge, LEAD, undo)
    assert [(entry.article.url, len(entry.other_sources)) for entry in knowledge.listed(9)] == [(LEAD.url, 1)]


@pytest.mark.parametrize(("seconds", "teaches"), [(0, True), (1, False), (4, False), (5, True)])
def test_a_glance_is_no_reason_and_no_interest(knowledge, seconds, teaches):
    stock(knowledge, spread(3))
    say(knowledge, article("cars", 0), "open")
    assert knowledge.listed(1)[0].reason.article_url == article("cars", 0).url
    say(knowledge, article("cars", 0), "open", read_seconds=seconds)
    assert any(entry.reason.article_url for entry in knowledge.listed(99)) == teaches
    update(knowledge, None, NOW)
    assert bool(load_profile(knowledge)) == teaches


def test_what_is_marked_read_is_out_of_every_stage_until_it_is_unmarked(either_store, knowledge):
    marked = [article("cars", 0), article("cars", 50)]
    stock(knowledge, spread(1), cut=marked[1:])
    knowledge.give_feedback(Feedback(item.url, "read") for item in marked)
    assert knowledge.closed_urls() == {item.url for item in marked} and not knowledge.impressions()
    assert run_stage(RANK, knowledge).came_in == len(urls(knowledge)) == 7
    knowledge.give_feedback(Feedback(item.url, "unread") for item in marked)
    assert len(urls(knowledge)) == 9 and not knowledge.closed_urls()


def test_a_mark_keeps_no_article_past_retention(either_store, knowledge):
    marked, opened, listed = (article("cars", number) for number in range(3))
    stock(knowledge, [marked, opened, listed])
    knowledge.give_feedback([Feedback(marked.url, "read"), Feedback(opened.url, "open"), Feedback(listed.url, "read")])
    knowledge.record_polls([Poll(Feed(PAPER), [], [listed.url])])
    with clock.set_to(NOW + 90 * DAY):
        assert knowledge.prune() == 1
        assert knowledge.closed_urls() == {opened.url, listed.url}


def test_an_act_moves_only_its_own_readers_list(knowledge):
    other = knowledge.as_reader("bo")
    sync(other, spread(2))
    offer(other, spread(2))
    stock(knowledge, spread(2))
    before = urls(knowledge)
    say(other, article("cars", 0), "star")
    assert (urls(knowledge), topic_of(urls(other)[0])) == (before, "cars")


def test_the_list_is_refreshed_with_the_encoder_of_the_stage_that_made_it(knowledge):
    stage = type(knowledge)(knowledge.connection, replace(knowledge.settings, model_name="other"), knowledge.reader)
    stock(stage, spread(2))
    say(knowledge, article("cars", 0), "star")
    assert knowledge.listed(1)[0].reason.kind == "similar"
