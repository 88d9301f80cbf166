"""The reader in Chromium and Firefox, with the back/forward cache on and off, behind nginx and over plain HTTP.

They share one file so that each browser starts once. `clip.webm` is 90 seconds of FFmpeg's test pattern.
"""

from pathlib import Path

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from r4_common import clock
from r4_common.markup import safe_html
from r4_common.records import Enclosure, Feedback, FeedItem
from r4_common.web_records import Playback
from support.browsers import EACH_BROWSER, READER_HOST, VARIANTS, file_site, silence
from support.reader import impression_of, offer, stories

in_each_browser = pytest.mark.parametrize("variant", EACH_BROWSER, ids=str)
TITLES = ".entry a.title"


def test_the_variant_is_what_it_says(browser, variant, files):
    assert variant.browser.replace("chromium", "chrome") in browser.run("navigator.userAgent").lower()
    assert browser.run("[location.hostname, isSecureContext]") == [READER_HOST, variant.https]
    assert browser.driver.get_cookie("r4_session")["secure"] == variant.https

    script = b"<script>addEventListener('pageshow', (event) => (document.title = event.persisted))</script>"
    files.add("second.html", b"<h1>Second</h1>")
    browser.driver.get(files.add("first.html", script + b"<a href=second.html>Second</a>"))
    browser.click("a")
    browser.expect("h1", ["Second"])
    browser.back()
    browser.until(lambda: browser.driver.title, str(variant.back_cache).lower())

    browser.driver.get(files.add("faulty.html", b"<script>noSuchFunction()</script><img src=//outside.test/picture>"))
    assert "noSuchFunction" in browser.until(browser.script_errors)[0]
    assert any("outside.test" in line for line in browser.asked_outside)


def test_back_from_an_article_shows_what_was_done_at_the_same_place(browser, server, files):
    items = stories(*(f"Story {number}." for number in range(14)))
    for number, item in enumerate(items):
        item.url, item.image_url = f"https://paper.example/{number}", files.add_picture(number)
    ids = offer(server.knowledge, items)
    entries = [f"#entry-{id}" for id in ids]
    browser.open("/")
    browser.until(lambda: browser.run("document.querySelector('img.picture').naturalWidth"), 640)

    def height_of(entry):
        return round(browser.run("document.querySelector(arguments[0]).getBoundingClientRect().top", entry))

    def act_and_go_back(number, action, shown):
        browser.run("document.querySelector(arguments[0]).scrollIntoView({block: 'center'})", entries[number])
        height = height_of(entries[number])
        browser.click(f"{entries[number]} a.title")
        browser.click(f".toolbar [value={action}]")
        browser.find(f".toolbar {shown}")
        browser.back()
        browser.find(f"{entries[number]} {shown}")
        assert browser.run("[...document.querySelectorAll('.entry')].map((entry) => entry.dataset.id)") == ids
        browser.until(lambda: abs(height_of(entries[number]) - height) <= 1)

    act_and_go_back(6, "star", "[aria-pressed=true]")
    act_and_go_back(7, "less", "[value=unless]")
    act_and_go_back(9, "unread", "[value=read]")
    assert browser.texts(".opened a.title") == ["Story 6."]
    assert "Story 7." not in browser.texts(TITLES)
    assert not impression_of(server.knowledge, "Story 9.").opened_at

    browser.click(".side a", "For you")
    browser.until(lambda: set(browser.texts(TITLES)), {f"Story {n}." for n in range(14) if n not in (6, 7)})


def test_two_visits_add_up_and_history_shows_the_later(browser, server):
    offer(server.knowledge, stories("first", "second"))
    with clock.set_to(clock.now() - 600):
        server.knowledge.give_feedback([Feedback("https://paper.example/first", "open", read_seconds=20)])
    with clock.set_to(clock.now() - 300):
        server.knowledge.give_feedback([Feedback("https://paper.example/second", "open")])
    browser.open("/history")
    browser.expect(TITLES, ["second", "first"])

    browser.click(TITLES, "first")
    browser.expect("h1", ["first"])
    browser.until(lambda: impression_of(server.knowledge, "first").finished_at)
    browser.click(".side a", "History")
    browser.expect(TITLES, ["first", "second"])
    assert impression_of(server.knowledge, "first").read_seconds > 20


