"""What a word is, and when two spellings are the same word. Search and mutes both go by this.

The search index stores terms, so a change here needs a migration that builds it again.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

Phrase = tuple[str, ...]
"""Terms that must follow one another."""

BREAK = " "
"""The term for punctuation within a script without spaces, so that no match runs across it."""

# Korean has spaces, but joins its particles to the word before.
_HANGUL = "\uac00-\ud7a3"
_BY_CHARACTER = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese, Khmer
    "\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9d"  # kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af" + _HANGUL
)
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_APOSTROPHES = "'’‘ʼʻ`´′＇"
# Soft hyphens, joiners, marks of direction, variation selectors, and the dot within names in katakana.
_UNSEEN = "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\u30fb\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"
# Not the vowel signs of Indic scripts or Thai, nor the voicing of kana, without which a word is another.
_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u093c"
_DROPPED = re.compile(f"[{_UNSEEN}{_ACCENTS}]")
_RESPELLED = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "þ": "th"}
    | {"ٱ": "ا", "ى": "ي", "ی": "ي", "ک": "ك", "ة": "ه", "\u0901": "\u0902"}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966, 0xE50) for digit in range(10)}
)
_ENDLESS_SIGNS = re.compile(r"([^\w\s]{100})[^\w\s]++")
_APOSTROPHE = re.compile(f"[{_APOSTROPHES}]")
# Without their apostrophes, "we'll", "she'd" and "we're" would be other words.
_CONTRACTION = re.compile(r"'(ll|d|re)\Z")
_ARABIC_ARTICLE = re.compile(r"[وف]?(?:[بك]?ال|لل)(\w{2,})")

_QUOTES = '"“”„‟«»「」『』＂'
_QUOTED = re.compile(f"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?")
_COMMA = re.compile(r"(?<!\d),|,(?!\d)|[;，、；،]")


def folded(text: str) -> str:
    """Without case, accents and what cannot be seen."""
    if text.isascii():
        return text.lower().replace("`", "'")
    decomposed = unicodedata.normalize("NFKD", _APOSTROPHE.sub("'", composed(text))).casefold().replace("и\u0306", "й")
    return unicodedata.normalize("NFC", _DROPPED.sub("", decomposed)).translate(_RESPELLED)


def composed(text: str) -> str:
    """In NFC, without the endless runs of marks that would take quadratic time to put in order."""
    return text if text.isascii() else unicodedata.normalize("NFC", _ENDLESS_SIGNS.sub(r"\1", text))


def words(text: str) -> list[str]:
    """As they are spelled. In a script without spaces, each character with its marks counts as one."""
    return _word().findall(composed(text))


def located(text: str) -> Iterator[re.Match[str]]:
    """The same words with their places, in a text that is `composed`."""
    return _word().finditer(text)


@lru_cache(maxsize=2**16)
def terms(word: str) -> tuple[str, ...]:
    """The terms that find a word. The first is what it means in a query: "Andrew’s" gives "andrews" and "andrew"."""
    term = folded(word)
    if not any(map(str.isalnum, word)) and not _word().match(word):
        return (BREAK,)
    whole = term if _CONTRACTION.search(term) else term.replace("'", "")
    parts = [] if term.endswith("n't") else [part for part in term.rstrip("+#").split("'") if len(part) > 1]
    if article := _ARABIC_ARTICLE.fullmatch(term):
        parts += [article[1], "ال" + article[1]]
    return tuple(dict.fromkeys([whole, *parts]))


def terms_in(text: str) -> list[tuple[str, ...]]:
    return list(map(terms, words(text)))


def phrase(text: str) -> Phrase:
    return tuple(found[0] for found in terms_in(text))


def places(wanted: Phrase, text: Sequence[tuple[str, ...]]) -> list[int]:
    """Where a phrase begins in the `terms_in` a text."""
    first, last_start = wanted[0], len(text) - len(wanted)
    starts = [start for start, found in enumerate(text) if first in found and start <= last_start]
    for distance, term in enumerate(wanted[1:], 1):
        starts = [start for start in starts if term in text[start + distance]]
    return starts


def query(typed: str) -> list[Phrase]:
    """What stands in quotes is one phrase, and so is what no space or comma parts, such as "covid-19"."""
    pieces: list[str] = []
    for number, piece in enumerate(_QUOTED.split(typed)):
        pieces += [piece] if number % 2 else _COMMA.sub(" ", piece).split()
    return list(dict.fromkeys(filter(None, map(phrase, pieces))))


def listed(typed: str) -> list[str]:
    """The items of a list with commas. Quotes keep an item whole; the commas within them become spaces."""
    unquoted = _QUOTED.sub(lambda quoted: _COMMA.sub(" ", quoted[1]), typed)
    return [" ".join(item.split()) for item in _COMMA.split(unquoted) if item.strip()]


@cache
def _word() -> re.Pattern[str]:
    """Compiled at first use, since every stage imports this and most need none of it."""
    marks = "".join(each for each in map(chr, range(0x300, 0x3100)) if unicodedata.category(each).startswith("M"))
    mark = f"[{marks}{_UNSEEN}\uff9e\uff9f]"
    letter = rf"[^\W_{_BY_CHARACTER}]"
    sign = rf"[^\w{_EMOJI}]"
    return re.compile(
        rf"{letter}++(?:{mark}++{letter}*+|[{_APOSTROPHES}]{letter}++){{0,30}}+(?:\+\+|[+#](?!\w))?"
        rf"|(?=\w)[{_BY_CHARACTER}]{mark}*+"
        rf"|[{_EMOJI}]"
        rf"|(?:(?<=[{_HANGUL}])|(?<=[{_BY_CHARACTER}])\s*+){sign}++(?=[{_BY_CHARACTER}])"
    )
