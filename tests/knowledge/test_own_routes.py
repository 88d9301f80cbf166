"""R4's own routes, through the client, on both stores."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from r4_common import clock, keys
from r4_common.knowledge import RefusedError
from r4_common.records import (
    CrawlResult,
    Extraction,
    Feed,
    Feedback,
    FeedItem,
    Placement,
    Poll,
    StageReport,
    Subscription,
)
from r4_common.settings import Channel
from support.stocking import FEED, deliver, link, listed_names, rank, shortlist

pytestmark = pytest.mark.usefixtures("either_store")
NOW = 1_800_000_000


def test_one_article_by_two_spellings_is_one_and_stays_read(knowledge):
    rank(knowledge, "a", "b")
    knowledge.give_feedback([Feedback(link("a"), "open")])
    again = FeedItem("http://paper.example/a?utm_source=x", "About a")
    assert knowledge.record_polls([Poll(Feed(FEED), [again])]) == 0
    assert listed_names(knowledge) == ["b"]


@pytest.mark.parametrize("published_at", [0, 32_000_000_000])
def test_a_missing_or_future_date_becomes_the_first_sighting(knowledge, published_at):
    knowledge.subscribe([Subscription(FEED)])
    for moment in (NOW, NOW + 500):
        with clock.set_to(moment):
            knowledge.record_polls([Poll(Feed(FEED), [FeedItem(link("a"), published_at=published_at)])])
    assert [article.published_at for article in knowledge.unpackaged(10)] == [NOW]


def test_articles_are_packaged_once_for_each_encoder(knowledge):
    deliver(knowledge, "a", "b")
    knowledge.save_vectors("feed", {link("a"): np.ones(4, np.float32)})
    waiting = knowledge.unpackaged(10)
    assert {article.url: article.vector is not None for article in waiting} == {link("a"): True, link("b"): False}
    knowledge.mark_packaged(waiting)
    assert knowledge.unpackaged(10) == []

    knowledge.settings = replace(knowledge.settings, model_name="another")
    assert [article.vector for article in knowledge.unpackaged(10)] == [None, None]


def test_packaging_follows_the_channel_and_not_the_source(knowledge):
    deliver(knowledge, "a")
    knowledge.mark_packaged(knowledge.unpackaged(10))
    knowledge.source = "another"
    deliver(knowledge, "a")
    assert knowledge.unpackaged(10) == []
    knowledge.settings = replace(knowledge.settings, named_channels=(Channel("local", "renamed"),))
    assert len(knowledge.unpackaged(10)) == 1


def test_pages_go_best_first_from_crawler_to_extractor(knowledge):
    shortlist(knowledge, "a", "b", "c")
    assert [(job.url, job.typed_feed_urls) for job in knowledge.crawl_jobs(2)] == [
        (link("a"), [FEED]),
        (link("b"), [FEED]),
    ]
    later = clock.now() + 60
    results = [
        CrawlResult(link("a"), "<p>raw</p>"),
        CrawlResult(link("b"), error="HTTP 503", retry_at=later),
        CrawlResult(link("c"), error="HTTP 403"),
    ]
    knowledge.save_crawled(results)
    knowledge.save_crawled(results)
    assert knowledge.crawl_jobs(10) == []
    with clock.set_to(later):
        assert [(job.url, job.attempts) for job in knowledge.crawl_jobs(10)] == [(link("b"), 1)]
    assert [page.html for page in knowledge.raw_pages(10)] == ["<p>raw</p>"]

    knowledge.save_extracted([Extraction(link("a"), "<p>Clean words</p>", "Clean words")])
    assert knowledge.raw_pages(10) == []
    assert [(text.kind, text.text) for text in knowledge.texts_to_encode()] == [("page", "Clean words")]
    assert "HTTP 403" in knowledge.standing(link("c")).page


@pytest.mark.parametrize("action", ["open", "finish", "star", "less"])
def test_what_a_reader_reacted_to_leaves_the_list_and_survives_prerank(knowledge, action):
    rank(knowledge, "a", "b")
    before = knowledge.config(keys.FEEDBACK)
    knowledge.give_feedback([Feedback(link("a"), action)])
    assert listed_names(knowledge) == ["b"]
    assert knowledge.config(keys.FEEDBACK) != before
    knowledge.remove_candidates([link("a"), link("b")])
    assert list(knowledge.candidate_scores()) == [link("a")]


def test_repeated_feedback_changes_nothing_and_can_be_taken_back(knowledge):
    rank(knowledge, "a")
    feedback = [Feedback(link("a"), "show", NOW), Feedback(link("a"), "less", NOW)]
    with clock.set_to(NOW):
        knowledge.give_feedback(feedback)
        revision = knowledge.config(keys.FEEDBACK)
        knowledge.give_feedback(feedback)
    assert knowledge.config(keys.FEEDBACK) == revision
    assert [(row.shown_at, row.less_at) for row in knowledge.impressions()] == [([NOW], NOW)]
    knowledge.give_feedback([Feedback(link("a"), "unless")])
    assert listed_names(knowledge) == ["a"]


def test_concurrent_reactions_to_one_article_are_all_kept(knowledge):
    rank(knowledge, "a")
    showings = [Feedback(link("a"), "show", 1000 * number) for number in range(1, 21)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda item: knowledge.give_feedback([item]), showings))
    assert knowledge.impressions()[0].shown_at == [item.at for item in showings]


@pytest.mark.parametrize(
    ("kind", "typed", "left"),
    [
        ("muted_words", " CAT ", ["category"]),
        ("muted_feeds", "the paper", []),
        ("muted_domains", "https://www.Paper.example/page", []),
        ("muted_domains", "aper.example", ["cat", "category"]),
    ],
)
def test_a_mute_acts_at_once_and_can_be_removed_as_it_was_typed(knowledge, kind, typed, left):
    rank(knowledge, "cat", "category")
    knowledge.add_preference(kind, typed)
    assert listed_names(knowledge) == left
    knowledge.remove_preference(kind, typed)
    assert listed_names(knowledge) == ["cat", "category"]


def test_why_follows_an_article_through_the_stages(knowledge):
    def stands(name):
        standing = knowledge.standing(link(name))
        return standing.stage, standing.verdict

    assert stands("a") == (
        "sync",
        "None of your feeds has delivered this address, or it is older than R4 keeps articles.",
    )
    deliver(knowledge, "a", "b", "c", "d")
    assert stands("a")[0] == "sync"
    knowledge.mark_packaged(knowledge.unpackaged(10))
    assert stands("a") == ("recall", "It has arrived. The next run decides whether it comes on your list.")
    knowledge.record_drops("prerank", {"it scored too low": [link("d")]})
    assert stands("d") == ("prerank", "Left off the list: it scored too low.")
    shortlist(knowledge, "a", "b", "c")
    assert stands("a")[0] == "rank"
    a, b, c = (candidate.id for candidate in knowledge.candidates())
    knowledge.place(
        [Placement(a, 3, "prior"), Placement(b, 2, "prior", story=a), Placement(c, 1, "prior", dropped="old")]
    )
    assert stands("a") == ("list", "It is number 1 of 1 on your list.")
    assert "Folded under the same story, “About a”" in stands("b")[1]
    assert stands("c") == ("rank", "Left off the list: old.")
    assert [source.url for source in knowledge.listed(5)[0].other_sources] == [link("b")]
    knowledge.give_feedback([Feedback(link("a"), "star")])
    assert stands("a") == ("reader", "Off the list: you starred it.")


def test_readers_share_articles_and_nothing_else(knowledge):
    other = knowledge.as_reader("other")
    rank(knowledge, "a", "b")
    knowledge.add_preference("interests", "sailing")
    assert (other.subscriptions(), other.listed(5), other.preferences().interests) == ([], [], [])
    assert other.standing(link("a")).title == ""
    with pytest.raises(RefusedError, match="not in any of your feeds"):
        other.give_feedback([Feedback(link("a"), "open")])

    assert deliver(other, "a", "b") == 0
    other.give_feedback([Feedback(link("a"), "open")])
    assert listed_names(knowledge) == ["a", "b"]
    assert [client.reader for client in knowledge.readers()] == ["default", "other"]


def test_unsubscribing_clears_the_list_and_keeps_the_reading(knowledge):
    rank(knowledge, "a", "b")
    knowledge.give_feedback([Feedback(link("a"), "star")])
    knowledge.unsubscribe("paper.example/feed")
    assert (knowledge.polled_feeds(), listed_names(knowledge)) == ([], [])
    assert [row.article.title for row in knowledge.impressions()] == ["About a"]


def test_adding_a_feed_again_opens_the_gates_only_if_it_was_removed_between(knowledge):
    deliver(knowledge, "a")
    revision = knowledge.config(keys.SUBSCRIPTIONS)
    deliver(knowledge, "a")
    assert knowledge.config(keys.SUBSCRIPTIONS) == revision
    knowledge.unsubscribe(FEED)
    deliver(knowledge, "a")
    assert knowledge.config(keys.SUBSCRIPTIONS) != revision


def test_retention_spares_what_was_read_or_is_still_in_its_feed(knowledge):
    with clock.set_to(NOW):
        deliver(knowledge, "read", "starred", "shown", "unseen", "listed")
        knowledge.give_feedback(
            [Feedback(link("read"), "open"), Feedback(link("starred"), "star"), Feedback(link("shown"), "show")]
        )
        deliver(knowledge, "listed")
    with clock.set_to(NOW + 59 * clock.DAY):
        assert knowledge.prune() == 0
    with clock.set_to(NOW + 61 * clock.DAY):
        assert knowledge.prune() == 2
        assert deliver(knowledge, "listed") == 0
    assert {row.article.title for row in knowledge.impressions()} == {"About read", "About starred"}


def test_long_lists_cross_the_api_in_pages(knowledge):
    names = [str(number) for number in range(1001)]
    shortlist(knowledge, *names)
    assert [candidate.article.url for candidate in knowledge.candidates()] == list(map(link, names))


def test_metrics_keep_the_last_success_through_a_failure(knowledge):
    knowledge.report(StageReport("recall", "done", "", 100, seconds=2.5, came_in=7, went_out=3, dropped={"old": 4}))
    knowledge.report(StageReport("recall", "skipped", "", 200))
    labels = '{shard="0",source="r4",stage="recall"}'
    metrics = knowledge.connection.http.get("/metrics").text.splitlines()
    assert {f"r4_stage_duration_seconds{labels} 2.5", f"r4_stage_items_dropped{labels} 4.0"} <= set(metrics)
    knowledge.report(StageReport("recall", "failed", "disk full", 300))
    metrics = knowledge.connection.http.get("/metrics").text.splitlines()
    assert f"r4_stage_last_success_timestamp_seconds{labels} 200.0" in metrics
    assert f"r4_stage_last_run_failed{labels} 1.0" in metrics


@pytest.mark.parametrize("address", ["javascript:alert(1)", "file:///etc/hostname", "paper", link("x" * 3000)])
def test_one_bad_address_refuses_the_whole_request(knowledge, address):
    with pytest.raises(RefusedError, match="not a feed's address"):
        knowledge.subscribe([Subscription(FEED), Subscription(address)])
    assert knowledge.feed_urls() == []


def test_the_latest_impressions_keep_old_dislikes_and_the_candidates_showings(knowledge, monkeypatch):
    monkeypatch.setattr("r4_knowledge.routes.ranking._PAGE", 2)
    acts = {"disliked": "less", "listed": "show", "skip1": "show", "read1": "open"}
    acts |= {"skip2": "show", "read2": "star", "read3": "finish"}
    deliver(knowledge, *acts)
    shortlist(knowledge, "listed")
    for second, (name, act) in enumerate(acts.items(), 1):
        knowledge.give_feedback([Feedback(link(name), act, second)])

    def latest(reads, skips):
        return [seen.article.url.rpartition("/")[2] for seen in knowledge.latest_impressions(reads, skips)]

    assert latest(2, 1) == ["disliked", "listed", "skip2", "read2", "read3"]
    assert latest(9, 0) == ["disliked", "read1", "read2", "read3"]
    assert repr(knowledge.latest_impressions(9, 9)) == repr(knowledge.impressions())


def test_readers_asked_together_get_what_each_gets_alone(knowledge):
    readers = [knowledge.as_reader(name) for name in ("ann", "bo", "cy")]
    wanted = ["own", keys.revision("crawler")]
    knowledge.set_configs({wanted[1]: "shared"})
    for reader in readers[:2]:
        reader.set_configs({"own": reader.reader})
        deliver(reader, "a")
    readers[1].give_feedback([Feedback(link("a"), "open")])
    together = knowledge.together(readers)
    assert [reader.configs(wanted) for reader in together] == [reader.configs(wanted) for reader in readers]
    assert [reader.has_new_text() for reader in together] == [False, True, False]
