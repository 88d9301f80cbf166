"""Real Chromium, which may reach nothing but loopback."""

import os
from email.utils import formatdate

from playwright.sync_api import expect

from r4_common import clock
from r4_common.records import FeedItem, Subscription
from r4_common.web_records import feed_key
from r4_workflows.flows import FLOWS
from support.commands import r4_serve
from support.reader import impression_of, offer, stories
from support.services import wait_until
from support.web import Reply

PATIENCE_MILLISECONDS = 240_000


def titles(tab):
    return tab.locator("a.title:visible").all_inner_texts()


TOPICS = {
    "space": [
        "A telescope finds water on a distant planet",
        "The rocket carries a new crew to the space station",
        "Astronomers map a far galaxy",
        "A probe lands on one of Jupiter's moons",
        "Why a comet's orbit puzzles astronomers",
    ],
    "baking": [
        "How to feed a sourdough starter",
        "Baking rye bread with a crisp crust",
        "Folding butter into croissant dough",
        "Which flour makes the best pizza",
        "A simple cake for a slow oven",
    ],
}


def test_from_an_empty_home_through_reading_to_a_changed_list(tab, web, tmp_path):
    outlines = ""
    for age, (topic, headlines) in enumerate(TOPICS.items()):
        items = []
        for number, title in enumerate(headlines):
            paragraphs = f"<p>{title}, and this is what the whole page about {topic} has to say on the matter.</p>"
            page = f"<html><body><article><h1>{title}</h1>{paragraphs * 2}<p>{f'{title}. ' * 12}</p></article>"
            published = formatdate(clock.now() - (1 + 3 * age) * clock.HOUR)
            items.append({"title": title, "link": web.add(f"/{topic}/{number}", page), "pubDate": published})
        outlines += f'<outline text="{topic}" xmlUrl="{web.add_feed(f"/{topic}.xml", items)}"/>'
    opml = tmp_path / "feeds.opml"
    opml.write_text(f"<opml><body>{outlines}</body></opml>")
    variables = {f"R4_SCHEDULE_{flow.name.upper()}": "off" for flow in FLOWS}
    variables |= {"EMBEDDING_METHOD": "bert_v2", "R4_TOKEN": os.urandom(16).hex()}

    with r4_serve(tmp_path / "serve.log", **variables) as (_, origin):
        tab.goto(origin)
        tab.get_by_label("Your token").fill(variables["R4_TOKEN"])
        tab.keyboard.press("Enter")
        tab.get_by_label("Upload an OPML file").set_input_files(opml)
        tab.get_by_role("button", name="Make my list").click()
        expect(tab.get_by_role("heading", name="Making your list")).to_be_visible()
        expect(tab.locator(".entry")).to_have_count(10, timeout=PATIENCE_MILLISECONDS)
        before = titles(tab)
        assert before[0] in TOPICS["space"]
        # The pages come after the first list.
        tab.get_by_role("link", name="Status").click()
        expect(tab.get_by_role("button", name="Run now")).to_be_enabled(timeout=PATIENCE_MILLISECONDS)
        tab.get_by_role("link", name="For you").click()

        for title in TOPICS["baking"][:2]:
            tab.get_by_role("link", name=title).click()
            expect(tab.locator(".prose")).to_contain_text("the whole page about baking")
            tab.locator(".toolbar").get_by_role("button", name="Star").click()
            expect(tab.locator(".toolbar [aria-pressed=true]")).to_be_visible()
            tab.get_by_role("link", name="For you").click()
        tab.get_by_role("link", name="Status").click()
        tab.get_by_role("button", name="Run now").click()
        expect(tab.locator(".heading")).to_contain_text(" now…")
        expect(tab.get_by_role("button", name="Run now")).to_be_enabled(timeout=PATIENCE_MILLISECONDS)
        tab.get_by_role("link", name="For you").click()

        expect(tab.locator(".entry")).to_have_count(8)
        assert titles(tab)[0] in TOPICS["baking"][2:]


