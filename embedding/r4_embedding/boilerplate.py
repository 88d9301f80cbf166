"""Learns what a feed repeats from item to item, in any language, and takes it out of their texts.

"The post X appeared first on Y" and "Points: 12" repeat once the item's title, addresses and numbers are masked.
"""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Set
from itertools import groupby
from typing import NamedTuple

from r4_common import words

_PHRASE_WORDS = 3
_LEAST_ITEMS, _LEAST_SHARE = 3, 0.4
# Within a text, a few repeated words are the feed's subject or its author's habit.
_SHORTEST_INNER_RUN = 6
# Of a page, or of a user.
_ADDRESS = re.compile(r"https?://[!-~]+|(?<!\S)[/@][!-~]+")
_NUMBER = re.compile(r"\d+")
_SENTENCE_ENDS = re.compile(r"[.!?。！？]*")
_EDGE, _TITLE, _MASKED_ADDRESS = "<edge>", "<title>", "<address>"


class _Word(NamedTuple):
    key: str
    start: int
    end: int


def phrases(title: str, text: str) -> set[int]:
    """Checksums of each few words in a row."""
    return set(_checksums(_words(title, words.composed(text))))


def repeated(phrases_of_items: Collection[Iterable[int]]) -> set[int]:
    counts = Counter(phrase for item in phrases_of_items for phrase in item)
    least = max(_LEAST_ITEMS, _LEAST_SHARE * len(phrases_of_items))
    return {phrase for phrase, count in counts.items() if count >= least}


def without_boilerplate(title: str, text: str, boilerplate: Set[int]) -> str:
    """An untitled item that is all boilerplate keeps it, or nothing would be left to encode."""
    composed = words.composed(text)
    found = _words(title, composed)
    is_repeated = [False] * len(found)
    for first, checksum in enumerate(_checksums(found)):
        if checksum in boilerplate:
            is_repeated[first : first + _PHRASE_WORDS] = [True] * _PHRASE_WORDS

    kept, position = [], 0
    for repeats, places in groupby(range(len(found)), is_repeated.__getitem__):
        run = list(places)
        opens, closes = run[0] == 0, run[-1] == len(found) - 1
        if repeats and (opens or closes or len(run) >= _SHORTEST_INNER_RUN):
            if not opens:
                kept.append(composed[position : _end_of(found[run[0] - 1], composed)])
            position = len(composed) if closes else found[run[-1] + 1].start
    if not position:
        return text
    rest = " ".join([*kept, composed[position:]]).strip()
    return rest if rest or title else text


def _words(title: str, text: str) -> list[_Word]:
    found, position = [_Word(_EDGE, 0, 0)], 0
    for address in _ADDRESS.finditer(text):
        found += [*_plain_words(text, position, address.start()), _Word(_MASKED_ADDRESS, *address.span())]
        position = address.end()
    # With two ends, a last word such as "Permalink" is a phrase by itself.
    found += _plain_words(text, position, len(text)) + [_Word(_EDGE, len(text), len(text))] * 2

    title = words.composed(title)
    wanted = [word.key for word in _plain_words(title, 0, len(title))]
    keys = [word.key for word in found]
    for first in reversed(range(len(keys)) if wanted else ()):
        if keys[first] == wanted[0] and keys[first : (end := first + len(wanted))] == wanted:
            found[first:end], keys[first:end] = [_Word(_TITLE, found[first].start, found[end - 1].end)], [_TITLE]
    return found


def _plain_words(text: str, start: int, end: int) -> list[_Word]:
    return [
        _Word(_NUMBER.sub("0", word[0].casefold()), start + word.start(), start + word.end())
        for word in words.located(text[start:end])
        if words.terms(word[0]) != (words.BREAK,)
    ]


def _checksums(found: list[_Word]) -> list[int]:
    keys = [word.key for word in found]
    rows = (keys[first : first + _PHRASE_WORDS] for first in range(len(keys) - _PHRASE_WORDS + 1))
    return [zlib.crc32(" ".join(row).encode(errors="replace")) for row in rows]


def _end_of(word: _Word, text: str) -> int:
    stop = _SENTENCE_ENDS.match(text, word.end)
    return stop.end() if stop else word.end
