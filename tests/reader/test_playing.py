"""The player's markup, and the place that the server keeps for it."""

from html import escape
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.embeds import FRAME_SOURCES, frame_for
from r4_common.knowledge import RefusedError
from r4_common.markup import safe_html
from r4_common.records import Enclosure, FeedItem
from r4_common.web_records import Playback
from r4_sync.parsing import parse_feed
from support.environment import shared_data
from support.reader import offer, text

FILE, CLIP = "https://files.example/e.mp3?a=1&b=2", "https://files.example/clip.mp4?a=1&b=2"
YOUTUBE = "https://www.youtube-nocookie.com/embed/"


def episode(server, url=FILE, content="<p>Notes.</p>"):
    item = FeedItem("https://show.example/1", "One", content=safe_html(content, ""))
    item.enclosures = [Enclosure(url, "audio/mpeg", 56_000_000, 3480, "audio")]
    return offer(server.knowledge, [item])[0]


def test_the_place_and_the_true_length_reach_another_device(either_store, server, visitor):
    id = episode(server)
    assert visitor.page(f"/article/{id}").xpath("//audio[@controls][@preload='none']/@src") == [FILE]
    assert visitor.submit("/played", id=id, position=3725, seconds=7200.4).status_code == 204
    # A stream has no length, which must not undo the measured one.
    visitor.submit("/played", id=id, position=3730)

    other = server.visitor()
    page = other.page(f"/article/{id}")
    assert page.xpath("//audio/@src") == [f"{FILE}#t=3730"]
    assert text(page, "//*[@class='place'] | //figcaption") == (
        "Stopped at 1:02:10 Audio at files.example · 120 min · 56.0 MB"
    )
    assert "120 min listen" in text(other.page("/history"))
    assert other.get("/played", params={"id": id}).json() == {"url": "", "position": 3730, "seconds": 7200.4}


def test_a_played_episode_starts_again_from_the_beginning(server, visitor):
    id = episode(server)
    visitor.submit("/played", id=id, position=61.5, seconds=61.5)
    page = visitor.page(f"/article/{id}")
    assert (page.xpath("//audio/@src"), text(page, "//*[@class='place']")) == ([FILE], "Played")


def test_the_place_outlasts_a_change_of_the_files_address(server, visitor):
    visitor.submit("/played", id=episode(server), position=90, seconds=600)
    id = episode(server, url=f"{FILE}&updated=2")
    assert visitor.page(f"/article/{id}").xpath("//audio/@src") == [f"{FILE}&updated=2#t=90"]


def test_a_file_in_the_text_has_its_own_place_and_the_enclosure_is_not_repeated(server, visitor):
    content = f'<audio src="https://files.example/e.mp3?_=1"></audio><video src="{escape(CLIP)}"></video>'
    id = episode(server, content=content)
    visitor.submit("/played", id=id, file=CLIP, position=5, seconds=20)
    page = visitor.page(f"/article/{id}")
    assert page.xpath("//audio/@src | //template/figure/video/@src") == [FILE, f"{CLIP}#t=5"]
    assert "58 min listen" in text(page)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        *(({"position": bad}, 400) for bad in ("-1", "nan", "inf", "1e300", "soon")),
        ({"seconds": "1e300"}, 400),
        ({"file": "https://files.example/other.mp3"}, 404),
        ({"id": "unknown"}, 404),
    ],
)
def test_a_senseless_report_changes_nothing(server, visitor, fields, status):
    id = episode(server)
    visitor.submit("/played", id=id, position=10, seconds=60)
    assert visitor.submit("/played", **{"id": id, "position": 20} | fields).status_code == status
    assert server.knowledge.get(list[Playback], "/reading/playback", id=id) == [Playback("", 10, 60)]


def test_places_are_each_readers_own(server, visitor):
    id = episode(server)
    visitor.submit("/played", id=id, position=10, seconds=60)
    other = server.knowledge.as_reader("other")
    assert other.get(list[Playback], "/reading/playback", id=id) == []
    with pytest.raises(RefusedError, match="No article of your feeds"):
        other.call("PUT", "/reading/playback", Playback("", 1, 2), id=id)


@pytest.mark.parametrize(
    ("name", "player"),
    [
        *((f"feed-rs/rss_2.0_{name}.xml", "audio") for name in ("anchorfm", "bbc", "nightvale", "spiegel", "spreaker")),
        ("netnewswire/atp.rss", "audio"),
        ("netnewswire/theomnishow.rss", "audio"),
        ("feed-rs/rss_2.0_ch9.xml", "video"),
        ("feed-rs/atom_mediarss_youtube_1.xml", "iframe"),
        ("feed-rs/rss_2.0_vimeo_media.xml", "iframe"),
    ],
)
def test_a_real_feeds_episode_gets_a_player_that_waits_for_a_click(server, visitor, name, player):
    feed = "https://show.example/feed"
    item = parse_feed(shared_data("data", "feeds", name).read_bytes(), "", feed, feed, {}).items[0]
    page = visitor.page(f"/article/{offer(server.knowledge, [item])[0]}")
    assert page.xpath(f"//*[@id='players']/figure//{player}")
    assert not page.xpath("//audio[@preload!='none'] | //video[@preload!='none'] | //iframe[not(parent::template)]")
    assert {file.url for file in item.enclosures} <= set(page.xpath("//main//a/@href"))


@pytest.mark.parametrize(
    ("address", "frame"),
    [
        ("https://www.youtube.com/watch?feature=x&v=a_b-1&t=1m5s", f"{YOUTUBE}a_b-1?autoplay=1&start=65"),
        ("http://youtu.be/abc?t=7", f"{YOUTUBE}abc?autoplay=1&start=7"),
        ("https://www.youtube.com/shorts/abc", f"{YOUTUBE}abc?autoplay=1"),
        ("https://www.youtube.com/v/abc?version=3", f"{YOUTUBE}abc?autoplay=1"),
        ("https://www.youtube.com/playlist?list=PL1", f"{YOUTUBE}videoseries?autoplay=1&list=PL1"),
        ("https://vimeo.com/12/ab34", "https://player.vimeo.com/video/12?autoplay=1&dnt=1&h=ab34"),
        ("https://www.dailymotion.com/video/x7a_title", "https://geo.dailymotion.com/player.html?video=x7a"),
        ("http://w.soundcloud.com/player/?url=1", "https://w.soundcloud.com/player/?url=1"),
        ("https://www.youtube.com/@channel", ""),
        ("https://youtube.com.other.example/watch?v=abc", ""),
        ("https://w.soundcloud.com@other.example/player/", ""),
    ],
)
def test_the_player_behind_a_page(address, frame):
    assert frame_for(address) == frame


@given(
    st.sampled_from(
        ["www.youtube.com/watch?v=", "youtu.be/", "vimeo.com/1", "open.spotify.com/embed", "embed.ted.com/"]
    ),
    st.text("a1/.@:?&#=%\\t", max_size=12),
)
def test_a_frame_is_always_of_a_site_that_the_policy_allows(start, rest):
    frame = frame_for(f"https://{start}{rest}")
    assert not frame or f"https://{urlsplit(frame).netloc}" in FRAME_SOURCES.split()
