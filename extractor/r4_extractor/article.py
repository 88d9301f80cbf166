"""One page to one article. Our own rules read it first; where they find little, trafilatura gives a second opinion."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

import trafilatura
from lxml import etree
from trafilatura.utils import decode_file

from r4_common.markup import plain_text, safe_html
from r4_common.records import Extraction
from r4_common.urls import is_web_url
from r4_extractor.body import find_body
from r4_extractor.furniture import mark_furniture
from r4_extractor.head import read_head
from r4_extractor.headline import find_headline
from r4_extractor.outline import Outline, length_of
from r4_extractor.phrases import notice
from r4_extractor.render import render
from r4_extractor.roles import Role
from r4_extractor.trim import trim

MAX_TAGS = 300_000
_SCANT, _SHORT, _LONGEST_NOTICE = 100, 1000, 2500
_CLOSE_RIVAL = 0.25


@dataclass(frozen=True)
class _Reading:
    html: str
    paragraphs: list[str]

    @property
    def length(self) -> int:
        return sum(map(length_of, self.paragraphs))


def extract_article(url: str, markup: str | bytes) -> Extraction:
    page = decode_file(markup)
    if page.startswith("%PDF") or "\0\0" in page[:1000]:
        return Extraction(url, error="not a web page")
    if page.count("<") > MAX_TAGS:
        return Extraction(url, error="page too large")
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(page.encode(errors="replace"), parser)
    if any(fault.type_name == "ERR_RESOURCE_LIMIT" for fault in parser.error_log):
        return Extraction(url, error="page nested too deeply")
    if root is None:
        return Extraction(url, error="no text")
    # Browsers show what follows a stray </html>, which the parser leaves beside the root.
    root.extend(list(root.itersiblings()))

    outline = Outline(root, read_head(root, url))
    reading = _read(outline, page)
    if cause := _notice_in_place_of(reading, outline):
        return Extraction(url, error=cause)
    base = outline.head.base
    return Extraction(url, safe_html(reading.html, base), "\n\n".join(reading.paragraphs), _picture(outline, base))


def _read(outline: Outline, page: str) -> _Reading:
    mark_furniture(outline)
    headline = find_headline(outline)
    body = find_body(outline, headline)
    content = trim(body, outline, headline)
    ours = _Reading(render(content, body.box), content.paragraphs())
    is_astray = any(box.role is Role.ELSEWHERE and not box.holds(headline) for box in body.core.lineage())
    if is_astray and ours.length < _SHORT:
        ours = _Reading("", [])
    if ours.length >= _SHORT or (ours.length >= _SCANT and body.rivalry < _CLOSE_RIVAL):
        return ours
    theirs = _second_opinion(page)
    return theirs if theirs.length > 2 * max(ours.length, _SCANT) else ours


def _second_opinion(page: str) -> _Reading:
    """It also finds a text that the page carries only as data for its scripts."""
    html = trafilatura.extract(
        page, output_format="html", favor_precision=True, include_comments=False, include_links=True, deduplicate=False
    )
    return _Reading(html or "", [text for line in (html or "").splitlines() if (text := plain_text(line))])


def _notice_in_place_of(reading: _Reading, outline: Outline) -> str:
    """Why this is no article, if it is none."""
    length = reading.length
    if length > _LONGEST_NOTICE:
        return ""
    notices = {text: kind for text in reading.paragraphs if (kind := notice(text))}
    if notices and sum(map(length_of, notices)) > 0.3 * length:
        return next(iter(notices.values()))
    if length >= _SHORT / 2:
        return ""
    # Little was found, so the title may tell, and with nothing found, any passage may.
    hints = [*outline.head.titles, *(each.text for each in outline.passages if not length or each.box.tag == "h1")]
    return next(filter(None, map(notice, hints)), "" if length else "no text")


def _picture(outline: Outline, base: str) -> str:
    with suppress(ValueError):
        if outline.head.picture and is_web_url(address := urljoin(base, outline.head.picture)):
            return address
    return ""
