"""Sync's first look takes a little of each new feed, and the next run makes up for it."""

import threading
from email.utils import formatdate

import pytest

from r4_common.clock import DAY, HOUR
from r4_common.records import Subscription
from r4_common.settings import Settings
from support.knowledge import in_process
from support.packages import read_entries

NOW = 1_800_000_000


@pytest.fixture
def first_look(sync, settings, monkeypatch):
    monkeypatch.setattr("r4_sync.work._FIRST_LOOK_ARTICLES", 10)
    with in_process(Settings.from_environment({**settings.environment, "R4_SYNC_FIRST_LOOK": "1"})) as client:
        yield lambda: sync(NOW, client=client)


def packaged(settings):
    files = settings.juicefs_root.glob("entry/*/*/*/*/*.zlib")
    entries = (entry for file in files for entry in read_entries(file, settings.model_name).entries)
    return sorted((entry.title, NOW - entry.published_at) for entry in entries)


def test_the_newest_come_first_and_the_rest_follows_once(web, knowledge, settings, sync, first_look):
    dated = [(f"dated {hours:02}", hours * HOUR) for hours in range(12, 0, -1)]
    undated = [(f"undated {days:02}", days * DAY) for days in range(8)]
    posts = [
        {"title": title, "link": f"https://a.example/{age}", "pubDate": formatdate(NOW - age)} for title, age in dated
    ]
    episodes = [{"title": title, "link": "https://b.example/", "guid": title} for title, _ in undated]
    knowledge.subscribe(Subscription(web.add_feed(*feed)) for feed in (("/posts", posts), ("/episodes", episodes)))

    assert "a first look: 10 new" in first_look().summary
    assert packaged(settings) == sorted(dated[-5:] + undated[:5])
    assert first_look().came_in == 0
    assert "10 new" in sync(NOW).summary
    assert packaged(settings) == sorted(dated + undated)
    assert "2 feeds unchanged" in sync(NOW).summary


def test_a_slow_feed_is_left_to_the_next_run_and_not_blamed(web, knowledge, settings, sync, first_look, monkeypatch):
    urls = [
        web.add_feed(f"/{name}", [{"title": name, "link": f"https://a.example/{name}"}]) for name in ("fast", "slow")
    ]
    reply, may_answer = web.routes["/slow"], threading.Event()
    web.routes["/slow"] = lambda _: may_answer.wait(60) and reply
    knowledge.subscribe(map(Subscription, urls))
    monkeypatch.setattr("r4_sync.work._FIRST_LOOK_SECONDS", 1)
    assert first_look().outcome == "done"
    slow = knowledge.polled_feeds()[1]
    assert (slow.checked_at, slow.error) == (0, "")
    may_answer.set()
    sync(NOW)
    assert [title for title, _ in packaged(settings)] == ["fast", "slow"]
