"""The passage of an article that shows why a search found it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, islice

from r4_common import words
from r4_common.text import visible_text
from r4_common.web_records import Card
from r4_common.words import Phrase
from r4_knowledge.rules import articles, origins, versions
from r4_knowledge.scope import Scope

Excerpt = list[tuple[str, bool]]

_CHARACTERS_BEFORE, _CHARACTERS = 60, 240
_WORDS_IN_VIEW = 25
_PLACES_TRIED = 20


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
    """Around the first place where most of the phrases stand close together. Empty if none is there."""
    text = unicodedata.normalize("NFC", text)
    terms = words.terms_in(text)
    starts_of = {phrase: list(words.places(phrase, terms)) for phrase in phrases}
    tried = sorted(start for starts in starts_of.values() for start in starts[:_PLACES_TRIED])
    if not tried:
        return []
    sets = [set(starts) for starts in starts_of.values()]
    first = max(tried, key=lambda at: sum(not starts.isdisjoint(range(at, at + _WORDS_IN_VIEW)) for starts in sets))
    located = list(islice(words.located(text), first + _CHARACTERS))
    begin = next(word.start() for word in located if word.start() >= located[first].start() - _CHARACTERS_BEFORE)
    last = max(number for number, word in enumerate(located) if number == first or word.end() <= begin + _CHARACTERS)
    begin = 0 if begin == located[0].start() <= _CHARACTERS_BEFORE else begin
    end = len(text) if len(text) <= begin + _CHARACTERS else min(located[last].end(), begin + 2 * _CHARACTERS)
    marked = [False] * len(text[:end])
    for phrase, starts in starts_of.items():
        for start in (start for start in starts if start <= last):
            low, high = located[start].start(), min(located[min(start + len(phrase) - 1, last)].end(), end)
            marked[low:high] = [True] * (high - low)
    pieces = groupby(range(begin, end), marked.__getitem__)
    found = [("".join(map(text.__getitem__, places)), matches) for matches, places in pieces]
    return [*([("…", False)] if begin else []), *found, *([("…", False)] if end < len(text) else [])]