def test_after_signing_out_back_shows_nothing_private(browser, server):
    offer(server.knowledge, stories("private"))
    server.knowledge.give_feedback([Feedback("https://paper.example/private", "open")])
    browser.click(".side a", "History")
    browser.expect(TITLES, ["private"])
    browser.click(".side a", "Settings")
    browser.click("button", "Turn the feed on")
    browser.find("#address")
    browser.click("button", "Sign out")
    browser.expect("h1", ["Sign in to R4"])

    for _ in ("Settings", "History"):
        browser.back()
        assert browser.texts("h1") == ["Sign in to R4"]


@in_each_browser
def test_rows_of_history_and_starred_change_at_once(browser, server):
    a, b = (f"#entry-{id}" for id in offer(server.knowledge, stories("a", "b")))
    server.knowledge.give_feedback([Feedback(f"https://paper.example/{name}", "less") for name in "ab"])
    browser.open("/history")

    browser.click(f"{a} [value=unless]")
    browser.find(f"{a} [value=less]")
    assert "Turned down" not in browser.texts(a)[0]
    browser.click(f"{b} [value=star]")
    browser.expect(f"{b} footer .faint", ["Starred just now"])
    assert not browser.texts("[value=unless]")

    browser.click(".side a", "Starred")
    browser.expect(TITLES, ["b"])
    browser.click("[value=unstar]")
    browser.find("[value=star][aria-pressed=false]")
    browser.click("[value=star]")
    browser.find("[aria-pressed=true]")
    browser.click("[value=less]")
    browser.expect("footer .faint", ["Turned down just now"])
    assert not browser.texts("[aria-pressed=true]")
    assert not impression_of(server.knowledge, "b").starred_at


@in_each_browser
def test_the_undo_key_takes_back_only_the_latest_act(browser, server):
    a, b = (f"#entry-{id}" for id in offer(server.knowledge, stories("a", "b")))
    browser.open("/")
    browser.click(f"{a} [value=star]")
    browser.click(f"{a} [value=unstar]")
    browser.find(f"{a} [value=star]")
    browser.click(f"{b} [value=less]")
    browser.click(f"{b} button", "Undo")
    browser.expect(TITLES, ["a", "b"])

    browser.press("u")
    browser.expect("#toast .notice span", ["Nothing to undo."])
    assert not impression_of(server.knowledge, "a").starred_at
    assert not impression_of(server.knowledge, "b").less_at

    browser.press("l")
    browser.expect(TITLES, ["a"])
    browser.press("u")
    browser.expect(TITLES, ["a", "b"])


@in_each_browser
def test_a_double_click_is_one_click(browser, server, token):
    a, b = (f"#entry-{id}" for id in offer(server.knowledge, stories("a", "b")))
    browser.driver.delete_all_cookies()
    browser.open("/")
    browser.find("[name=token]").send_keys(token)
    browser.click_twice("button", "Sign in")
    browser.expect("h1", ["For you"])

    browser.click_twice(f"{a} [value=star]", seconds_apart=0.2)
    browser.find(f"{a} [aria-pressed=true]")
    browser.click_twice(f"{b} [value=less]", seconds_apart=0.2)
    browser.find(f"{b}.dismissed")
    # Acts are sent in turn, so any second one is done once this is.
    browser.press("u")
    browser.expect("#toast .notice span", ["Undone."])
    assert impression_of(server.knowledge, "a").starred_at
    assert not impression_of(server.knowledge, "b").less_at


