"""JSON Feed 1 and 1.1. A field of the wrong type counts as missing."""

import json
from typing import Any

from r4_common.fetch_errors import FetchError
from r4_common.urls import is_web_url
from r4_sync.items import RawEntry, RawFeed, as_html
from r4_sync.xml_text import unescaped


def read_json_feed(document: str) -> RawFeed:
    try:
        feed = json.loads(document, strict=False)
    except (ValueError, RecursionError) as error:
        raise FetchError("damaged", f"the JSON is broken ({error})") from error
    if not isinstance(feed.get("items"), list):
        raise FetchError("not a feed", "it is JSON, but not JSON Feed")
    return RawFeed(
        title=unescaped(_text(feed, "title")),
        site_link=_text(feed, "home_page_url"),
        description=_text(feed, "description"),
        language=_text(feed, "language"),
        entries=[_entry(item, _author(feed)) for item in feed["items"]],
    )


def _entry(item: Any, feed_author: str) -> RawEntry:
    permalink = _text(item, "id") if is_web_url(_text(item, "id")) else ""
    files = (_text(attachment, "url") for attachment in _list(item, "attachments"))
    return RawEntry(
        links=[_text(item, "url"), permalink, _text(item, "external_url"), *files],
        title=unescaped(_text(item, "title")),
        author=_author(item) or feed_author,
        summary_html=as_html(_text(item, "summary")),
        content_html=_text(item, "content_html") or as_html(_text(item, "content_text")),
        images=[_text(item, "image"), _text(item, "banner_image")],
        keywords=[tag for tag in _list(item, "tags") if isinstance(tag, str)],
        language=_text(item, "language"),
        dates=[_text(item, "date_published"), _text(item, "date_modified")],
    )


def _author(holder: Any) -> str:
    authors = _list(holder, "authors") or [_field(holder, "author")]
    return ", ".join(filter(None, (_text(author, "name") for author in authors)))


def _field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, dict) else None


def _text(holder: Any, name: str) -> str:
    return value if isinstance(value := _field(holder, name), str) else ""


def _list(holder: Any, name: str) -> list[Any]:
    return value if isinstance(value := _field(holder, name), list) else []
