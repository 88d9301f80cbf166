"""Feeds and Welcome: adding, naming, filing and removing feeds, and what went wrong on the way."""

import pytest

from r4_common import clock
from r4_common.records import Feed, Poll, Subscription
from r4_common.web_records import feed_key
from support.reader import notice, offer, parsed, stories, text

A, B, C = (f"https://{name}.example/feed" for name in "abc")


@pytest.fixture
def three(server):
    server.knowledge.subscribe(
        [Subscription(A, "", "News"), Subscription(B, "Bee", "News"), Subscription(C, "Sea", "Art")]
    )
    server.knowledge.record_polls([Poll(Feed(A, title="Ant"))])


def filed(server):
    return {item.title: item.folder for item in server.knowledge.subscriptions()}


def change(visitor, url, action, back="/feeds"):
    return visitor.submit("/feeds/change", feed=feed_key(url), action=action, back=back)


def edit(visitor, url, **fields):
    form = visitor.page("/feeds", edit=feed_key(url)).get_element_by_id("editor")
    return visitor.post(form.action, data={**form.fields, **fields})


def test_a_feed_is_renamed_and_moved_and_undo_takes_both_back(either_store, server, visitor, three):
    assert visitor.page("/feeds").xpath("//datalist/option/@value") == ["Art", "News"]

    reply = edit(visitor, A, title=" <b>My  ant</b> ", folder="art ")

    assert filed(server) == {"<b>My ant</b>": "Art", "Bee": "News", "Sea": "Art"}
    assert notice(reply) == "Renamed Ant to <b>My ant</b>. Moved it to Art."
    assert reply.url.fragment == f"feed-{feed_key(A)}" and not parsed(reply).xpath("//*[@id='editor']")
    visitor.undo(reply)
    assert filed(server) == {"Ant": "News", "Bee": "News", "Sea": "Art"}


def test_a_feed_that_was_only_moved_still_follows_its_own_title(server, visitor, three):
    assert notice(edit(visitor, A)) == "Nothing was changed."
    assert notice(edit(visitor, A, folder="")) == "Moved Ant out of its folder."
    edit(visitor, B, title="")
    server.knowledge.record_polls([Poll(Feed(A, title="Antelope")), Poll(Feed(B, title="Bear"))])
    assert filed(server) == {"Antelope": "", "Bear": "News", "Sea": "Art"}


@pytest.mark.parametrize(
    ("name", "folder", "said"), [("NEWS", "NEWS", "Renamed"), ("art", "Art", "Merged"), ("", "", "The")]
)
def test_a_folder_is_renamed_merged_or_dissolved_and_undone(server, visitor, three, name, folder, said):
    before = filed(server)
    form = visitor.page("/feeds", rename="News").get_element_by_id("editor")
    reply = visitor.post(form.action, data={**form.fields, "name": name})
    assert filed(server) == {"Ant": folder, "Bee": folder, "Sea": "Art"} and notice(reply).startswith(said)
    visitor.undo(reply)
    assert filed(server) == before


def test_one_reader_cannot_file_or_retry_anothers_feed(server, visitor):
    ann = server.knowledge.as_reader("ann")
    ann.subscribe([Subscription(A, "Hers")])
    ann.record_polls([Poll(Feed(A, error="HTTP 500", next_poll_at=clock.now() + 999))])
    assert "no longer follow" in notice(visitor.submit("/feeds/edit", feed=feed_key(A), title="Mine", back="/feeds"))
    visitor.submit("/run", back="/status")
    (item,) = ann.subscriptions()
    assert item.title == "Hers" and item.feed.next_poll_at > clock.now()


def test_rows_and_folders_lead_to_browse(visitor, three):
    links = visitor.page("/feeds").xpath("//*[@id='feeds']//a[starts-with(@href, '/browse')]")
    assert [(text(link, "."), text(visitor.page(link.get("href")), "//h1")) for link in links] == [
        (name, name) for name in ("Art", "Sea", "News", "Ant", "Bee")
    ]


def test_new_feeds_go_into_the_chosen_folder_and_followed_ones_stay_as_they_are(server, visitor, three, web):
    old, new = (web.add_feed(f"/{name}", [], title=name) for name in ("old", "new"))
    server.knowledge.subscribe([Subscription(old, "My name", "Art")])

    reply = visitor.submit("/feeds", addresses=f"{old}?utm_source=x {old}#top {new} {new}#top", folder="news")

    assert notice(reply) == "Added 1 feed. You already follow “My name”."
    assert filed(server).items() >= {"My name": "Art", "new": "News"}.items() and len(filed(server)) == 5


def test_tabs_keep_the_search_and_one_holds_the_muted(visitor, three):
    for url in (A, C):
        change(visitor, url, "mute")
    tabs = visitor.page("/feeds", q="news").xpath("//nav[@aria-label='Which feeds']/a")
    assert [tab.text for tab in tabs] == ["All 2", "Failing 0", "Never read 0", "Muted 1"]
    assert text(visitor.page(tabs[-1].get("href")), "//li//b") == "Ant"


