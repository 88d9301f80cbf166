"""Measures of plain text that hold for scripts without spaces too."""

import html
import re

UNSPACED_SCRIPTS = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED_SCRIPTS}]")
_WORDS_PER_MINUTE = 230
_CHARACTERS_PER_MINUTE = 400
_REST_OF_A_TAG = r"""(?:[^<>"]++|"[^"<]*+"|")*+>"""
_INLINE = "a|abbr|b|bdi|bdo|code|del|em|font|i|ins|kbd|mark|q|ruby|s|small|span|strong|sub|u|wbr"
# With the readings above Japanese characters, which would part a word.
_WITHIN_WORDS = re.compile(rf"<(?:r[pt]>[^<]*+(?:</r[pt]>)?|/?(?:{_INLINE})\b{_REST_OF_A_TAG})", re.IGNORECASE)
_TAG = re.compile(rf"<[a-zA-Z/!]{_REST_OF_A_TAG}")


def reading_seconds(text: str) -> int:
    spaced, characters = _UNSPACED_CHARACTER.subn(" ", text)
    return round(60 * (len(spaced.split()) / _WORDS_PER_MINUTE + characters / _CHARACTERS_PER_MINUTE))


def visible_text(markup: str) -> str:
    """The words of stored HTML, on one line. A bold first letter stays with its word."""
    return " ".join(html.unescape(_TAG.sub(" ", _WITHIN_WORDS.sub("", markup))).split())


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
