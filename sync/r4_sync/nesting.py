"""The time that an HTML parser needs grows with the square of the depth."""

import re

MAX_HTML_DEPTH = 256
_TAG = re.compile(r"<(/?)([a-z][^\s/<>]*+)[^<>]*+>", re.IGNORECASE)
_NEEDS_NO_END_TAG = {"br", "hr", "img", "source", "wbr", "input", "col", "p", "li", "dt", "dd", "tr", "td", "th"}


def shallow(markup: str) -> str:
    """HTML that is nested too deeply keeps its words and loses its tags."""
    if markup.count("<") <= MAX_HTML_DEPTH:
        return markup
    depth = 0
    for tag in _TAG.finditer(markup):
        if tag[2].lower() not in _NEEDS_NO_END_TAG and not tag[0].endswith("/>"):
            depth = max(depth - 1, 0) if tag[1] else depth + 1
            if depth > MAX_HTML_DEPTH:
                return _TAG.sub(" ", markup)
    return markup
