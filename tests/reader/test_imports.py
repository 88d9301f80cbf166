import json

import feedparser
import pytest

from r4_common import clock
from r4_common.records import FeedItem
from r4_common.web_records import Connection
from r4_reader.client import ReaderClient
from r4_reader.importing import merge
from support.reader import impression_of, offer, stories
from support.remote_readers import SECRET, RemoteReader, states
from support.stocking import FEED
from support.web import Reply


@pytest.fixture(params=["miniflux miniflux", "miniflux greader", "freshrss greader"])
def remote(request, web):
    server, api = request.param.split()
    remote = RemoteReader(web, server, clock.now() - clock.DAY)
    credentials = ["--token", SECRET] if api == "miniflux" else ["--username", "ann", "--password", SECRET]
    remote.command = ["import", api, remote.url, *credentials]
    return remote


def test_an_import_brings_feeds_reading_and_stars_and_then_keeps_up(remote, knowledge, r4):
    ids = [remote.add(title) for title in ("Q&A", *"bcdefghi")]
    for id in (*ids[:6], remote.add("no link", url="")):
        remote.change(id, read=True)
    remote.change(ids[5], starred=True)
    remote.change(ids[6], starred=True)

    assert r4(*remote.command) == "1 new feed, 6 read, 2 starred"

    imported = dict.fromkeys(["Q&A", *"bcde"], "read") | {"f": "read starred", "g": "starred"}
    assert states(knowledge) == imported
    assert [(item.feed.url, item.folder) for item in knowledge.subscriptions()] == [(FEED, "News")]
    assert impression_of(knowledge, "b").opened_at < clock.now() - 23 * clock.HOUR
    assert ReaderClient(knowledge).article(url="https://paper.example/b").html == "<p>Text</p>"
    assert len(knowledge.texts_to_encode()) == 7

    remote.change(ids[7], read=True)
    remote.change(ids[6], starred=False)
    del remote.entries[ids[5]]
    remote.add("j", feed="https://new.example/feed")
    knowledge.unsubscribe(FEED)
    r4("import", "refresh")

    assert states(knowledge) == imported | {"g": "", "h": "read"}
    assert knowledge.feed_urls() == ["https://new.example/feed"]
    assert r4("import", "refresh").endswith("0 new feeds, 0 read, 0 starred")


@pytest.mark.parametrize("remote", ["miniflux miniflux", "miniflux greader"], indirect=True)
def test_marking_all_as_read_counts_as_skipping(remote, knowledge, r4):
    ids = [remote.add(title) for title in "abcd"]
    remote.change(ids[0], read=True)
    remote.change(*ids[1:], read=True)
    r4(*remote.command)
    assert states(knowledge) == {"a": "read", "b": "skipped", "c": "skipped", "d": "skipped"}

    remote.change(ids[1], starred=True)
    r4("import", "refresh")

    assert states(knowledge) == {"a": "read", "b": "skipped read starred", "c": "skipped", "d": "skipped"}


def test_our_own_feed_stands_for_its_originals_and_is_no_source(remote, server, visitor, r4):
    offer(server.knowledge, stories("a", "b"))
    visitor.submit("/settings/outgoing", action="open")
    address = visitor.page("/settings").get_element_by_id("address").value
    entry = feedparser.parse(visitor.get(address).content).entries[0]
    remote.change(remote.add("As it is called there", address, entry.link), read=True, starred=True)

    r4(*remote.command)

    assert states(server.knowledge) == {"a": "read starred", "b": ""}
    assert server.knowledge.feed_urls() == [FEED]


@pytest.mark.parametrize("remote", ["miniflux miniflux"], indirect=True)
def test_a_failing_server_loses_nothing_and_holds_up_no_other_reader(either_store, remote, web, knowledge, r4):
    assert "skipped" in r4("import", "refresh")
    first = remote.add("a")
    healthy = RemoteReader(web, "freshrss", clock.now())
    healthy_first = healthy.add("z")
    r4(*remote.command)
    r4("import", "greader", healthy.url, "--username", "ann", "--password", SECRET, "--user", "zoe")
    remote.change(first, read=True)
    healthy.change(healthy_first, read=True)
    working, web.routes["/v1/entries"] = web.routes["/v1/entries"], Reply(status=500)

    assert "HTTP 500" in r4("import", "refresh", status=1)

    assert states(knowledge.as_reader("zoe")) == {"z": "read"}
    assert "HTTP 500" in json.loads(r4("import", "list", "--json"))[0]["error"]
    web.routes["/v1/entries"] = working
    r4("import", "refresh")
    assert (states(knowledge), ReaderClient(knowledge).connections()[0].error) == ({"a": "read"}, "")


