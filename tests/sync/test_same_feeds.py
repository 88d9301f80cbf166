"""Adding a feed that is followed already, and renaming, moving and removing one."""

import json

import pytest

from r4_common.knowledge import RefusedError
from r4_common.records import Subscription
from support.reader import notice, reader_server

pytestmark = pytest.mark.usefixtures("parsers", "encoder")


@pytest.fixture
def url(web):
    web.add_feed("/feed/", [{"link": "/1", "title": "One"}], "Own title")
    web.add("/moved", "", status=301, headers={"Location": "/feed"})
    web.add("/for-now", "", status=302, headers={"Location": "/feed"})
    return web.add_feed("/feed", [{"link": "/1", "title": "One"}], "Own title")


def named(knowledge):
    return [(item.feed.url, item.title, item.folder) for item in knowledge.subscriptions()]


def test_other_addresses_of_a_followed_feed_change_nothing(url, web, settings, command, tmp_path):
    spellings = [url, f"{url}?utm_source=x", f"{url}#top", f"{url}/"]
    redirects = [f"{web.origin}/moved", f"{web.origin}/for-now"]
    with reader_server(settings) as server:
        knowledge = server.knowledge
        knowledge.subscribe([Subscription(url, "Mine", "News")])
        assert command("feeds", "add", *spellings, *redirects).out == f"You already follow Mine ({url})\n" * 6
        reply = server.visitor().submit("/feeds", addresses="\n".join(spellings + redirects), back="/feeds")
        assert "You already follow" in notice(reply)
        assert knowledge.subscribe(Subscription(each, "Another") for each in spellings[1:]) == 0
        (tmp_path / "opml").write_text("<opml>" + "".join(f'<outline xmlUrl="{each}"/>' for each in spellings))
        assert "0 new. You already follow 4." in command("feeds", "import", tmp_path / "opml").out
        assert named(knowledge) == [(url, "Mine", "News")]


def test_a_feed_is_known_by_where_it_led_before_any_poll(url, web, knowledge, command):
    command("feeds", "add", f"{web.origin}/for-now")
    assert command("feeds", "add", url).out.startswith("You already follow")


def test_an_unchecked_address_goes_when_its_first_poll_leads_to_a_followed_feed(
    either_store, url, web, knowledge, sync
):
    moved, zoe = f"{web.origin}/moved", knowledge.as_reader("zoe")
    assert knowledge.subscribe([Subscription(url, "Mine"), Subscription(moved, "Other", "News")]) == 2
    zoe.subscribe([Subscription(moved)])
    sync()
    assert named(knowledge) == [(url, "Mine", "News")]
    assert zoe.subscribe([Subscription(url)]) == knowledge.subscribe([Subscription(moved)]) == 0
    assert named(zoe) == [(moved, "Own title", "")]


def test_another_query_is_another_feed_and_so_is_a_spelling_that_may_mend_a_failing_one(url, web, knowledge, sync):
    assert knowledge.subscribe(Subscription(url + query) for query in ("?rss=1", "?rss=2", "?rss=2#top")) == 2
    knowledge.subscribe([Subscription(f"{web.origin}/blog")])
    sync()
    assert [knowledge.subscribe([Subscription(f"{web.origin}/blog{end}")]) for end in ("#top", "/")] == [0, 1]


def test_a_removed_feed_comes_back_unmuted(url, knowledge):
    knowledge.subscribe([Subscription(url)])
    knowledge.add_preference("muted_feeds", url)
    knowledge.subscribe([Subscription(url)])
    assert knowledge.preferences().muted_feeds == [url]
    knowledge.unsubscribe(url)
    assert knowledge.preferences().muted_feeds == []


def test_rename_and_move(url, knowledge, command):
    def after(*arguments):
        command("feeds", *arguments)
        (feed,) = json.loads(command("feeds", "list", "--json").out)
        return feed["title"], feed["folder"]

    command("feeds", "add", url)
    command("sync")
    assert after("rename", "own title", " Q&A\n") == ("Q&A", "")
    assert after("move", "q&a", "/News / Local/") == ("Q&A", "News/Local")
    assert after("rename", f"{url}/#top", "") == ("Own title", "News/Local")
    assert after("move", url, "") == ("Own title", "")
    assert "up to 200 characters" in command("feeds", "rename", url, "x" * 201, status=1).err
    with pytest.raises(RefusedError, match="You follow no feed"):
        knowledge.as_reader("zoe").change_subscription(url, "Hers")
    knowledge.subscribe([Subscription(url, "x" * 5000, "y" * 5000)])
    assert named(knowledge) == [(url, "x" * 200, "y" * 500)]
