"""Feeds, Interests and Settings under a real pointer."""

import pytest
from playwright.sync_api import expect

from r4_common.records import Feed, Poll, Subscription
from r4_common.web_records import feed_key

URLS = [f"https://site{number:02}.example/feed" for number in range(30)]


@pytest.fixture
def feeds(server):
    server.knowledge.subscribe(Subscription(url, f"Feed {n:02}", f"Folder {n // 10}") for n, url in enumerate(URLS))


def middle_of(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_nothing_slides_under_the_pointer_when_a_feed_or_a_chip_goes(server, feeds, origin, tab):
    for word in ("aaa", "bbb", "ccc"):
        server.knowledge.add_preference("muted_words", word)

    for path, going, staying in (("/feeds", "Feed 15", "Feed 16"), ("/interests", "aaa", "bbb")):
        tab.goto(origin + path)
        spot = middle_of(tab.get_by_label(f"Remove {going}"))
        neighbour = tab.get_by_label(f"Remove {staying}").bounding_box()
        tab.mouse.click(*spot)
        expect(tab.locator("#toast")).to_contain_text(going)
        # No browser would call this a double click.
        tab.mouse.click(*spot)
        assert tab.get_by_label(f"Remove {staying}").bounding_box() == neighbour
        tab.locator("#toast").get_by_text("Undo").click()
        expect(tab.locator("#toast")).to_contain_text("Undone")
        expect(tab.locator("[inert]")).to_have_count(0)

    assert server.knowledge.feed_urls() == URLS
    assert sorted(server.knowledge.preferences().muted_words) == ["aaa", "bbb", "ccc"]


def test_without_script_a_second_click_on_remove_misses(server, feeds, origin, chromium):
    with chromium.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(f"{origin}/feeds")
        tab.get_by_label("Remove Feed 15").click()
        expect(tab.locator("#notice")).to_be_in_viewport(timeout=20_000)
        expect(tab.get_by_label("Remove Feed 16")).to_be_in_viewport()
        # Held at its start, however slow this machine is.
        deaf = """() => {
            const button = document.querySelector("[aria-label='Remove Feed 16']");
            button.closest("ul").style.animation = "none", button.offsetTop, button.closest("ul").style.animation = "";
            return getComputedStyle(button).pointerEvents;
        }"""
        assert tab.evaluate(deaf) == "none"
    assert len(server.knowledge.feed_urls()) == 29


def test_editing_and_retrying_change_the_row_where_it_is(server, feeds, origin, tab):
    server.knowledge.record_polls([Poll(Feed(URLS[20], checked_at=1, error="HTTP 500", next_poll_at=2**40))])
    row = tab.locator(f"#feed-{feed_key(URLS[20])}")
    tab.goto(f"{origin}/feeds")
    row.get_by_text("Edit").click()
    expect(tab.locator("#title")).to_be_focused()
    tab.locator("#title").fill("Feed 20 by name")
    tab.keyboard.press("Enter")
    expect(row.locator("b")).to_have_text("Feed 20 by name")
    expect(row).to_be_in_viewport()

    row.get_by_text("Retry").click()
    expect(row).to_contain_text("waiting for the next try")
    server.knowledge.record_polls([Poll(Feed(URLS[20], checked_at=1))])
    expect(row).to_contain_text("healthy")

    tab.get_by_label("Rename the folder Folder 2").click()
    tab.locator("#name").fill("Folder 3")
    tab.keyboard.press("Enter")
    expect(tab.locator("#toast")).to_contain_text("Renamed Folder 2 to Folder 3.")
    assert (tab.locator(".feeds > li").count(), tab.locator("[inert]").count()) == (30, 0)


@pytest.mark.parametrize("has_script", [True, False])
def test_priority_and_freshness_are_chosen_on_a_phone(server, feeds, origin, chromium, has_script):
    with chromium.new_context(java_script_enabled=has_script, viewport={"width": 320, "height": 700}) as context:
        tab = context.new_page()
        tab.goto(f"{origin}/feeds")
        row = tab.locator(f"#feed-{feed_key(URLS[29])}")
        row.get_by_text("Priority").click()
        assert row.locator(".menu > div").bounding_box()["x"] >= 0
        row.get_by_text("Never miss").click()
        expect(row.locator(".tag")).to_have_text("Never miss", timeout=20_000)
        expect(row.locator(".menu > div")).to_be_hidden()

        tab.goto(f"{origin}/interests")
        tab.get_by_role("button", name="Least").click()
        expect(tab.locator("[aria-pressed=true]")).to_have_text("Least", timeout=20_000)
        assert tab.evaluate("document.documentElement.scrollWidth") == 320


def test_on_a_phone_targets_are_large_and_nothing_is_cut_off(server, feeds, origin, tab):
    failing = "https://failing.example/" + "a-long-path/" * 12
    server.knowledge.subscribe([Subscription(failing, "Failing")])
    server.knowledge.record_polls([Poll(Feed(failing, error="HTTP 404"))])
    server.knowledge.add_preference("muted_words", "very " * 30)
    tab.set_viewport_size({"width": 390, "height": 800})
    small = """[...document.querySelectorAll("main :is(button, .button, summary, .tabs a, .rows > li > div > a, h2 a)")]
        .filter((each) => each.checkVisibility() && Math.min(each.offsetWidth, each.offsetHeight) < 44)
        .map((each) => each.outerHTML)"""

    for path in ("/status", "/settings", "/interests", "/feeds"):
        tab.goto(origin + path)
        assert (tab.evaluate(small), tab.evaluate("document.documentElement.scrollWidth")) == ([], 390), path
        if path == "/interests":
            assert tab.locator(".chips .faint").bounding_box()["height"] < 30

    assert tab.get_by_title(failing).evaluate("(address) => address.scrollWidth <= address.clientWidth")


def test_a_notice_at_the_top_keeps_its_room_after_the_next_act(feeds, origin, tab):
    tab.goto(f"{origin}/feeds")
    tab.get_by_text("Add feeds").click()
    tab.get_by_role("button", name="Add", exact=True).click()
    expect(tab.locator("#notice")).to_contain_text("holds no feed")
    neighbour = tab.get_by_label("Remove Feed 01")
    top = "(button) => button.getBoundingClientRect().top + scrollY"
    before = neighbour.evaluate(top)
    tab.get_by_label("Remove Feed 00").click()
    expect(tab.locator("#toast")).to_contain_text("Removed")
    assert neighbour.evaluate(top) == before