@in_each_browser
def test_browse_marks_a_folder_as_read_and_takes_it_back(browser, server):
    for name in ("news", "sport"):
        feed = f"https://{name}.example/feed"
        offer(server.knowledge, stories(f"{name}1", f"{name}2", f"{name}3", site=f"{name}.example"), feed, name)
        server.knowledge.change_subscription(feed, None, name.capitalize())
    browser.open("/browse?show=unread")
    browser.expect("#unread", ["6 unread"])
    browser.click("a[href*='folder=News']")
    browser.expect("h1", ["News"])
    browser.click(".entry [value=read]")
    browser.expect("#unread", ["2 unread"])

    browser.click_twice("button", "Mark all as read")
    browser.expect("#notice span", ["Marked 2 articles as read."])
    assert (browser.texts("#unread"), browser.texts(TITLES)) == (["0 unread"], [])
    browser.click("#notice button", "Undo")
    browser.expect("#unread", ["2 unread"])
    assert len(browser.texts(TITLES)) == 2
    browser.click(".side a", "Browse")
    browser.expect("#unread", ["5 unread"])
    assert not server.knowledge.impressions()


@in_each_browser
def test_search_by_keyboard_and_back_to_the_results(browser, server):
    items = stories("a", "b", "c")
    items[0].title, items[1].content = "Andrew’s walk", "<p>A long day in Zürich.</p>"
    offer(server.knowledge, items)
    browser.open("/")
    browser.press("/")
    browser.until(lambda: browser.run("document.activeElement.type"), "search")
    browser.press("Andrew's", Keys.ENTER)
    browser.expect(TITLES, ["Andrew’s walk"])

    browser.find("#search").clear()
    browser.find("#search").send_keys("zurich", Keys.ENTER)
    browser.expect("mark", ["Zürich"])
    browser.press("/", Keys.ESCAPE, "j", "o")
    browser.expect("h1", ["b"])
    browser.press("s")
    browser.find(".toolbar [aria-pressed=true]")
    browser.press("b")
    browser.find(".entry [aria-pressed=true]")
    assert (browser.texts("h1"), browser.texts(TITLES)) == (["Search"], ["b"])
    browser.until(lambda: browser.run("document.activeElement.matches('.entry')"))


def episode(server, *files, **fields):
    item = FeedItem("https://show.example/1", "Episode", **{"content": "<p>Notes.</p>", **fields})
    item.enclosures = list(files)
    return offer(server.knowledge, [item])[0]


def audio(url, seconds=0):
    return Enclosure(url, "audio/wav", seconds=seconds, medium="audio")


def places(server, id):
    return {place.url: place for place in server.knowledge.get(list[Playback], "/reading/playback", id=id)}


def put_place(server, id, position, url=""):
    server.knowledge.call("PUT", "/reading/playback", Playback(url, position), id=id)


def time_of(browser, selector="audio"):
    return browser.run("document.querySelector(arguments[0]).currentTime", selector)


@in_each_browser
def test_an_episode_from_first_click_to_finish(browser, server, files):
    id = episode(server, audio(files.add("episode.wav", silence(180)), seconds=3480))
    browser.open(f"/article/{id}")
    browser.expect(".length", ["· 58 min"])
    browser.find("[data-play]", "Play")
    assert not files.requested

    browser.click("[data-play]")
    browser.expect(".length", ["· 3 min"])
    assert browser.run("navigator.mediaSession.metadata.title") == "Episode"
    browser.click("[data-skip='30']")
    browser.until(lambda: time_of(browser) > 31)
    browser.click(".toolbar [value=star]")
    browser.find(".toolbar [aria-pressed=true]")
    browser.click("[data-play]", "Pause")
    stopped = int(time_of(browser))
    browser.until(lambda: places(server, id), {"": Playback("", stopped, 180)})
    browser.until(lambda: impression_of(server.knowledge, "Episode").read_seconds)
    assert not impression_of(server.knowledge, "Episode").finished_at

    browser.open("/history")
    browser.expect_words(".byline", "3 min listen")
    browser.click(TITLES)
    browser.expect(".place", [f"Stopped at {stopped // 60}:{stopped % 60:02}"])
    browser.click("[data-play]", "Resume")
    browser.until(lambda: stopped + 1 < time_of(browser) < stopped + 30)
    browser.click("[data-play]", "Pause")
    browser.until(lambda: browser.run("document.querySelector('audio').paused"))
    browser.until(lambda: places(server, id)[""].position, int(time_of(browser)))

    # Another device goes on, while this page stays open.
    put_place(server, id, 174)
    Select(browser.find("select")).select_by_value("3")
    browser.click("[data-play]", "Resume")
    browser.expect(".place", ["Played"])
    assert browser.run("document.querySelector('audio').playbackRate") == 3
    assert browser.run("document.querySelector('audio').played.length") > 1, "it jumped, and did not play all between"
    browser.until(lambda: impression_of(server.knowledge, "Episode").finished_at)
    browser.until(lambda: places(server, id)[""].position, 180)


