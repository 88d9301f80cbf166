"""Embedded video, audio and frames: the plain links that a reader can follow, and the players behind such links."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from r4_common.links import absolute
from r4_common.pictures import shorter_side
from r4_common.urls import host_of

_WATCH_PAGE_OF_TAG = {
    **dict.fromkeys(("lite-youtube", "amp-youtube"), "https://www.youtube.com/watch?v="),
    **dict.fromkeys(("lite-vimeo", "amp-vimeo"), "https://vimeo.com/"),
}
EMBED_TAGS = frozenset(
    ("iframe", "video", "audio", "embed", "object", "amp-iframe", "amp-video", "amp-audio", *_WATCH_PAGE_OF_TAG)
)
_SOURCES = ("data-src", "data-lazy-src", "data-cookieblock-src", "src", "data")
EMBED_ATTRIBUTES = (*_SOURCES, "videoid", "data-videoid", "type", "width", "height", "style", "hidden")

_YOUTUBE = re.compile(r"(?:www\.|m\.)?youtube(?:-nocookie)?\.com/(?:embed|v)/([\w-]+)")
_VIMEO = re.compile(r"player\.vimeo\.com/video/(\d+)")
_DAILYMOTION = re.compile(r"(?:www\.)?dailymotion\.com/embed/video/(\w+)")
_ADVERTISING = re.compile(
    r"""(?:^|\.)(?:doubleclick | googlesyndication | googletagmanager | googleadservices | google-analytics | adnxs
        | amazon-adsystem | assoc-amazon | criteo | taboola | outbrain | scorecardresearch | addthis | addtoany
        | sharethis | disqus)\.[a-z.]+/
    | ^(?:ads?|adserver|pixel|track(?:ing|er)?|analytics|beacon)\d*\.
    | /(?:ads?|adserver?|adframe|advert\w*|banners?|pixel|tracking|beacon|recaptcha)(?:[/.]|$)
    | facebook\.com/(?:v[\d.]+/)?plugins/(?:like|share|follow|page|comments) | platform\.twitter\.com/widgets/""",
    re.VERBOSE,
)
_BANNER_SIZES = {("300", "250"), ("336", "280"), ("728", "90"), ("468", "60"), ("320", "50"), ("160", "600")}
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|(?<![\w-])width\s*:\s*[01](?![\d.])", re.IGNORECASE)
_AUDIO_FILE = re.compile(r"\.(?:mp3|m4[ab]|aac|og[ag]|opus|wav|flac)\Z", re.IGNORECASE)
_VIDEO_FILE = re.compile(r"\.(?:mp4|m4v|webm|ogv|mov|mkv)\Z", re.IGNORECASE)
_AUDIO_SITE = re.compile(r"^(?:w\.soundcloud|open\.spotify|embed\.podcasts\.apple)\.com/")
_VIDEO_SITE = re.compile(r"video|^player\.(?:bilibili\.com|twitch\.tv|youku\.com)/")
_LARGEST_BEACON = 5

_YOUTUBE_PAGE = re.compile(r"(?:youtu\.be|(?:m\.)?youtube\.com/(?:shorts|live))/([\w-]+)/?", re.ASCII)
_VIMEO_PAGE = re.compile(r"vimeo\.com/(?:channels/[\w-]+/)?(\d+)(?:/([\da-f]+))?/?", re.ASCII)
_DAILYMOTION_PAGE = re.compile(r"dailymotion\.com/video/([a-z\d]+)\w*", re.ASCII)
_START = re.compile(r"(?:(\d{1,3})h)?(?:(\d{1,4})m)?(?:(\d{1,6})s?)?", re.ASCII)
_YOUTUBE_PLAYER = "https://www.youtube-nocookie.com/embed/"
_VIMEO_PLAYER = "https://player.vimeo.com/video/"
_DAILYMOTION_PLAYER = "https://geo.dailymotion.com/player.html"
# Pages embed these by the address that a frame needs.
_OTHER_PLAYERS = (
    "https://w.soundcloud.com/player/",
    "https://open.spotify.com/embed",
    "https://embed.podcasts.apple.com/",
    "https://player.bilibili.com/",
    "https://embed.ted.com/",
)
FRAME_SOURCES = " ".join(
    f"https://{host_of(player)}" for player in (_YOUTUBE_PLAYER, _VIMEO_PLAYER, _DAILYMOTION_PLAYER, *_OTHER_PLAYERS)
)
"""The only sites that a page may frame."""


@dataclass(frozen=True)
class Embed:
    address: str
    kind: str
    """`Video`, `Audio`, or `Embedded content` where nothing tells."""

    @property
    def label(self) -> str:
        return f"{self.kind} at {host_of(self.address).removeprefix('www.')}"


def embed_of(tag: str, attributes: Mapping[str, str], base_url: str) -> Embed | None:
    """None for advertising, tracking, and a player whose address only a script knows."""
    if tag in _WATCH_PAGE_OF_TAG:
        video = attributes.get("videoid") or attributes.get("data-videoid", "")
        return Embed(_WATCH_PAGE_OF_TAG[tag] + video, "Video") if re.fullmatch(r"[\w-]+", video) else None
    sources = (source for name in _SOURCES if (source := attributes.get(name, "").strip()))
    if not (address := next(filter(None, (absolute(source, base_url) for source in sources)), "")):
        return None
    parts = urlsplit(address)
    place = f"{parts.hostname}{parts.path}"
    if page := _watch_page(place, parts.query):
        return Embed(page, "Video")
    if tag.endswith("audio") or attributes.get("type", "").startswith("audio/"):
        return Embed(address, "Audio")
    if tag.endswith("video") or attributes.get("type", "").startswith("video/"):
        return Embed(address, "Video")
    if _ADVERTISING.search(place[:300].lower()) or _is_unseen_or_a_banner(attributes):
        return None
    by_site = "Audio" if _AUDIO_SITE.search(place) else "Video" if _VIDEO_SITE.search(place) else "Embedded content"
    return Embed(address, medium_of_file(address).capitalize() or by_site)


def medium_of_file(address: str) -> Literal["audio", "video", ""]:
    path = urlsplit(address).path
    return "audio" if _AUDIO_FILE.search(path) else "video" if _VIDEO_FILE.search(path) else ""


def frame_for(address: str) -> str:
    """The player that plays what this page is about. Empty unless it is one of `FRAME_SOURCES`."""
    parts = urlsplit(address)
    if (secure := parts._replace(scheme="https").geturl()).startswith(_OTHER_PLAYERS):
        return secure
    place, said = f"{parts.hostname}{parts.path}", _plain_values(parts.query)
    if page := _watch_page(place, parts.query):
        return frame_for(page)
    place = place.removeprefix("www.")
    if place == "youtube.com/playlist" and "list" in said:
        return f"{_YOUTUBE_PLAYER}videoseries?autoplay=1&list={said['list']}"
    if place in ("youtube.com/watch", "m.youtube.com/watch") and "v" in said:
        return _youtube_frame(said["v"], said.get("t", ""))
    if video := _YOUTUBE_PAGE.fullmatch(place):
        return _youtube_frame(video[1], said.get("t", ""))
    if video := _VIMEO_PAGE.fullmatch(place):
        return f"{_VIMEO_PLAYER}{video[1]}?autoplay=1&dnt=1" + (f"&h={video[2]}" if video[2] else "")
    return f"{_DAILYMOTION_PLAYER}?video={video[1]}" if (video := _DAILYMOTION_PAGE.fullmatch(place)) else ""


def _youtube_frame(video: str, start: str) -> str:
    hours, minutes, seconds = map(int, found.groups("0")) if (found := _START.fullmatch(start)) else (0, 0, 0)
    seconds += hours * 3600 + minutes * 60
    return f"{_YOUTUBE_PLAYER}{video}?autoplay=1" + (f"&start={seconds}" if seconds else "")


def _plain_values(query: str) -> dict[str, str]:
    return {name: values[0] for name, values in parse_qs(query).items() if re.fullmatch(r"[\w-]+", values[0])}


def _is_unseen_or_a_banner(attributes: Mapping[str, str]) -> bool:
    return (
        "hidden" in attributes
        or bool(_HIDDEN.search(attributes.get("style", "")))
        or shorter_side(attributes) <= _LARGEST_BEACON
        or (attributes.get("width"), attributes.get("height")) in _BANNER_SIZES
    )


def _watch_page(place: str, query: str) -> str:
    said = _plain_values(query)
    if video := _YOUTUBE.match(place):
        if video[1] == "videoseries":
            return f"https://www.youtube.com/playlist?list={said['list']}" if "list" in said else ""
        return f"https://www.youtube.com/watch?v={video[1]}" + (f"&t={said['start']}" if "start" in said else "")
    if video := _VIMEO.match(place):
        # An unlisted video needs its key.
        return f"https://vimeo.com/{video[1]}" + (f"/{said['h']}" if "h" in said else "")
    return f"https://www.dailymotion.com/video/{video[1]}" if (video := _DAILYMOTION.match(place)) else ""
