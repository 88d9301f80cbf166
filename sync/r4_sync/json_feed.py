"""JSON Feed 1 and 1.1, and RSS written as JSON. A field of the wrong type counts as missing."""

import json
from collections.abc import Iterator
from typing import Any

from r4_common.fetch.errors import FetchError
from r4_common.urls import is_web_url
from r4_sync.enclosures import RawFile
from r4_sync.items import RawEntry, RawFeed, as_html
from r4_sync.sifting import Sifter
from r4_sync.xml_text import unescaped


def read_json_feed(document: str, sifter: Sifter) -> RawFeed:
    try:
        feed = json.loads(document, strict=False)
    except RecursionError as error:
        raise FetchError("too complex", "the JSON is nested too deeply") from error
    except ValueError as error:
        raise FetchError("damaged", "its JSON is broken or cut off") from error
    if channel := _field(_field(feed, "rss"), "channel"):
        items = _list(channel, "item") or [item for item in [_field(channel, "item")] if item]
        entries = [_rss_entry(item, fingerprint) for item, fingerprint in _unseen(items, sifter)]
        return _feed(channel, "link", entries)
    if not isinstance(feed.get("items"), list):
        raise FetchError("not a feed", "it is JSON, but not JSON Feed")
    entries = [_entry(item, fingerprint, _author(feed)) for item, fingerprint in _unseen(feed["items"], sifter)]
    return _feed(feed, "home_page_url", entries)


def _unseen(items: list[Any], sifter: Sifter) -> Iterator[tuple[Any, str]]:
    for position, fingerprint in sifter.unseen([json.dumps(item) for item in items]).items():
        yield items[position], fingerprint


def _feed(feed: Any, site_field: str, entries: list[RawEntry]) -> RawFeed:
    return RawFeed(
        title=unescaped(_text(feed, "title")),
        site_link=_text(feed, site_field),
        description=_text(feed, "description"),
        language=_text(feed, "language"),
        generator=_text(feed, "generator"),
        entries=entries,
    )


def _entry(item: Any, fingerprint: str, feed_author: str) -> RawEntry:
    files = [
        RawFile(
            _text(each, "url"),
            _text(each, "mime_type"),
            _scalar(each, "size_in_bytes"),
            _scalar(each, "duration_in_seconds"),
        )
        for each in _list(item, "attachments")
    ]
    return RawEntry(
        fingerprint=fingerprint,
        links=[_text(item, "url"), _permalink(item, "id"), _text(item, "external_url"), *(file.url for file in files)],
        title=unescaped(_text(item, "title")),
        author=_author(item) or feed_author,
        summary_html=as_html(_text(item, "summary")),
        content_html=_text(item, "content_html") or as_html(_text(item, "content_text")),
        images=[_text(item, "image"), _text(item, "banner_image")],
        keywords=[tag for tag in _list(item, "tags") if isinstance(tag, str)],
        language=_text(item, "language"),
        dates=[_text(item, "date_published"), _text(item, "date_modified")],
        guid=_scalar(item, "id"),
        files=files,
    )


def _rss_entry(item: Any, fingerprint: str) -> RawEntry:
    enclosure = _field(item, "enclosure")
    file = RawFile(_text(enclosure, "url"), _text(enclosure, "type"), _scalar(enclosure, "length"))
    return RawEntry(
        fingerprint=fingerprint,
        links=[_text(item, "link"), _permalink(item, "guid"), file.url],
        title=unescaped(_text(item, "title")),
        author=_text(item, "author"),
        summary_html=_text(item, "description"),
        dates=[_text(item, "pubDate")],
        guid=_scalar(item, "guid"),
        comments_link=_text(item, "comments"),
        files=[file],
    )


def _permalink(item: Any, name: str) -> str:
    return identity if is_web_url(identity := _text(item, name)) else ""


def _author(holder: Any) -> str:
    authors = _list(holder, "authors") or [_field(holder, "author")]
    return ", ".join(filter(None, (_text(author, "name") for author in authors)))


def _field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, dict) else None


def _text(holder: Any, name: str) -> str:
    return value if isinstance(value := _field(holder, name), str) else ""


def _scalar(holder: Any, name: str) -> str:
    return str(value) if isinstance(value := _field(holder, name), str | int | float) else ""


def _list(holder: Any, name: str) -> list[Any]:
    return value if isinstance(value := _field(holder, name), list) else []
