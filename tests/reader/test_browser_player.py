"""What the player counts, and what is left of it without a script."""

import pytest
from playwright.sync_api import expect

from r4_common.records import Enclosure, FeedItem
from r4_common.web_records import Playback
from support.browsers import nginx, silence
from support.reader import impression_of, offer
from support.services import wait_until


@pytest.fixture
def episode(server, origin, tmp_path):
    """The id of an article with two minutes of sound."""
    with nginx(tmp_path / "files", "127.0.0.1", False, "root .;") as files:
        (tmp_path / "files/episode.wav").write_bytes(silence(120))
        item = FeedItem("https://show.example/1", "Episode", content="<p>Notes.</p>")
        item.enclosures = [Enclosure(f"{files}/episode.wav", medium="audio")]
        yield offer(server.knowledge, [item])[0]


def position_of(tab):
    return tab.locator("audio").evaluate("audio => audio.currentTime")


def wait_for_position(tab, seconds):
    wait_until(lambda: position_of(tab) > seconds, "the sound to play")


def test_listening_is_reading_time_and_neither_skipping_nor_the_notes_finish_it(server, origin, tab, episode):
    tab.clock.install()
    tab.goto(f"{origin}/article/{episode}")
    tab.clock.run_for(5000)
    # Stops the page's own count, as a locked phone does.
    tab.clock.pause_at(tab.evaluate("Date.now() / 1000") + 60)
    tab.get_by_role("button", name="+30 s").click()
    tab.get_by_role("button", name="Resume").click()
    wait_for_position(tab, 31)
    tab.get_by_role("button", name="Pause").click()
    before = wait_until(lambda: impression_of(server.knowledge, "Episode").read_seconds, "the first report")

    start = position_of(tab)
    tab.get_by_label("Speed").select_option("2")
    tab.get_by_role("button", name="Resume").click()
    wait_for_position(tab, start + 5)
    tab.get_by_role("button", name="Pause").click()
    wait_until(lambda: impression_of(server.knowledge, "Episode").read_seconds > before, "the second report")
    added = impression_of(server.knowledge, "Episode").read_seconds - before
    assert abs(added - (position_of(tab) - start) / 2) <= 1

    for _ in range(3):
        tab.get_by_role("button", name="+30 s").click()
    expect(tab.locator("audio")).to_have_js_property("currentTime", 120)
    tab.reload()
    expect(tab.get_by_label("Speed")).to_have_value("2")
    assert not impression_of(server.knowledge, "Episode").finished_at


def test_a_place_that_was_not_saved_says_so_and_is_sent_again(server, origin, tab, episode):
    tab.goto(f"{origin}/article/{episode}")
    tab.route("**/played", lambda route: route.abort())
    tab.get_by_role("button", name="+30 s").click()
    tab.get_by_role("button", name="Resume").click()
    wait_for_position(tab, 30.1)
    tab.get_by_role("button", name="Pause").click()
    expect(tab.get_by_text("Your place was not saved.")).to_be_visible()

    tab.unroute("**/played")
    tab.get_by_role("link", name="History").click()
    (place,) = wait_until(lambda: server.knowledge.get(list[Playback], "/reading/playback", id=episode), "the place")
    assert place.position >= 30


def test_without_a_script_it_plays_from_the_place(server, origin, chromium, episode):
    server.knowledge.call("PUT", "/reading/playback", Playback("", 50), id=episode)
    with chromium.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(f"{origin}/article/{episode}")
        expect(tab.locator(".transport")).to_have_text("Stopped at 0:50", use_inner_text=True)
        tab.locator("audio").press("Space")
        wait_for_position(tab, 0)
        assert position_of(tab) >= 50
