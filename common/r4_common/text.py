"""Measures of plain text that hold for scripts without spaces too."""

import re

UNSPACED_SCRIPTS = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED_SCRIPTS}]")
_WORDS_PER_MINUTE = 230
_CHARACTERS_PER_MINUTE = 400


def reading_seconds(text: str) -> int:
    spaced, characters = _UNSPACED_CHARACTER.subn(" ", text)
    return round(60 * (len(spaced.split()) / _WORDS_PER_MINUTE + characters / _CHARACTERS_PER_MINUTE))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
