"""RSS and Atom."""

import io
import re
from itertools import chain
from typing import Any

import feedparser

from r4_common.fetch.errors import FetchError
from r4_common.urls import is_web_url
from r4_sync.enclosures import RawFile
from r4_sync.items import RawEntry, RawFeed, as_html, as_text, as_title, has_markup
from r4_sync.sifting import Sifter
from r4_sync.xml_items import FINGERPRINT_ELEMENT, split_at_unseen_items
from r4_sync.xml_text import unescaped, with_sound_references

_COMMENT_OR_ROOT = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?:\w{1,20}:)?(rss|feed|rdf|channel|html|opml)[\s>]", re.IGNORECASE | re.DOTALL
)
_CDATA_OR_CAPTION = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<(/?)media:description\b[^<>]*?(/?)>", re.DOTALL)
_CAPTION_ELEMENT = "r4caption"
WEB_PAGE = "web page, not a feed"


def read_xml_feed(document: str, sifter: Sifter) -> RawFeed:
    root = next((found for found in _COMMENT_OR_ROOT.finditer(document) if found[1]), None)
    kind = (
        root[1].lower() if root else "html" if re.search(r"<(!doctype html|link |meta |body)", document, re.I) else ""
    )
    if kind == "html":
        raise FetchError(WEB_PAGE)
    if kind == "opml":
        raise FetchError("not a feed", "it is a list of feeds. Save it, and import the file")
    if not root:
        raise FetchError("not a feed", "it is neither RSS, Atom nor JSON Feed")
    # Starting at the root leaves behind stray output and the DOCTYPE.
    parts = split_at_unseen_items(document[root.start() :], sifter)
    parsed, items = _parsed("".join(parts)), list(filter(None, parts[1::2]))
    entries, unreadable = parsed.entries, 0
    if sum(FINGERPRINT_ELEMENT in entry for entry in entries) < len(items):
        # One broken item has taken others with it, as a tag that is left open does.
        parsed, root_tag = _parsed("".join(parts[::2])), parts[0][: parts[0].find(">") + 1]
        alone = [_parsed(root_tag + item).entries for item in items]
        entries, unreadable = [*chain.from_iterable(alone), *parsed.entries], alone.count([])
    if parsed.bozo and not (entries or sifter.unchanged):
        raise FetchError("damaged", "its XML is broken or cut off, and no article can be read")
    feed = parsed.feed
    return RawFeed(
        title=as_title(feed.get("title", "")),
        site_link=feed.get("link") or "",
        description=as_text(feed.get("subtitle", "")),
        language=feed.get("language") or "",
        generator=feed.get("generator", ""),
        entries=[_entry(entry, _author(feed) if kind == "feed" else "") for entry in entries],
        unreadable=unreadable,
    )


def _parsed(document: str) -> Any:
    # feedparser would take a picture's caption for the item's text.
    mended = _CDATA_OR_CAPTION.sub(
        lambda tag: tag[0] if tag[1] is None else f"<{tag[1]}{_CAPTION_ELEMENT}{tag[2]}>",
        with_sound_references(document),
    )
    try:
        return feedparser.parse(io.BytesIO(mended.encode()), sanitize_html=False, resolve_relative_uris=False)
    except Exception:  # it fails in many ways on tags that it did not foresee
        return feedparser.FeedParserDict(bozo=True, feed={}, entries=[])


def _entry(entry: Any, feed_author: str) -> RawEntry:
    links = entry.get("links", [])
    alternates = sorted((link for link in links if link.get("rel") == "alternate"), key=lambda link: not _is_page(link))
    replies = (link.get("href", "") for link in links if link.get("rel") == "replies" and _is_page(link))
    permalink = [entry.id] if entry.get("guidislink") and is_web_url(entry.get("id", "")) else []
    duration = str(entry.get("itunes_duration") or "")
    enclosed = [_file(link, duration) for link in links if link.get("rel") == "enclosure"]
    media = [_file(content, duration) for content in entry.get("media_content", [])]
    content = max(entry.get("content", []), key=lambda detail: len(_html(detail)), default=None)
    summary = entry.get("summary_detail")
    pictures = [*entry.get("media_thumbnail", []), entry.get("image")]
    *thumbnails, image = (
        each.get("url") or each.get("href", "") if isinstance(each, dict) else "" for each in pictures
    )
    comments = entry.get("comments", "")
    return RawEntry(
        fingerprint=str(entry.get(FINGERPRINT_ELEMENT, "")),
        links=[
            entry.get("feedburner_origlink", ""),
            *(link.get("href", "") for link in alternates),
            *permalink,
            *(file.url for file in enclosed if not file.type.startswith("image")),
        ],
        title=as_title(entry.get("title", "")),
        author=_author(entry) or _author(entry.get("source", {})) or feed_author,
        summary_html=_html(summary) or ("" if _html(content) else _as_markup(str(entry.get(_CAPTION_ELEMENT, "")))),
        content_html=_html(content),
        content_base=(content or summary or {}).get("base") or "",
        images=[*thumbnails, *(file.url for file in (*media, *enclosed) if file.is_picture), image],
        keywords=[unescaped(tag.get("label") or tag.get("term") or "") for tag in entry.get("tags", [])],
        language=entry.get("language") or entry.get("title_detail", {}).get("language") or "",
        dates=[entry[name] for name in ("published", "created", "updated") if name in dict(entry)],
        guid=entry.get("id", ""),
        comments_link=comments if "/" in comments else next(replies, ""),
        files=[*enclosed, *(file for file in media if file.url and file.is_of_known_kind)] or _player(entry),
    )


def _player(entry: Any) -> list[RawFile]:
    player = entry.get("media_player")
    return [RawFile(player.get("url", ""), "text/html", medium="video")] if isinstance(player, dict) else []


def _is_page(link: Any) -> bool:
    """feedparser calls a link HTML that has no type."""
    return "html" in link.get("type", "html") and not link.get("href", "").lower().endswith(".pdf")


def _file(element: Any, duration: str) -> RawFile:
    return RawFile(
        url=element.get("url") or element.get("href", ""),
        type=element.get("type", ""),
        length=element.get("length") or element.get("filesize", ""),
        duration=element.get("duration") or duration,
        medium=element.get("medium", ""),
    )


def _author(element: Any) -> str:
    return unescaped(element.get("author_detail", {}).get("name") or element.get("author", ""))


def _html(detail: Any) -> str:
    text = str(detail.get("value", "")) if detail else ""
    return _as_markup(text) if text and detail.get("type") == "text/plain" else text


def _as_markup(text: str) -> str:
    return text if has_markup(text) else as_html(text)
