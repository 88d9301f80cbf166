"""How much of a typed interest's wording an article has."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from r4_common.records import Article
from r4_common.words import BREAK, folded, phrase, terms, terms_in, words
from r4_rank.keywords import LONGEST_FILLER, is_character

_CHARACTERS_READ = 1000
_ANSWERS_KEPT = 2**14
_NAME_WEIGHT, _FILLER_WEIGHT = 2, 0.3
_LONGEST_ENDING = 2
_MAYBE = 0.5
_CLAUSE_END = re.compile(r"[.,:;!?|–—]\s")


class _Wanted(NamedTuple):
    term: str
    weight: float
    is_short_name: bool = False


def share_found(interest: str, article: Article) -> float:
    """From 0 to 1, in the title, summary and tags."""
    return _share_found(interest, article.title, article.summary, tuple(article.keywords))


def name_found(interest: str, article: Article) -> str:
    """The first run of capitalised words in the interest that the article surely has."""
    return next((name for name in _names(interest) if share_found(name, article) == 1), "")


def qualifies_a_name(interest: str) -> bool:
    """Whether it has a name and other words, as "Intel processors" has."""
    return bool(_names(interest)) and any(word.islower() for word in words(interest))


def _names(interest: str) -> list[str]:
    return [" ".join(run) for is_name, run in groupby(words(interest), lambda word: word[0].isupper()) if is_name]


def needs_a_gloss(name: str) -> bool:
    """Whether it is too short to be typed alone, as "Go" and "R" are. An acronym is not."""
    return name.istitle() and len(name) <= LONGEST_FILLER


@lru_cache(maxsize=_ANSWERS_KEPT)
def _share_found(interest: str, title: str, summary: str, tags: tuple[str, ...]) -> float:
    wanted, text = _wanted(interest), f"{title[:_CHARACTERS_READ]}. {summary[:_CHARACTERS_READ]}"
    everything, found = folded(" ".join([text, *tags])), 0.0
    for term, weight, is_short_name in wanted:
        # Splitting a text into words is slow, and most texts lack even the letters.
        if term[: max(len(term) - _LONGEST_ENDING, LONGEST_FILLER)] not in everything:
            continue
        if is_character(term[0]):
            found += weight * (term in everything)
        elif is_short_name:
            found += weight * (1 if term in map(folded, tags) else _as_a_name(term, text))
        else:
            found += weight * any(_are_forms(term, each) for word in words(everything) for each in terms(word))
    share = found and found / sum(each.weight for each in wanted)
    return _MAYBE if share == 1 and _is_scattered_name(interest, everything) else share


def _is_scattered_name(interest: str, text: str) -> bool:
    """Whether it is a name whose words never stand together: "what we watch on Apple TV" has no Apple Watch."""
    spelled = words(interest)
    if len(spelled) < 2 or not all(word[0].isupper() for word in spelled):
        return False
    name, found = phrase(interest), terms_in(text)
    return not any(
        all(any(_are_forms(term, each) for each in word) for term, word in zip(name, found[start:], strict=False))
        for start in range(len(found) - len(name) + 1)
    )


@lru_cache(maxsize=_ANSWERS_KEPT)
def _wanted(interest: str) -> Sequence[_Wanted]:
    """A script without spaces gives pairs of characters, unless there is only one."""
    spelled = [(word, terms(word)[0]) for word in words(interest)]
    wanted = [_Wanted(one + other, 1) for (_, one), (_, other) in pairwise(spelled) if _are_characters(one, other)]
    for word, term in spelled:
        is_name, is_short = word[0].isupper(), len(term) <= LONGEST_FILLER and term.isalpha()
        if is_character(term):
            wanted += [_Wanted(term, 1)] * (not any(term in each.term for each in wanted))
        elif term != BREAK:
            weight = _NAME_WEIGHT if is_name else _FILLER_WEIGHT if is_short else 1
            wanted.append(_Wanted(term, weight, is_short and word in _names(interest)))
    return wanted


def _are_characters(one: str, other: str) -> bool:
    return is_character(one) and is_character(other)


def _are_forms(term: str, other: str) -> bool:
    """Whether one is the other, perhaps with a short ending."""
    shorter, longer = sorted((term, other), key=len)
    is_ended = len(shorter) >= LONGEST_FILLER and len(longer) - len(shorter) <= _LONGEST_ENDING
    return term == other or (is_ended and longer.startswith(shorter))


def _as_a_name(term: str, text: str) -> float:
    """How surely a text has a name such as "Go", and not the verb, "Go Ahead Eagles" or "Pokémon Go"."""
    sureness = 0.0
    for clause in map(words, _CLAUSE_END.split(text)):
        for place, word in enumerate(clause):
            if not word[0].isupper() or term not in terms(word):
                continue
            is_possessive = terms(word)[0] != term
            if is_possessive or (len(word) > 1 and word.isupper()):
                return 1
            before, after = clause[place - 1][0] if place else "", "".join(clause[place + 1 : place + 2])[:1]
            # Any word has a capital at the start of a sentence, so there it says little.
            if not after.isupper() and not (before.isupper() and place > 1):
                sureness = max(sureness, 1 if before.islower() or after.isdigit() else _MAYBE)
    return sureness
