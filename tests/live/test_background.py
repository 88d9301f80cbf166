"""Servers that refresh in the background and share one MongoDB."""

import threading
from contextlib import ExitStack, closing

import pytest

from r4_common.knowledge import connect
from r4_common.records import Feedback
from r4_common.stage import run_stage
from r4_knowledge.opening import open_store
from r4_rank.stage import STAGE as RANK
from r4_server.app import knowledge_app
from r4_server.in_process import InProcessTransport
from r4_server.live import refreshers
from r4_server.live.source import StoreSource
from support.reading import article, offer, spread, topic_of
from support.services import wait_until


@pytest.fixture
def servers(mongodb_uri, monkeypatch, request):
    monkeypatch.setenv("R4_MONGODB_URI", mongodb_uri)
    monkeypatch.setattr(refreshers, "LONGEST_WAIT", 60)
    settings, clients = request.getfixturevalue("settings"), []
    with ExitStack() as exits:
        for _ in range(2):
            app = knowledge_app(settings, exits.enter_context(open_store(settings)))
            app.state.refresher = exits.enter_context(closing(refreshers.InBackground()))
            clients.append(connect(settings, transport=exits.enter_context(InProcessTransport(app))))
        offer(clients[0], spread(3))
        run_stage(RANK, clients[0], force=True)
        yield clients


def top_topic(knowledge):
    return topic_of(knowledge.listed(1)[0].article.url)


def test_an_act_on_one_server_is_in_the_next_list_of_the_other(servers):
    first, second = servers
    first.give_feedback([Feedback(article("cars", 0).url, "star")])
    assert top_topic(second) == "cars"
    second.give_feedback([Feedback(article("cars", 0).url, "less"), Feedback(article("law", 0).url, "finish")])
    assert top_topic(first) == "law"

    # Upstream's route does not wait for a refresh, so only the background can have made this one.
    first.give_feedback([Feedback(article("law", 0).url, "less"), Feedback(article("music", 0).url, "star")])
    wait_until(lambda: "/music/" in second.connection.get("/algorithm/recommend/r4/1")[0]["url"], "the refresh")


def test_a_slow_refresh_neither_holds_up_the_list_nor_overwrites_a_newer_one(servers, monkeypatch):
    first, second = servers
    has_ranked, may_store, has_stored, place = *(threading.Event() for _ in range(3)), StoreSource.place

    def slow_at_first(source, *arguments):
        if has_ranked.is_set():
            return place(source, *arguments)
        has_ranked.set()
        may_store.wait(60)
        place(source, *arguments)
        return has_stored.set()

    before = top_topic(first)
    monkeypatch.setattr(StoreSource, "place", slow_at_first)
    first.give_feedback([Feedback(article("cars", 0).url, "star")])
    assert has_ranked.wait(60)
    with monkeypatch.context() as patched:
        patched.setattr(refreshers, "LONGEST_WAIT", 0.1)
        assert top_topic(first) == before != "cars"

    second.give_feedback([Feedback(article("cars", 0).url, "less"), Feedback(article("music", 0).url, "star")])
    assert top_topic(second) == "music"
    may_store.set()
    assert has_stored.wait(60)
    assert "/music/" in second.connection.get("/algorithm/recommend/r4/1")[0]["url"]
