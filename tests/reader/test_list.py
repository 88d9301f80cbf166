import random

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common import clock
from r4_common.records import Feedback, FeedItem
from r4_knowledge.web.cursor import Cursor
from support.knowledge import serving
from support.reader import impression_of, notice, offer, parsed, stories, text, titles


def test_an_entry_shows_all_that_is_known_of_it(either_store, server, visitor):
    lead = FeedItem(
        "https://paper.example/a", "Tides", summary="On the moon.", image_url="https://paper.example/a.jpg",
        published_at=clock.now() - 2 * clock.HOUR, reading_seconds=300,
    )  # fmt: skip
    offer(server.knowledge, [lead, *stories("Tides again")], folded={1: 0}, reason="Because you read “Waves”")

    page = visitor.page("/")

    assert titles(page) == ["Tides"]
    for shown in ("The Paper", "2 hours ago", "5 min read", "On the moon.", "Because you read “Waves”", "Tides again"):
        assert shown in text(page, "//article")
    assert page.xpath("//article/img/@src") == ["https://paper.example/a.jpg"]
    assert text(visitor.page(page.xpath("//details[@class='also']//a/@href")[0]), "//h1") == "Tides again"


def test_paging_neither_repeats_nor_skips_while_the_ranking_changes(either_store, server, visitor):
    unread, chance = stories(*range(70)), random.Random(1)
    offer(server.knowledge, unread)
    seen, following = [], ["/"]
    while following:
        page = visitor.page(following[0])
        seen += titles(page)
        following = page.xpath("//a[@rel='next']/@href")
        server.knowledge.give_feedback([Feedback(f"https://paper.example/{seen[-1]}", "open")])
        unread = [item for item in unread if item.title != seen[-1]] + stories(f"new{len(seen)}") * bool(following)
        chance.shuffle(unread)
        offer(server.knowledge, unread)

    assert sorted(seen) == sorted([*map(str, range(70)), "new20", "new40", "new60"])


def test_a_story_does_not_return_on_the_next_page_under_another_lead(server, visitor):
    items = stories(*range(23))
    offer(server.knowledge, items, folded={1: 0})
    following = visitor.page("/").xpath("//a[@rel='next']/@href")[0]
    offer(server.knowledge, items, folded={0: 1})

    assert visitor.titles(following) == ["21", "22"]


def test_a_page_from_before_a_restart_leads_to_the_top(server, visitor):
    offer(server.knowledge, stories("a"))
    reply = visitor.get("/?after=0123")
    assert "out of date" in notice(reply)
    assert titles(parsed(reply)) == ["a"]


def test_only_what_the_browser_reports_counts_as_shown(server, visitor):
    ids = offer(server.knowledge, stories("a", "b", "c"))
    moment = int(visitor.page("/").xpath("//@data-visit")[0])
    assert not server.knowledge.impressions()

    with clock.set_to(moment + 200):
        visitor.submit("/shown", id=[ids[1], "gone"], at=moment).raise_for_status()

    assert [(item.article.title, item.shown_at) for item in server.knowledge.impressions()] == [("b", [moment])]


@pytest.mark.parametrize(
    ("action", "left"), [("star", "b c d"), ("less", "b c d"), ("mute_feed", "c d"), ("mute_site", "d")]
)
def test_an_action_works_without_script_and_can_be_undone(server, visitor, action, left):
    first, _ = offer(server.knowledge, stories("a", "b"))
    others = [*stories("c", site="blog.paper.example"), *stories("d", site="other.example")]
    offer(server.knowledge, others, feed="https://other.example/feed")

    reply = visitor.submit("/act", id=first, action=action, back="/")

    assert sorted(titles(parsed(reply))) == left.split()
    assert sorted(titles(parsed(visitor.undo(reply)))) == ["a", "b", "c", "d"]
    assert "no longer be undone" in notice(visitor.undo(reply))


def test_an_article_records_opening_time_and_finish(server, visitor):
    (id,) = offer(server.knowledge, stories("a"))
    for machine in ({"Sec-Purpose": "prefetch"}, {"Sec-Fetch-Dest": "image"}):
        visitor.get(f"/article/{id}", headers=machine)
    assert not server.knowledge.impressions()

    assert "The text of a." in text(visitor.page(f"/article/{id}"))
    assert impression_of(server.knowledge, "a").opened_at
    visitor.submit("/read", id=id, seconds=42, finished="true")

    impression = impression_of(server.knowledge, "a")
    assert (impression.read_seconds, bool(impression.finished_at)) == (42, True)
    assert "all caught up" in text(visitor.page("/"))


