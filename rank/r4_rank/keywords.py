"""The words that may say what a text is about, in any script, and how prominent each is."""

import re
from collections.abc import Mapping
from functools import lru_cache

from r4_common.records import Article
from r4_common.words import BREAK, folded, terms, words

Keywords = Mapping[str, float]
"""Weights by stem. An ordinary word has 1."""

LONGEST_FILLER = 3
_TITLE_CHARACTERS = 200
_SUMMARY_CHARACTERS = 300
_TEXTS_KEPT = 2**14
_STEM_LETTERS = 5
_TITLE_WEIGHT = 1.5
_NAME_WEIGHT = 1.5
_PAIR_WEIGHT = 0.7
_FILLER_WEIGHT = 0.3
_LEAST_HEADLINE_WORDS = 5
# Scripts without spaces begin with Thai. Before it, one character is only a short word.
_FIRST_WITHOUT_SPACES = "\u0e00"
_LATIN = str.maketrans("абвгдезиійклмнопрстуфхцыэcz", "abvgdesiiiklmnoprstufhkyeks", "ъь")
"""Enough for many names to meet their spelling in another language, also in Cyrillic."""
_HIRAGANA = re.compile("[\u3040-\u309f]")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_BEFORE_SITE_NAME = re.compile(r"\s[-–—|]\s|[|｜]|(?<=[\u3040-\u9fff])[-_]")


def keywords_of(article: Article) -> Keywords:
    return _keywords_of(article.title[:_TITLE_CHARACTERS], article.summary[:_SUMMARY_CHARACTERS])


@lru_cache(maxsize=_TEXTS_KEPT)
def _keywords_of(title: str, summary: str) -> Keywords:
    return keywords(summary) | {term: _TITLE_WEIGHT * weight for term, weight in keywords(headline(title)).items()}


def keywords(text: str) -> dict[str, float]:
    """A script without spaces gives pairs of characters."""
    found = {number: _NAME_WEIGHT if len(number) > 1 else _FILLER_WEIGHT for number in numbers(text)}
    previous = ""
    for term, weight in map(_weighed, words(text)):
        if weight:
            found[term], previous = max(weight, found.get(term, 0)), ""
            continue
        if previous and term:
            # In Japanese, hiragana mostly spell the grammar.
            found[previous + term] = _FILLER_WEIGHT if _HIRAGANA.search(previous + term) else _PAIR_WEIGHT
        previous = term
    return found


def numbers(text: str) -> set[str]:
    """By their digits without the last zeros, so that 480,000 is also 480.000 and 48万."""
    return {folded(number).replace(",", "").replace(".", "").rstrip("0") or "0" for number in _NUMBER.findall(text)}


def headline(title: str) -> str:
    """Without the site's name at its end."""
    title = title[:_TITLE_CHARACTERS]
    for mark in _BEFORE_SITE_NAME.finditer(title):
        if 2 * mark.start() > len(title) and len(words(title[: mark.start()])) >= _LEAST_HEADLINE_WORDS:
            return title[: mark.start()]
    return title


def is_character(term: str) -> bool:
    """Whether a term of `r4_common.words` is one character of a script without spaces."""
    return term >= _FIRST_WITHOUT_SPACES and sum(map(str.isalpha, term)) <= 1


def telling(found: Keywords) -> set[str]:
    """Without the short words that any text has."""
    return {term for term, weight in found.items() if weight >= _PAIR_WEIGHT}


@lru_cache(maxsize=2**16)
def _weighed(word: str) -> tuple[str, float]:
    """Cutting a word short joins most of its forms, also across languages. What is no word by itself weighs zero."""
    whole, *parts = terms(word)
    term = max(parts, key=len) if parts and whole[-1] not in "+#" else whole
    if term == BREAK or term.isdigit():
        return "", 0
    if is_character(term):
        return term, 0
    weight = _NAME_WEIGHT if word[0].isupper() else 1
    if len(term) > LONGEST_FILLER:
        return term.translate(_LATIN)[:_STEM_LETTERS], weight
    is_acronym = len(term) > 1 and word[: len(term)].isupper()
    # Only the capital tells "Go" from "go", and "US" from "us".
    return term.upper() if word[0].isupper() else term, weight * (1 if is_acronym else _FILLER_WEIGHT)