@pytest.mark.parametrize("remote", ["freshrss greader"], indirect=True)
def test_the_password_is_never_kept_and_the_token_only_while_connected(remote, knowledge, r4):
    r4(*remote.command, "--once")
    assert not ReaderClient(knowledge).connections()
    r4(*remote.command)
    assert [connection.token for connection in ReaderClient(knowledge).connections()] == ["ann/auth"]
    r4("import", "remove", f"{remote.url}/")
    assert not ReaderClient(knowledge).connections()


def test_a_wrong_address_or_key_is_named(web, knowledge, r4):
    RemoteReader(web, "miniflux", clock.now())
    web.add("/page/v1/feeds", "<html>A home page</html>")
    web.add("/moved/v1/feeds", "", status=302, headers={"Location": f"{web.origin}/elsewhere"})
    complaints = {
        (web.origin, "wrong"): "refused the credentials",
        (web.origin, ""): "R4_IMPORT_SECRET",
        (web.origin, "schlüssel"): "Copy it again",
        (f"{web.origin}/page", SECRET): "does not answer as the miniflux API",
        (f"{web.origin}/moved", SECRET): "leads on to",
        ("reader.example", SECRET): "such as https://",
    }
    for (url, token), complaint in complaints.items():
        assert complaint in r4("import", "miniflux", url, "--token", token, status=1)
    for url in (f"{web.origin}/\x01", "http://reader..localhost"):
        assert "Check the address" in r4("import", "greader", url, "--username", "ann", "--password", "x", status=1)
    assert "Integrations" in r4("import", "greader", web.origin, "--username", "ann", "--password", "x", status=1)
    assert "/elsewhere" not in web.paths_requested
    assert not ReaderClient(knowledge).connections()


@pytest.mark.parametrize("remote", ["miniflux miniflux"], indirect=True)
def test_a_connection_stored_wrongly_through_the_api_holds_up_no_other_reader(remote, web, knowledge, r4):
    first = remote.add("a")
    r4(*remote.command, "--user", "zoe")
    remote.change(first, read=True)
    memories = {"/a": {"unknown": 1}, "/b": {"format": "one"}, "/c\x01": {}}
    for path, memory in memories.items():
        ReaderClient(knowledge).save_connection(Connection(web.origin + path, "miniflux", SECRET, memory), create=True)

    r4("import", "refresh", status=1)

    assert states(knowledge.as_reader("zoe")) == {"a": "read"}
    assert all(connection.error for connection in ReaderClient(knowledge).connections())


def test_a_readers_own_token_can_import_long_texts_in_any_script(knowledge):
    ReaderClient(knowledge.as_reader("zoe")).set_token("z" * 40, replace=False)
    knowledge.connection.http.headers["Authorization"] = f"Bearer {'z' * 40}"
    zoe = knowledge.as_reader("zoe")
    ReaderClient(zoe).adopt((FeedItem(f"https://paper.example/{at}", content="新闻" * 50_000), FEED) for at in range(8))
    assert len(ReaderClient(zoe).export()["reading"]) == 8


def test_a_refresh_writes_nothing_back_after_an_erasure(remote, knowledge, r4, monkeypatch):
    r4(*remote.command)
    remote.change(remote.add("private"), read=True)
    follow = merge._follow

    def erased_meanwhile(*arguments):
        ReaderClient(knowledge).erase()
        return follow(*arguments)

    monkeypatch.setattr(merge, "_follow", erased_meanwhile)
    assert "disconnected meanwhile" in r4("import", "refresh")
    assert not (knowledge.impressions() or knowledge.subscriptions() or ReaderClient(knowledge).connections())
