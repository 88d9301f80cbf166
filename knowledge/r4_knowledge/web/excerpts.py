"""The passage of an article that shows why a search found it."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from r4_common import words
from r4_common.text import visible_text
from r4_common.web_records import Card
from r4_common.words import Phrase
from r4_knowledge.rules import articles, origins, versions
from r4_knowledge.scope import Scope

Excerpt = list[tuple[str, bool]]

# In characters.
_BEFORE, _IN_VIEW, _LENGTH = 60, 160, 240
_PLACES_TRIED = 50
_WORDS_AT_ONCE = 120


class _Match(NamedTuple):
    start: int
    end: int
    phrase: Phrase


def added(scope: Scope, cards: Sequence[Card], typed: str) -> list[Card]:
    """From the text that the article shows, else from what the reader's feed says of it."""
    phrases, rows = words.query(typed), list(origins.of(scope, [card.article.id for card in cards]).values())
    shown = articles.texts(scope, rows)
    told = {row["entry"]: told["feed_content"] for row, told in versions.told(scope, rows, ["feed_content"])}

    def excerpt(card: Card) -> Excerpt:
        article = card.article
        return (
            of(visible_text(shown.get(article.id, "")), phrases)
            or (article.extracted and of(visible_text(articles.unpacked(told.get(article.id, b""))), phrases))
            or of(article.summary, phrases)
        )

    return [replace(card, excerpt=excerpt(card)) for card in cards]


def of(text: str, phrases: Sequence[Phrase]) -> Excerpt:
    """Around an early place where most of the phrases stand close together. Empty if none is there."""
    text = words.composed(text)
    located, matches = _first_matches(text, phrases)
    if not matches:
        return []

    def phrases_in_view(number: int) -> int:
        start = matches[number].start
        return len({each.phrase for each in takewhile(lambda each: each.start < start + _IN_VIEW, matches[number:])})

    first = matches[max(range(min(len(matches), _PLACES_TRIED)), key=phrases_in_view)].start
    begin = 0 if first <= _BEFORE else located[bisect_left(located, first - _BEFORE, key=re.Match.start)].start()
    end = min(begin + _LENGTH, len(text))
    if end < len(text) and (whole := located[max(bisect_left(located, end, key=re.Match.end) - 1, 0)].end()) > first:
        end = min(end, whole)
    pieces, done = [("…" if begin else "", False)], begin
    for match in matches:
        if match.start < end and match.end > done:
            start, stop = max(match.start, done), min(match.end, end)
            pieces += [(text[done:start], False), (text[start:stop], True)]
            done = stop
    pieces.append((text[done:end] + ("…" if end < len(text) else ""), False))
    return [piece for piece in pieces if piece[0]]


def _first_matches(text: str, phrases: Sequence[Phrase]) -> tuple[list[re.Match[str]], list[_Match]]:
    """With the words that were read, which end a little after each phrase has turned up."""
    unread, located, terms = words.located(text), [], []
    missing = set(phrases)
    while batch := list(islice(unread, _WORDS_AT_ONCE)):
        located += batch
        terms += [words.terms(word[0]) for word in batch]
        if not missing:
            break
        missing = {phrase for phrase in missing if not words.places(phrase, terms[-len(batch) - len(phrase) :])}
    matches = (
        _Match(located[place].start(), located[place + len(phrase) - 1].end(), phrase)
        for phrase in phrases
        for place in words.places(phrase, terms)
    )
    return located, sorted(matches)