@in_each_browser
def test_each_of_several_files_keeps_its_place_and_a_dead_one_says_so(browser, server, files):
    clip = files.add("clip.webm", Path(__file__).with_name("clip.webm").read_bytes())
    dead = audio(f"{files.origin}/gone.wav")
    id = episode(server, audio(files.add("one.wav", silence(60))), Enclosure(clip, medium="video"), dead)
    browser.open(f"/article/{id}")
    browser.click("[data-play]")
    browser.until(lambda: time_of(browser) > 0.1)
    browser.click("summary", "2 more files")
    browser.click("video ~ * [data-skip='30']")
    browser.click("video ~ * [data-play]")
    browser.until(lambda: time_of(browser, "video") > 30.1)
    assert browser.texts("[data-play]")[1:] == ["Pause", "Play"]
    assert browser.run("document.querySelector('audio').paused")

    browser.click("[data-file$='gone.wav'] [data-play]")
    browser.expect_words(".trouble", "This file cannot be played here.")
    assert browser.find("[data-file$='gone.wav'] figcaption a").get_attribute("href") == dead.url
    browser.until(lambda: {url: place.seconds for url, place in places(server, id).items()}, {"": 60, clip: 90})
    assert places(server, id)[clip].position >= 30


@in_each_browser
def test_a_server_without_ranges_does_not_cost_the_place(browser, server, files):
    id = episode(server, audio(files.add("whole/episode.wav", silence(600))))
    put_place(server, id, 400)
    browser.open(f"/article/{id}")
    browser.click("[data-play]", "Resume")
    # Firefox can jump within what it has loaded.
    browser.until(
        lambda: time_of(browser) > 400 or (time_of(browser) and "jump to 6:40" in browser.texts(".trouble")[0])
    )
    browser.click("[data-play]", "Pause")
    browser.until(lambda: places(server, id)[""].seconds, 600)
    assert places(server, id)[""].position >= 400


@pytest.mark.parametrize("variant", [each for each in VARIANTS if each.https], ids=str)
def test_plain_http_media_on_a_secure_page_names_the_cause(browser, server, tmp_path):
    with file_site(tmp_path / "plain", https=False) as files:
        browser.open(f"/article/{episode(server, audio(files.add('episode.wav', silence(60))))}")
        browser.click("[data-play]")
        browser.expect_words(".trouble", "plain HTTP")


@in_each_browser
def test_another_sites_video_becomes_a_frame_only_on_a_click(browser, server):
    content = safe_html('<p>Look: <iframe src="https://www.youtube.com/embed/abc?start=5"></iframe></p>', "")
    id = episode(server, content=content)
    browser.open(f"/article/{id}")
    browser.click(".toolbar [value=star]")
    browser.find(".toolbar [aria-pressed=true]")

    def is_asked():
        return any("youtube" in line for line in browser.asked_outside)

    assert not is_asked()
    browser.click(".prose .screen", "Play from youtube.com")
    assert (
        browser.find("iframe").get_attribute("src") == "https://www.youtube-nocookie.com/embed/abc?autoplay=1&start=5"
    )
    browser.until(is_asked)
    browser.click(".toolbar [value=unstar]")
    browser.find(".toolbar [aria-pressed=false]")
    assert browser.run("document.querySelectorAll('iframe').length") == 1