def test_related_articles_are_the_nearest_without_duplicates(either_store, server, visitor):
    vectors = [[1, 0], [1, 0], [0, 1], [1, 1], [5, 1]]
    ids = offer(server.knowledge, stories("a", "twin", "far", "near", "nearest"), vectors=vectors, folded={1: 0})
    assert visitor.titles(f"/article/{ids[0]}") == ["nearest", "near"]


def test_history_and_stars_are_searched_by_title_source_and_text(either_store, server, visitor):
    items = stories("Straße", "b", "c", "unread")
    items[1].content = "<blockquote>R&amp;D on 機械学習</blockquote>"
    offer(server.knowledge, items)
    server.knowledge.give_feedback(
        Feedback(item.url, action, clock.now() - 100 + index)
        for index, (item, action) in enumerate(zip(items, ["open", "star", "less", "show"], strict=True))
    )

    assert visitor.titles("/history") == ["c", "b", "Straße"]
    assert visitor.titles("/starred") == ["b"]
    searches = {"STRASSE": ["Straße"], "paper r&d": ["b"], "学習": ["b"], "blockquote": [], "%": [], "text c.": ["c"]}
    searches |= {"the paper": ["c", "b", "Straße"], "paper unread": [], "example": []}
    assert {words: visitor.titles("/history", q=words) for words in searches} == searches
    assert visitor.titles("/starred", q="text") == []


def test_history_pages_hold_each_article_once_when_all_share_one_moment(server, visitor):
    items = stories(*range(45))
    offer(server.knowledge, items)
    server.knowledge.give_feedback(Feedback(item.url, "open", 1000) for item in items)
    seen, following = [], [""]
    while following:
        page = visitor.page(f"/history{following[0]}")
        seen += titles(page)
        following = page.xpath("//a[@rel='next']/@href")
    assert sorted(map(int, seen)) == list(range(45))


def test_bad_requests_get_a_page_that_says_why(server, visitor):
    replies = {
        "no page at this address": (404, visitor.get("/nowhere")),
        "not in any of your feeds": (404, visitor.get("/article/0")),
        "“only” is not valid": (400, visitor.get("/feeds?only=x")),
        "“seconds” is not valid": (400, visitor.submit("/read", id="0", seconds="NaN")),
        "larger than 10 MB": (413, visitor.post("/feeds", content=bytes(12 * 2**20))),
    }
    for cause, (status, reply) in replies.items():
        assert (reply.status_code, cause in reply.text) == (status, True)


def test_reading_goes_on_while_a_stage_writes(server):
    first, _ = offer(server.knowledge, stories("a", "b"))
    with serving(server.app) as origin, server.store.transaction():
        for path in ("/", f"/article/{first}", "/history", "/interests", "/feeds", "/status"):
            httpx.get(origin + path, timeout=40, trust_env=False).raise_for_status()
    assert impression_of(server.knowledge, "a").opened_at


def test_a_showing_keeps_its_position_list_and_method(either_store, server, visitor):
    offer(server.knowledge, stories(*range(25)))
    second_page = parsed(visitor.get(visitor.page("/").xpath("//a[@rel='next']/@href")[0]))
    entry = second_page.xpath("//article")[1]
    visitor.submit("/shown", **{name: entry.get(f"data-{name}") for name in ("id", "position", "method")})
    (row,) = visitor.get("/settings/export").json()["reading"]
    assert row["showings"] == [{"shown_at": row["shown_at"][0], "position": 22, "list": "for_you", "method": "test"}]


@given(st.integers(0, 10**5), st.sets(st.integers(1, 10**9)), st.text())
def test_a_cursor_comes_back_whole_and_any_other_text_is_refused(shown, held, text):
    assert Cursor.from_text(Cursor(shown, list(held)).to_text()) == Cursor(shown, sorted(held))
    assert Cursor.from_text(text) == (None if text else Cursor())
