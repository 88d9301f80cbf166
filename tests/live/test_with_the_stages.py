"""Acts beside real runs of sync, recall, prerank and rank."""

from importlib import import_module

import pytest

from r4_common import clock
from r4_common.records import Feed, Feedback, Poll, Subscription
from r4_common.stage import run_stage
from support.reader import reader_server, stories, text
from support.small_world import TOPICS, publish, use_word_encoder


def run(knowledge):
    for name in ("sync", "embedding", "recall", "prerank", "rank"):
        assert run_stage(import_module(f"r4_{name}.stage").STAGE, knowledge).outcome != "failed"


def urls(knowledge):
    return {entry.article.url for entry in knowledge.listed(99)}


@pytest.fixture
def feeds(knowledge, web, monkeypatch):
    use_word_encoder(monkeypatch.setattr)
    feeds = [publish(web, topic, {number: clock.now() - 600 * number for number in range(1, 5)}) for topic in TOPICS]
    knowledge.subscribe(map(Subscription, feeds))
    return feeds


def test_what_a_run_dropped_as_muted_is_back_with_the_unmute(knowledge, feeds):
    run(knowledge)
    everything = urls(knowledge)
    for kind, value in (("muted_words", "chess"), ("muted_feeds", feeds[0])):
        knowledge.add_preference(kind, value)
        run(knowledge)
        assert len(knowledge.candidates()) == len(urls(knowledge)) == 4
        knowledge.remove_preference(kind, value)
        assert urls(knowledge) == everything
        run(knowledge)
        assert urls(knowledge) == everything


def test_what_is_marked_read_gives_up_its_places(knowledge, feeds):
    knowledge.set_configs({"recall_item_num": 3, "prerank_item_num": 3})
    run(knowledge)
    marked = urls(knowledge)
    knowledge.give_feedback(Feedback(url, "read") for url in marked)
    run(knowledge)
    others = urls(knowledge)
    assert len(others) == 3 and not others & marked
    knowledge.give_feedback(Feedback(url, "unread") for url in marked)
    assert urls(knowledge) == marked | others


def test_for_you_is_caught_up_once_a_run_has_dropped_all_that_was_marked(settings, web, monkeypatch):
    use_word_encoder(monkeypatch.setattr)
    with reader_server(settings) as server:
        knowledge = server.knowledge
        knowledge.subscribe([Subscription(publish(web, next(iter(TOPICS)), {1: clock.now() - 600}))])
        run(knowledge)
        knowledge.give_feedback(Feedback(url, "read") for url in urls(knowledge))
        run(knowledge)
        # It is unread, and waits for the next run.
        knowledge.record_polls([Poll(Feed(knowledge.feed_urls()[0]), stories("later"))])
        assert server.visitor().titles("/browse") == ["later"]
        assert "You are all caught up" in text(server.visitor().page("/"))