def test_acts_keep_the_place_and_may_be_repeated(server, visitor, three):
    muted = change(visitor, A, "mute", back="/feeds?q=news")
    assert str(muted.url).endswith(f"/feeds?q=news#feed-{feed_key(A)}")

    removed, again = change(visitor, A, "remove"), change(visitor, A, "remove")

    assert removed.url.fragment == f"feed-{feed_key(B)}"
    assert notice(again) == "That feed is removed already." and not parsed(again).xpath("//*[@role='alert']")
    visitor.undo(removed)
    assert (filed(server)["Ant"], server.knowledge.preferences().muted_feeds) == ("News", [A])
    assert [notice(change(visitor, A, "unmute")) for _ in range(2)] == ["Unmuted Ant."] * 2


def test_a_row_never_promises_a_try_in_the_past_and_is_watched_after_a_retry(server, visitor):
    def shown():
        page = visitor.page("/feeds")
        return text(page, "//li"), bool(page.xpath("//*[@data-live]"))

    now = clock.now()
    server.knowledge.subscribe([Subscription(A)])
    server.knowledge.record_polls([Poll(Feed(A, checked_at=now, error="HTTP 500", next_poll_at=now + 3600))])
    assert "next try in" in shown()[0] and not shown()[1]
    with clock.set_to(now + 3960):
        assert "waiting for the next try" in shown()[0]

    change(visitor, A, "retry")

    assert "waiting for the next try" in shown()[0] and shown()[1] and server.runs_asked == 1
    server.knowledge.record_polls([Poll(Feed(A, checked_at=now))])
    assert "healthy" in shown()[0] and not shown()[1]


def test_no_page_shows_a_password_and_only_one_export_holds_it(server, visitor):
    server.knowledge.subscribe([Subscription("https://me:hunter2@a.example/feed")])
    (url,) = server.knowledge.feed_urls()
    server.knowledge.record_polls([Poll(Feed(url, error="HTTP 500"))])
    change(visitor, url, "mute")
    refused = visitor.submit("/feeds", addresses="ftp://me:hunter2@a.example/")
    pages = [
        visitor.get(path) for path in ("/feeds", f"/feeds?edit={feed_key(url)}", "/interests", "/status", "/feeds.opml")
    ]
    assert not any("hunter2" in page.text for page in (refused, *pages))
    assert "https://***@a.example/feed" in pages[0].text and "hunter2" in visitor.submit("/feeds.opml").text


def test_what_an_opml_file_loses_is_named(visitor):
    cut = f'<opml><body><outline xmlUrl="{A}"/><outline xmlUrl="newsletter:7"/><outline xmlUrl="https://b.exa'
    said = notice(visitor.submit("/feeds", files={"opml": ("mine.opml", cut)}))
    assert said.startswith("Added 1 feed.") and "'newsletter:7'" in said and "mine.opml: The file ends before" in said


def test_what_welcome_left_out_stays_to_be_seen_until_it_is_dismissed(server, visitor, web):
    good, bad = web.add_feed("/rss", []), f"{web.origin}/gone"
    visitor.submit("/welcome", addresses=f"{good}\n{bad}")
    offer(server.knowledge, stories("a"))

    with clock.set_to(clock.now() + clock.DAY):
        progress, feeds = visitor.page("/welcome/progress"), visitor.page("/feeds")

    assert text(progress, "//h1") == "Your list is ready" and bad in text(progress)
    assert "HTTP 404" in text(feeds, "//*[@id='left-out']") and text(feeds, "//textarea") == bad
    assert "left out" in text(visitor.page("/status"))
    visitor.submit("/feeds/dismiss")
    assert bad not in visitor.get("/feeds").text and visitor.titles("/welcome/progress") == ["a"]


def test_welcome_hands_back_an_interest_that_is_too_long(server, visitor):
    opml, typed = f'<opml><outline xmlUrl="{A}"/></opml>', "tides\n" + "x" * 501
    reply = visitor.submit("/welcome", files={"opml": ("a.opml", opml)}, interests=typed)
    assert parsed(reply).get_element_by_id("interests").text == typed and "Added 1 feed." in notice(reply)

    assert visitor.submit("/welcome", interests="tides\nx").url.path == "/welcome/progress"
    assert sorted(server.knowledge.preferences().interests) == ["tides", "x"]


@pytest.mark.parametrize(("kind", "value"), [("muted_feeds", A), ("muted_domains", "paper.example")])
def test_the_first_run_says_when_everything_is_muted(either_store, server, visitor, kind, value):
    server.knowledge.subscribe([Subscription(A)])
    server.knowledge.record_polls([Poll(Feed(A), stories("a", "b"))])
    server.knowledge.add_preference("muted_words", "b")
    assert text(visitor.page("/welcome/progress"), "//h1") == "Making your list"
    server.knowledge.add_preference(kind, value)
    assert text(visitor.page("/welcome/progress"), "//h1") == "Everything is muted"
