"""What every feed format comes down to, and how one of its entries becomes an item."""

import hashlib
import html
import re
from dataclasses import dataclass, field
from urllib.parse import urldefrag

from r4_common.markup import plain_text, safe_html
from r4_common.records import FeedItem
from r4_common.text import reading_seconds, shortened
from r4_common.urls import clean_url
from r4_sync.addresses import resolved
from r4_sync.dates import timestamp
from r4_sync.nesting import shallow
from r4_sync.xml_text import xml_safe

MAX_CONTENT_CHARACTERS = 200_000
_MAX_LINE_LENGTH = 300
_MAX_SUMMARY_LENGTH = 1000
_MADE_UP_TITLE_LENGTH = 80
_MAX_KEYWORDS = 20
_IMAGE = re.compile(r'<img [^>]*?src="(http[^"]+)"')


@dataclass
class RawEntry:
    """As the feed wrote it."""

    fingerprint: str
    links: list[str]
    """Best first."""
    title: str
    author: str
    summary_html: str
    dates: list[str]
    content_html: str = ""
    images: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    language: str = ""


@dataclass
class RawFeed:
    title: str
    site_link: str
    description: str
    language: str
    generator: str
    entries: list[RawEntry]


def one_line(text: str) -> str:
    return shortened(" ".join(xml_safe(text[:MAX_CONTENT_CHARACTERS]).split()), _MAX_LINE_LENGTH)


def as_html(text: str) -> str:
    paragraphs = text[:MAX_CONTENT_CHARACTERS].split("\n\n")
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs if paragraph.strip())


def as_text(markup: str) -> str:
    return xml_safe(plain_text(_bounded(markup)))


def to_item(entry: RawEntry, base_url: str, feed_url: str) -> FeedItem | None:
    """None for an entry that holds nothing at all."""
    link = _first_address(entry.links, base_url)
    content = xml_safe(safe_html(_bounded(entry.content_html or entry.summary_html), link or base_url))
    text = plain_text(content)
    lead = as_text(entry.summary_html) if entry.content_html else ""
    title = one_line(entry.title) or shortened(lead or text, _MADE_UP_TITLE_LENGTH)
    pictures = [*entry.images, *(html.unescape(source) for source in _IMAGE.findall(content)[:1])]
    image_url = _first_address(pictures, link or base_url)
    if not (link or title or image_url):
        return None
    if not link:
        # Guids change and repeat, so the item's own words name it.
        digest = hashlib.sha256(f"{title}\n{text or image_url}".encode()).hexdigest()[:16]
        link = f"{urldefrag(feed_url).url}#item-{digest}"
    return FeedItem(
        url=clean_url(link),
        title=title or link,
        author=one_line(entry.author),
        summary=shortened(lead or text, _MAX_SUMMARY_LENGTH),
        content=content,
        image_url=image_url,
        keywords=list(dict.fromkeys(filter(None, map(one_line, entry.keywords))))[:_MAX_KEYWORDS],
        language=one_line(entry.language),
        published_at=next(filter(None, map(timestamp, entry.dates)), 0),
        reading_seconds=reading_seconds(text),
    )


def _bounded(markup: str) -> str:
    return shallow(xml_safe(markup[:MAX_CONTENT_CHARACTERS]))


def _first_address(links: list[str], base_url: str) -> str:
    return next(filter(None, (resolved(xml_safe(link), base_url) for link in links)), "")
