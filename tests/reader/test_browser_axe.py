"""Every page under axe-core, at both widths, light and dark."""

from pathlib import Path

import pytest

import r4_reader
from r4_common import clock
from r4_common.markup import safe_html
from r4_common.records import Enclosure, Feed, Feedback, Poll, Subscription
from r4_common.web_records import feed_key
from r4_reader.client import ReaderClient
from r4_reader.outlet_links import signature
from r4_reader.visit import Visit
from support.reader import offer, stories
from support.stocking import FEED
from support.web import Reply

TEMPLATES = Path(r4_reader.__file__).with_name("templates")
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="360"><circle r="500" fill="teal"/></svg>'
TEXT = """<h2>A heading</h2><p>Words, <a href="/more">a link</a>, <code>code</code> and <mark>a mark</mark>.</p>
    <blockquote><p>A quotation.</p></blockquote><ol><li>A step</li></ol><pre>{wide}</pre>
    <figure><img src="{picture}"><figcaption>A caption</figcaption></figure>
    <table><tr><th>Name</th>{cells}</tr></table>
    <iframe src="https://player.vimeo.com/video/1"></iframe><video src="/clip.webm"></video>"""


@pytest.fixture
def rendered(monkeypatch):
    """The names of the templates that have been sent."""
    names, page = set(), Visit.page

    def noting(visit, template, *arguments, **values):
        names.add(template)
        return page(visit, template, *arguments, **values)

    monkeypatch.setattr(Visit, "page", noting)
    return names


def stock(knowledge, web):
    web.routes["/picture.svg"] = Reply(PICTURE, headers={"Content-Type": "image/svg+xml"})
    picture = f"{web.origin}/picture.svg"
    items = stories("episode", "copy", "starred", "turned-down", "opened", "unread")
    for item in items:
        item.summary, item.image_url, item.published_at = f"A summary of {item.title}.", picture, clock.now() - 9000
    items[0].content = safe_html(
        TEXT.format(picture=picture, wide="wide " * 60, cells="<td>wide</td>" * 30), web.origin
    )
    items[0].enclosures = [Enclosure(f"{web.origin}/{kind}", medium=kind, seconds=600) for kind in ("audio", "video")]
    ids = offer(knowledge, items, folded={1: 0})
    knowledge.change_subscription(FEED, None, "News")
    knowledge.give_feedback(map(Feedback, [item.url for item in items[2:5]], ("star", "less", "open")))
    failing = Feed("https://failing.example/feed", error="The site answered 500.", failures=3, checked_at=clock.now())
    knowledge.subscribe([Subscription(failing.url, "Failing")])
    knowledge.record_polls([Poll(failing)])
    knowledge.add_preference("interests", "baking bread")
    knowledge.add_preference("muted_words", "chess")
    return ids


def test_no_page_has_a_serious_fault(token, server, origin, tab, web, audit, rendered):
    def visit(path):
        tab.goto(origin + path)
        audit.check(path)

    visit("/sign-in")
    tab.locator("[name=token]").fill(token)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    audit.check("/welcome")
    server.knowledge.subscribe([Subscription(FEED, "The Paper")])
    visit("/welcome/progress")

    ids = stock(server.knowledge, web)
    client = ReaderClient(server.knowledge)
    client.open_outlet(5)
    outlet, delivered = client.outlet(), client.deliver()[0].article.id
    visit(f"/out/{outlet.handle}/{signature(outlet, delivered)}/{delivered}/more")
    for path in ("/browse?show=all", "/folders", "/search?q=summary", "/history", "/interests", "/status", "/nowhere"):
        visit(path)
    visit(f"/feeds?edit={feed_key(FEED)}")

    visit("/")
    tab.locator("[value=less]").last.click()
    tab.locator(".dismissed").wait_for()
    tab.locator(".menu summary").first.click()
    audit.check("/ with a dismissed entry and a menu")
    tab.keyboard.press("?")
    audit.check("the keys")

    tab.goto(f"{origin}/article/{ids[0]}")
    tab.get_by_text("1 more file").click()
    tab.locator(".toolbar [value=less]").click()
    tab.locator("#toast .notice").wait_for()
    audit.check("an article with a notice")

    tab.goto(f"{origin}/settings")
    tab.evaluate("document.querySelectorAll('main details').forEach((each) => (each.open = true))")
    audit.check("/settings")
    with tab.expect_navigation():
        tab.locator("form[action='/settings/token'] button").click()
    audit.check("a new token")

    assert not audit.found, "\n".join(f"{fault} ({'; '.join(places)})" for fault, places in audit.found.items())
    pages = {path.stem for path in TEMPLATES.glob("*.html") if "{% extends" in path.read_text()}
    assert rendered == pages, "Add the new page to this test."


def test_the_audit_finds_a_fault_of_the_dark_scheme_on_a_phone(tab, web, audit):
    style = "@media (prefers-color-scheme: dark) and (max-width: 400px) { p { color: #eee } }"
    tab.goto(web.add("/", f"<html lang=en><title>Pale</title><style>{style}</style><p>Pale words</p>"))
    audit.check("it")
    assert audit.found == {"color-contrast: <p>Pale words</p>": ["it, 360 px, dark"]}
