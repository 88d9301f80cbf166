"""What an element says it is, by its tag, its ARIA role and the words in its class and id."""

import re
from enum import IntEnum
from functools import lru_cache

from lxml.etree import _Element as Element

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))


class Role(IntEnum):
    """From the likeliest to hold an article's text to the least likely."""

    BODY = 0
    PLAIN = 1
    CAPTION = 2
    GALLERY = 3
    CLUTTER = 4
    """Around or inside an article, but no part of it. Layout wrappers borrow these words too."""
    HIDDEN = 5
    ELSEWHERE = 6
    """Other people's prose, which may well be longer than the article."""


_ROLE_OF_TAG = {
    **dict.fromkeys(("html", "body", "main", "code", "pre"), Role.PLAIN),
    "figcaption": Role.CAPTION,
    **dict.fromkeys(("aside", "nav", "header", "menu", "noscript", "address", "time"), Role.CLUTTER),
    **dict.fromkeys(("footer", "dialog"), Role.ELSEWHERE),
}
_ROLE_OF_ARIA = {
    **dict.fromkeys(("navigation", "banner", "complementary", "menu", "search", "toolbar"), Role.CLUTTER),
    "tooltip": Role.HIDDEN,
    **dict.fromkeys(("contentinfo", "dialog", "alertdialog", "comment"), Role.ELSEWHERE),
}
_WORDS_OF_ROLE = {
    Role.CAPTION: r"\w*caption\w* | credits? | cutline",
    Role.GALLERY: r"gallery | slideshow | carousel",
    Role.CLUTTER: r"""
        ads? | adv | advert\w* | adsbygoogle | dfp | sponsor(ed)? | promo(s|tions?)? | banner | newsletter\w*
        | subscribe | subscription | signup | login | cta | donat\w+ | shar(e|es|ing) | social\w* | follow | addthis
        | share(box|bar|daddy|this|tools?|buttons?|links?) | likes? | \w*related\w* | recommend\w* | recirc\w*
        | trending | popular | readmore | teasers? | more | sidebar\w* | rail | aside | nav | navbar | navigation
        | menu | breadcrumbs? | crumbs? | pagination | pager | prev | previous | next | toolbar | tools | toc | tags
        | byline | authors? | bio | meta | metadata | date | dateline | timestamp | time | published | copyright
        | disclaimer | disclosure | foot | masthead | rating | btn | button | \w*player | nocontent | pullquote
        | linenos""",
    Role.ELSEWHERE: r"""
        comments? | comment(list|body|form|aires?|s?area|s?box) | comentarios? | komm?entar\w* | disqus | replies
        | respond | cookies? | consent | gdpr | footer | modal | popup | outbrain | taboola""",
}
_PATTERN_OF_ROLE = {role: re.compile(words, re.VERBOSE) for role, words in _WORDS_OF_ROLE.items()}
_BODY_NAME = re.compile(r"(article|post|entry|story|news|blog)[-_]*(body|content|text)$", re.IGNORECASE)
_HIDING_NAME = re.compile(r"hidden|hide|d-none|sr-only|visually-?hidden|screen-reader-text")
_SHOWN_ON_SOME_SCREENS = re.compile(r"(:|\bd-(sm|md|lg|xl)-)(block|flex|grid|inline)")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
# These describe a state or a subject, as in `has-sidebar` and `tag-cookies`, or they are style rules.
_NOT_A_NAME = re.compile(r"(has|with|no|is|tag|category|topic|format)[-_]|.*[-_](with|has|no)[-_]|.*[:\[]")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DECLARING = frozenset(("hidden", "style", "itemprop", "role"))
_LONGEST_NAMES = 500


def role_of(element: Element) -> Role:
    tag = element.tag
    if (role := _ROLE_OF_TAG.get(tag)) is not None:
        return role
    present = element.keys()
    if not _DECLARING.isdisjoint(present):
        if "hidden" in present or _HIDING_STYLE.search(element.get("style", "")):
            return Role.HIDDEN
        if "articleBody" in element.get("itemprop", ""):
            return Role.BODY
        if role := _ROLE_OF_ARIA.get(element.get("role", "")):
            return role
    names = element.get("class", "") if "class" in present else ""
    # The id of a heading or section is made from its words, as in `related-work`.
    if "id" in present and tag not in HEADINGS and (tag != "section" or element.get("id", "").startswith("comment")):
        names = f"{names} {element.get('id')}"
    return _role_of_names(names[:_LONGEST_NAMES])


@lru_cache(maxsize=4096)
def _role_of_names(names: str) -> Role:
    roles = set(map(_role_of_name, names.split()))
    if Role.HIDDEN in roles and _SHOWN_ON_SOME_SCREENS.search(names):
        roles.remove(Role.HIDDEN)
    return Role.BODY if Role.BODY in roles and Role.HIDDEN not in roles else max(roles, default=Role.PLAIN)


@lru_cache(maxsize=4096)
def _role_of_name(name: str) -> Role:
    if _HIDING_NAME.fullmatch(name):
        return Role.HIDDEN
    if _BODY_NAME.search(name):
        return Role.BODY
    role = max(map(_role_of_word, _WORD.findall(name)), default=Role.PLAIN)
    return Role.PLAIN if role is Role.PLAIN or _NOT_A_NAME.match(name) else role


@lru_cache(maxsize=4096)
def _role_of_word(word: str) -> Role:
    return next((role for role, pattern in _PATTERN_OF_ROLE.items() if pattern.fullmatch(word.lower())), Role.PLAIN)
