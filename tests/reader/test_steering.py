import numpy as np
import pytest

from r4_common import clock
from r4_common.profile import PROFILE_KEY, Interest, Profile, ReadArticle
from r4_common.profile.quality import QUALITY_KEY, Quality, QualityPoint
from r4_common.profile.stored import profile_text
from r4_common.records import Feed, Feedback, Poll, StageReport, Subscription
from r4_common.web_records import feed_key
from r4_reader.plot import lay_out
from r4_sync.opml import parse_opml
from support.reader import notice, offer, parsed, stories, text
from support.stocking import FEED

OUR_FEED = f"https://r4.example/out/{'a' * 16}/{'b' * 32}/feed.atom"
OPML = f"""<opml><body><outline text="Science"><outline text="R&D" xmlUrl="{FEED}"/></outline>
<outline xmlUrl="{OUR_FEED}"/><outline xmlUrl="https://r4.example/reader/atom/feed/for-you"/></body></opml>"""


def test_the_first_run_leads_from_welcome_through_progress_to_the_list(server, visitor):
    assert visitor.get("/").url.path == "/welcome"

    server.step = "sync"
    reply = visitor.submit("/welcome", files={"opml": ("feeds.opml", OPML)}, interests="tides\r\n\r\n bread ")

    assert (reply.url.path, notice(reply), server.runs_asked) == ("/welcome/progress", "Added 1 feed.", 1)
    assert text(parsed(reply), "//li[@aria-current]") == "Fetching your feeds…"
    assert sorted(server.knowledge.preferences().interests) == ["bread", "tides"]
    assert visitor.get("/").url.path == "/welcome/progress"
    offer(server.knowledge, stories("a"))
    assert visitor.titles("/welcome/progress") == ["a"]


def test_a_first_run_that_fails_says_so(server, visitor):
    server.knowledge.subscribe([Subscription(FEED)])
    server.knowledge.record_polls([Poll(Feed(FEED, checked_at=1, error="HTTP 500"))])
    server.knowledge.report(StageReport("embedding", "failed", "The encoder is missing.", clock.now()))
    shown = text(visitor.page("/"))
    assert "Your feed fails" in shown and "The encoder is missing." in shown and "No feed has delivered" in shown


def test_an_unusable_upload_keeps_what_was_typed(visitor):
    reply = visitor.submit("/welcome", files={"opml": ("notes.txt", b"\xff\x00")}, interests="tides")
    assert "notes.txt: This is not an OPML file" in notice(reply)
    assert text(parsed(reply), "//textarea[@name='interests']") == "tides"


def test_pasted_addresses_are_looked_up_and_the_bad_ones_handed_back(server, visitor, web):
    feed = web.add_feed("/rss", [{"title": "a", "link": "/a"}], title="Blog")
    home = web.add("/", '<html><head><link rel="alternate" type="application/rss+xml" href="/rss"></head></html>')

    reply = visitor.submit("/feeds", addresses=f"1. {home},\r\n- {web.origin}/gone\r\n")

    assert [(item.title, item.feed.url) for item in server.knowledge.subscriptions()] == [("Blog", feed)]
    assert "Added 1 feed." in notice(reply) and "HTTP 404" in notice(reply)
    assert text(parsed(reply), "//textarea") == f"{web.origin}/gone"
    too_many = " ".join(f"{web.origin}/{number}" for number in range(101))
    assert "up to 100" in notice(visitor.submit("/feeds", addresses=too_many))


def test_feeds_show_health_and_which_are_never_read(server, visitor):
    offer(server.knowledge, stories("a"), title="Read")
    offer(server.knowledge, stories("b"), feed="https://idle.example/feed", title="Idle")
    server.knowledge.subscribe([Subscription("https://dead.example/feed", "Dead")])
    server.knowledge.record_polls([Poll(Feed("https://dead.example/feed", error="HTTP 410", retired=True))])
    server.knowledge.give_feedback([Feedback("https://paper.example/a", "open")])

    def names(**query):
        return text(visitor.page("/feeds", **query), "//li//b")

    assert (names(), names(only="unread"), names(only="failing"), names(q="idle.EX")) == (
        "Dead Idle Read", "Idle", "Dead", "Idle"
    )  # fmt: skip
    assert "HTTP 410. Look on the site" in text(visitor.page("/feeds"))
    visitor.submit("/feeds/change", feed=feed_key("https://dead.example/feed"), action="retry")
    assert not any(feed.retired for feed in server.knowledge.polled_feeds())


def test_a_removed_feed_comes_back_whole_and_is_exported(server, visitor):
    visitor.submit("/feeds", files={"opml": ("feeds.opml", OPML)})
    reply = visitor.submit("/feeds/change", feed=feed_key(FEED), action="remove", back="/feeds")
    assert not server.knowledge.subscriptions()

    visitor.undo(reply)

    assert parse_opml(visitor.get("/feeds.opml").content) == [Subscription(FEED, "R&D", "Science")]


