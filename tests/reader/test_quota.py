import json

import pytest

from r4_common.knowledge import RefusedError
from r4_common.records import Feedback, Subscription
from r4_common.settings import Settings
from r4_knowledge.rules.readers import MAX_OTHER_SOURCES
from r4_reader.client import ReaderClient
from support.reader import notice, offer, reader_server, stories, text
from support.real_cluster.sites import add_stories

ANN = "a" * 40
AS_ANN = {"Authorization": f"Bearer {ANN}"}


@pytest.fixture
def server(home, monkeypatch):
    for name, value in {"R4_TOKEN": "the-service-token", "R4_QUOTA_FEEDS": "2", "R4_QUOTA_IMPORTS": "3"}.items():
        monkeypatch.setenv(name, value)
    with reader_server(Settings.from_environment()) as server:
        ReaderClient(server.knowledge.as_reader("ann")).set_token(ANN, replace=False)
        yield server


@pytest.fixture
def ann(server):
    return server.knowledge.as_reader("ann")


def feeds(*names):
    return [Subscription(f"https://{name}.example/feed") for name in names]


def bring(knowledge, *names):
    return ReaderClient(knowledge).adopt((item, "") for item in stories(*names))


def test_feeds_are_counted_for_each_reader_over_all_sources(either_store, server, ann):
    assert [ann.subscribe(feeds("a", "b")), ann.subscribe(feeds("a")), server.knowledge.subscribe(feeds("c"))] == [
        2,
        0,
        1,
    ]
    for source in ("r4", "invented"):
        wanted = [{"url": "https://c.example/feed"}]
        reply = server.visitor().post(f"/knowledge/v1/subscriptions?source={source}", json=wanted, headers=AS_ANN)
        assert "Your quota is 2 feeds and you follow 2, so 1 more" in reply.json()["message"]
    ann.unsubscribe("https://a.example/feed")
    assert ann.subscribe(feeds("c")) == 1


def test_pages_and_commands_tell_the_quota(server, ann, r4, tmp_path):
    opml = "".join(f'<outline xmlUrl="{feed.url}"/>' for feed in feeds("a", "b", "c"))
    (path := tmp_path / "feeds.opml").write_text(f"<opml><body>{opml}</body></opml>")
    visitor = server.visitor(ANN)
    assert "quota is 2 feeds" in notice(visitor.submit("/feeds", files={"opml": path.read_bytes()}, back="/feeds"))
    assert "r4 users quota" in r4("feeds", "import", path, "--user", "ann", status=1)
    assert not ann.feed_urls()

    r4("users", "quota", "ann", "--feeds", "1,000")
    r4("feeds", "import", path, "--user", "ann")

    assert "3 of up to 1,000 feeds, and have imported 0 of up to 3" in text(
        visitor.page("/settings"), "//*[@id='quota']"
    )
    assert "3 of 1,000" in r4("users", "list") and "0 of 2" in r4("users", "list")
    assert "whole number" in r4("users", "quota", "ann", "--feeds", "-1", status=2)


def test_an_app_is_held_to_the_quota(server, ann, web):
    ann.subscribe(feeds("a", "b"))
    app, url = server.visitor(), add_stories(web, 1)[0]
    login = app.post("/accounts/ClientLogin", data={"Email": "ann", "Passwd": ANN}).text
    app.headers["Authorization"] = f"GoogleLogin auth={login.split('Auth=')[1].strip()}"
    reply = app.post("/reader/api/0/subscription/edit", data={"ac": "subscribe", "s": f"feed/{url}"})
    assert "quota is 2 feeds" in reply.text and len(ann.feed_urls()) == 2


def test_imports_count_once_whoever_stored_the_article_first(either_store, server, ann):
    bring(server.knowledge, "a")
    for _ in range(2):
        bring(ann, "a", "b", "c")
    with pytest.raises(RefusedError, match="quota is 3 imported articles and you have 3, so 1 more"):
        bring(ann, "c", "d")
    assert len(list(ann.impressions())) == 3


def test_what_is_held_beyond_a_lowered_quota_keeps_working(server, ann, r4):
    offer(ann, stories("fed"))
    bring(ann, "imported")

    r4("users", "quota", "ann", "--feeds", "0", "--imports", "0")

    offer(ann, stories("later"))
    ann.give_feedback(Feedback(url, "star") for url in bring(ann, "imported"))
    assert "later" in server.visitor(ANN).titles() and server.visitor(ANN).titles("/starred") == ["imported"]
    with pytest.raises(RefusedError, match="quota is 0 feeds"):
        ann.subscribe(feeds("b"))


def test_a_quota_outlives_erasure_until_it_is_set_back(server, r4):
    r4("users", "quota", "ann", "--feeds", "1", "--imports", "1")
    server.visitor(ANN).submit("/settings/erase", confirm="ann")
    r4("users", "quota", "ann", "--imports", "default")
    assert json.loads(r4("users", "list", "--json"))[0]["quota"] == {"feeds": 1, "imports": 3}


def test_a_reader_cannot_multiply_their_limits_by_inventing_sources(server):
    sources = [*range(MAX_OTHER_SOURCES + 1), 0, "r4"]
    path = "/knowledge/v1/preferences/interests?value=bread&source={}"
    statuses = [server.visitor().post(path.format(source), headers=AS_ANN).status_code for source in sources]
    assert statuses == [200] * MAX_OTHER_SOURCES + [400, 200, 200]
