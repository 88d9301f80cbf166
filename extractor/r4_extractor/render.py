"""Writes the kept passages as plain, well-nested HTML. Sanitising comes after."""

import re
from html import escape
from itertools import groupby

from lxml.etree import _Element as Element

from r4_extractor.outline import Box, Passage, Piece
from r4_extractor.roles import HEADINGS
from r4_extractor.trim import Content

_TABLE_PARTS = frozenset(("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"))
_HOLD_BARE_TEXT = frozenset(("li", "dt", "dd", "caption", "th", "td", "figcaption"))
_FRAMES = _TABLE_PARTS | _HOLD_BARE_TEXT | {"ul", "ol", "dl", "blockquote", "figure"}
_MARKS = frozenset(
    (
        *("a", "b", "strong", "i", "em", "u", "s", "del", "ins", "mark", "small", "sub", "sup"),
        *("code", "kbd", "q", "ruby", "rt", "rp"),
    )
)
# Pages that load pictures late keep a placeholder in `src`.
_SOURCES = ("data-src", "data-original", "data-lazy-src", "data-srcset", "src", "srcset")
_ICON_SIDE = re.compile(r"[0-4]?\d(px)?")


def render(content: Content, body: Box) -> str:
    parts: list[str] = []
    opened: list[Box] = []
    shown: set[str] = set()
    captions = set(content.captions)
    for passage in sorted((*content.text, *content.pictures, *captions), key=lambda passage: passage.index):
        inner = _inline(passage.pieces, 0, shown)
        if not passage.text and "<img" not in inner and passage.box.tag not in ("td", "th"):
            continue
        frames = _frames(passage, body)
        while opened != frames[: len(opened)]:
            parts.append(f"</{opened.pop().tag}>")
        for frame in frames[len(opened) :]:
            opened.append(frame)
            parts.append(_start_tag(frame.element, "colspan", "rowspan"))
        parts.append(_paragraph(passage, inner, frames, passage in captions))
    return "".join((*parts, *(f"</{frame.tag}>" for frame in reversed(opened))))


def _frames(passage: Passage, body: Box) -> list[Box]:
    """The lists, tables, quotations and figures around a passage, outermost first."""
    frames = [box for box in passage.box.lineage() if box.tag in _FRAMES and not _surrounds(box, body)][::-1]
    if any(box.tag == "table" for box in frames):
        return frames
    return [box for box in frames if box.tag not in _TABLE_PARTS]


def _surrounds(box: Box, body: Box) -> bool:
    return box.start <= body.start and box.end >= body.end and box in body.lineage()


def _paragraph(passage: Passage, inner: str, frames: list[Box], is_caption: bool) -> str:
    tag = passage.box.tag
    if tag == "pre":
        return f"<pre><code>{inner.strip(chr(10))}</code></pre>"
    inner = inner.strip().removesuffix("<br>")
    if frames and frames[-1].tag in _HOLD_BARE_TEXT and frames[-1].end - frames[-1].start == 1:
        return inner
    if is_caption:
        return f"<p><small>{inner}</small></p>"
    # The reader shows the title as the only h1.
    tag = "h2" if tag == "h1" else tag if tag in HEADINGS else "p"
    return f"<{tag}>{inner}</{tag}>\n"


def _inline(pieces: list[Piece], depth: int, shown: set[str]) -> str:
    parts = []
    for mark, group in groupby(pieces, key=lambda piece: piece[1][depth] if depth < len(piece[1]) else None):
        if mark is None:
            parts += [escape(part) if isinstance(part, str) else _void(part, shown) for part, _ in group]
            continue
        inner = _inline(list(group), depth + 1, shown)
        is_kept = mark.tag in _MARKS and inner.strip() and (mark.tag != "a" or mark.get("href"))
        parts.append(f"{_start_tag(mark, 'href')}{inner}</{mark.tag}>" if is_kept else inner)
    return "".join(parts)


def _start_tag(element: Element, *attributes: str) -> str:
    given = "".join(f' {name}="{escape(value)}"' for name in attributes if (value := element.get(name)))
    return f"<{element.tag}{given}>"


def _void(element: Element, shown: set[str]) -> str:
    if element.tag == "br":
        return "<br>"
    source = _source_of(element)
    if (
        not source
        or source in shown
        or any(_ICON_SIDE.fullmatch(element.get(side, "")) for side in ("width", "height"))
    ):
        return ""
    shown.add(source)
    return f'<img src="{escape(source)}" alt="{escape(element.get("alt", ""))}">'


def _source_of(picture: Element) -> str:
    alternatives = (source for group in picture.iterancestors("picture") for source in group.iter("source"))
    for element in (picture, *alternatives):
        for attribute in _SOURCES:
            value = element.get(attribute, "").strip()
            if value and not value.startswith("data:"):
                return _largest(value) if attribute.endswith("srcset") else value
    return ""


def _largest(source_set: str) -> str:
    sized = re.findall(r"([^\s,]\S*)\s+(\d{1,5})(?:\.\d+)?[wx]", source_set[:4000])
    return str(max(sized, key=lambda source: int(source[1]))[0]) if sized else source_set.split()[0].rstrip(",")
