"""HTML from feeds and pages, made safe to show."""

import html
import re

import nh3

from r4_common.urls import is_web_url

_TAGS = {
    *("p", "br", "hr", "div", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "code", "kbd", "q"),
    *("a", "b", "strong", "i", "em", "u", "s", "del", "ins", "mark", "small", "sub", "sup", "ruby", "rt", "rp"),
    *("ul", "ol", "li", "dl", "dt", "dd", "figure", "figcaption", "img"),
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"),
}
_ATTRIBUTES = {"a": {"href"}, "img": {"src", "alt"}, "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}}
_BLOCK_TAG = re.compile(r"</?(?:p|br|hr|div|h\d|blockquote|pre|li|dt|dd|figcaption|caption|tr|th|td)\b", re.IGNORECASE)


def safe_html(markup: str, base_url: str) -> str:
    """Keeps structure, links and pictures. Relative addresses are resolved, so that none points at our own server."""
    return nh3.clean(
        markup,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        url_schemes={"http", "https", "mailto"},
        url_relative=("rewrite_with_base", base_url) if is_web_url(base_url) else "deny",
    )


def plain_text(markup: str) -> str:
    """The words of some HTML, on one line."""
    spaced = _BLOCK_TAG.sub(r" \g<0>", markup)
    return " ".join(html.unescape(nh3.clean(spaced, tags=set())).split())