def test_only_entries_that_stayed_on_screen_are_recorded(server, origin, tab):
    offer(server.knowledge, stories(*range(20)))

    def shown():
        tab.wait_for_timeout(50)
        return {int(item.article.title) for item in server.knowledge.impressions() if item.shown_at}

    tab.goto(origin)
    wait_until(lambda: 0 in shown(), "the first showings")
    tab.evaluate("scrollTo(0, document.body.scrollHeight)")
    wait_until(lambda: 19 in shown(), "the last showings")

    assert not shown() & {8, 9, 10, 11}


def test_the_keyboard_does_it_all(server, origin, tab):
    offer(server.knowledge, stories("a", "b", "c"))
    tab.goto(origin)
    press = tab.keyboard.press

    press("j"), press("s")
    expect(tab.locator("[aria-pressed=true]")).to_have_count(1)
    press("j"), press("l")
    expect(tab.get_by_text("You will see less like “b”.")).to_be_visible()
    assert impression_of(server.knowledge, "b").less_at
    press("u")
    expect(tab.locator("a.title:visible")).to_have_count(3)
    assert not impression_of(server.knowledge, "b").less_at
    press("m")
    expect(tab.locator("a.title:visible")).to_have_count(0)
    press("u")
    expect(tab.locator("a.title:visible")).to_have_count(3)
    press("j"), press("Enter")
    expect(tab.locator("h1")).to_have_text("c")

    wait_until(lambda: tab.wait_for_timeout(100) or impression_of(server.knowledge, "c").finished_at, "the finish")
    assert impression_of(server.knowledge, "c").read_seconds >= 3
    press("b")
    expect(tab.locator("h1")).to_have_text("For you")
    assert titles(tab) == ["a", "b", "c"]
    press("4")
    expect(tab.locator("a.title")).to_have_text(["a"])


def test_the_chosen_feed_is_in_sight_and_a_small_phones_header_is_one_line(server, origin, tab):
    feeds = [Subscription(f"https://site{number}.example/feed", f"Feed {number:02}") for number in range(60)]
    server.knowledge.subscribe(feeds)
    tab.set_viewport_size({"width": 1300, "height": 700})
    tab.goto(f"{origin}/browse?feed={feed_key(feeds[40].url)}")
    expect(tab.locator(".shelves [aria-current]")).to_be_in_viewport()
    tab.set_viewport_size({"width": 320, "height": 700})
    assert tab.locator(".side").bounding_box()["height"] < 60
    assert tab.evaluate("document.documentElement.scrollWidth") == 320


def test_markup_from_feeds_stays_inert_and_nothing_overflows_a_phone(server, origin, tab, web):
    web.routes["/script.js"] = Reply("alert('loaded')", headers={"Content-Type": "text/javascript"})
    hostile = f"""'"><img src=x onerror=alert(1)><script src="{web.origin}/script.js"></script>{{{{7*7}}}}{"W" * 90}"""
    content = f"""{hostile}<a href="javascript:alert(1)">link</a><iframe src="{web.origin}/frame"></iframe>
        <form action="/settings/erase"><button>go</button></form><style>*{{display:none}}</style><base href="//x">
        <img alt="<img " src="x" title=" onerror=alert(1) "><svg onload=alert(1)></svg><p id="toast">text</p>
        <pre>{"wide " * 200}</pre><table><tr>{"<td>wide</td>" * 60}</tr></table>"""
    items = [
        FeedItem(f'{web.origin}/{name}"onclick="alert(1)', hostile, hostile, hostile, content, "javascript:alert(1)")
        for name in ("lead", "folded", "other")
    ]
    ids = offer(server.knowledge, items, f"{web.origin}/<b>feed", hostile, folded={1: 0}, reason=hostile)
    server.knowledge.add_preference("interests", hostile)
    tab.set_viewport_size({"width": 360, "height": 700})

    tab.goto(origin)
    assert titles(tab)[0] == hostile
    for path in (
        "/",
        f"/article/{ids[0]}",
        "/browse?show=all",
        "/search?q=onerror",
        "/history",
        "/feeds",
        "/interests",
        "/status",
        "/settings",
        "/welcome",
    ):
        tab.goto(origin + path)
        planted = "main :is(script, iframe, style, base, [onerror], [onclick], [onload], [href^=javascript], #toast)"
        assert tab.locator(f"{planted}, [src^=javascript], .prose form").count() == 0, path
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert not {"/script.js", "/frame"} & set(web.paths_requested)