def test_bringing_back_an_untitled_feed_does_not_make_its_address_its_title(server, visitor):
    server.knowledge.subscribe([Subscription("https://me:hunter2@paper.example/feed")])
    (url,) = server.knowledge.feed_urls()
    visitor.undo(visitor.submit("/feeds/change", feed=feed_key(url), action="remove"))
    server.knowledge.record_polls([Poll(Feed(url, title="The Paper"))])
    assert [item.title for item in server.knowledge.subscriptions()] == ["The Paper"]


def test_mutes_and_typed_interests_are_edited_and_explained(server, visitor):
    offer(server.knowledge, stories("Cricket", "Tides"))
    visitor.submit("/preferences/add", kind="muted_words", value="CRICKET")
    visitor.submit("/preferences/add", kind="interests", value="the sea")

    assert visitor.titles() == ["Tides"]
    assert "the word “cricket” is muted" in text(visitor.page("/interests", why="paper.example/Cricket"))
    assert "Type between" in notice(visitor.submit("/preferences/add", kind="interests", value=" ", back="/interests"))
    for form in visitor.page("/interests").xpath("//form[@action='/preferences/remove']"):
        visitor.submit(form.action, **form.fields)
    assert (visitor.titles(), server.knowledge.preferences().interests) == (["Cricket", "Tides"], [])


def test_a_learned_interest_can_be_forgotten_in_part_or_whole(server, visitor, settings):
    knowledge, items = server.knowledge, stories(*"abcdef")
    offer(knowledge, items)
    knowledge.give_feedback(Feedback(item.url, "open") for item in items)
    examples = [ReadArticle(item.url, item.title) for item in items]
    profile = Profile([Interest("Letters", 1.0, np.ones(2, np.float32), articles=examples)])
    knowledge.set_configs({PROFILE_KEY: profile_text(profile, settings.model_name, "")})

    def forgotten():
        return "".join(sorted(item.article.title for item in knowledge.impressions() if item.forgotten))

    visitor.submit("/interests/forget", url=items[0].url)
    assert text(visitor.page("/interests"), "//*[@id='learned']//li//a") == "b c d e"
    reply = visitor.submit("/interests/forget", url=items[1].url, whole="true", back="/interests")
    assert (forgotten(), "Letters" in reply.text) == ("abcdef", False)
    visitor.undo(reply)
    assert forgotten() == "a"
    assert len(visitor.page("/history").xpath("//button[@value='unforget']")) == 1


def test_status_names_causes_counts_and_quality(server, visitor):
    offer(server.knowledge, stories("a", "b"))
    server.knowledge.report(StageReport("sync", "failed", "The disk is full.", clock.now()))
    server.knowledge.report(StageReport("train", "skipped", "there is no new feedback", clock.now()))
    points = [QualityPoint(day * clock.DAY, 5, 0.7, 0.5) for day in range(3)]
    server.knowledge.set_configs({QUALITY_KEY: Quality("prior", "It beats newest first.", points).to_text()})

    page = visitor.page("/status")

    for shown in ("The disk is full.", "Nothing new", "On your list2", "It beats newest first.", "Not run yet"):
        assert shown in text(page)
    ours, newest = (page.xpath(f"//g[@class='{name}']/circle/@cy") for name in ("ours", "newest"))
    assert len(ours) == 3 and float(ours[0][:-1]) < float(newest[0][:-1])
    assert "does not start runs" in notice(visitor.submit("/run", back="/status"))


@pytest.mark.parametrize("values", [[(0.5, 0.5)], [(0, 1), (1, 0)], [(0.9, 0.9)] * 100])
def test_the_plot_keeps_every_mark_inside(values):
    plot = lay_out([QualityPoint(day * clock.DAY, 1, *pair) for day, pair in enumerate(values)])
    assert all(0 < mark.x < 100 and 0 < mark.y < 100 for marks in plot.series.values() for mark in marks)


def prefer(visitor, kind, value, path="/preferences/add"):
    return visitor.submit(path, kind=kind, value=value, back="/interests")


def test_undoing_a_mute_leaves_what_was_muted_before(server, visitor):
    prefer(visitor, "muted_words", "chess")
    again = prefer(visitor, "muted_words", "Chess")
    assert "already" in notice(again) and not parsed(again).xpath("//form[@action='/undo']")

    visitor.undo(prefer(visitor, "muted_words", "chess, tomatoes"))

    assert server.knowledge.preferences().muted_words == ["chess"]


def test_removing_a_chip_twice_is_removing_it_once(server, visitor):
    prefer(visitor, "interests", "tides")
    first, second = (prefer(visitor, "interests", "tides", "/preferences/remove") for _ in range(2))
    assert notice(first) == notice(second) == "Removed “tides”."
    visitor.undo(second)
    assert server.knowledge.preferences().interests == ["tides"]


@pytest.mark.parametrize("kind", ["interests", "muted_domains"])
def test_a_refused_text_stays_in_its_form(visitor, kind):
    typed = '"long" ' * 110
    reply = prefer(visitor, kind, typed)
    assert "500 characters" in notice(reply)
    kept = [form.fields["kind"] for form in parsed(reply).forms if form.fields.get("value") == typed]
    assert kept == [kind]


def test_settings_gives_what_an_app_asks_for(visitor):
    assert visitor.page("/settings").xpath("//*[@id='apps']//input[@readonly]/@value") == [
        "http://localhost",
        "default",
    ]
