"""Recognises a page's furniture by its shape, where its names do not give it away."""

from collections import defaultdict

from r4_extractor.outline import Box, Outline
from r4_extractor.roles import Role

_SHORTEST_ROW = 3
_LONGEST_TEASER = 600
_SHORTEST_LINKED_TITLE = 15
_LONGEST_SIGN_UP = 400


def mark_furniture(outline: Outline) -> None:
    for box in (*_teasers(outline), *_sign_ups(outline)):
        box.role = max(box.role, Role.CLUTTER)


def _teasers(outline: Outline) -> list[Box]:
    """A row of like boxes, each a link within the site and a line or two of text, points to other articles."""
    found = []
    for parent in outline.boxes:
        if len(parent.children) < _SHORTEST_ROW or not parent.inward:
            continue
        rows = defaultdict[tuple[str, str], list[Box]](list)
        for box in parent.boxes():
            rows[box.look].append(box)
        for row in rows.values():
            teasers = [box for box in row if _is_teaser(box, outline)] if len(row) >= _SHORTEST_ROW else []
            if len(teasers) > 0.7 * len(row):
                found += teasers
    return found


def _is_teaser(box: Box, outline: Outline) -> bool:
    if box.tag in ("p", "tr", "td", "blockquote") or box.prose > _LONGEST_TEASER or box.end - box.start < 2:
        return False
    return any(passage.is_link and passage.inward > _SHORTEST_LINKED_TITLE for passage in outline.inside(box))


def _sign_ups(outline: Outline) -> list[Box]:
    """A little text around a field to type in asks the reader to subscribe, log in or search."""
    fields = (field for field in outline.root.element.iter("input") if field.get("type", "text") in ("email", "text"))
    around = {element for field in fields for element in field.iterancestors()}
    longest = min(_LONGEST_SIGN_UP, 0.3 * outline.root.length)
    return [box for box in outline.boxes if box.length < longest and box.element in around and box.role is Role.PLAIN]
