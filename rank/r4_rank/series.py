"""Tells two articles that fill in one form, such as two days' puzzles or two towns' weather, from two of one story."""

from difflib import SequenceMatcher
from functools import lru_cache

from r4_common.words import folded, words
from r4_rank.keywords import headline, keywords, numbers, telling

_PAIRS_KEPT = 2**13
_LEAST_SHARED_FORM = 0.5
_LONGEST_NUMBERING = 2


@lru_cache(maxsize=_PAIRS_KEPT)
def tell_apart(title: str, summary: str, other_title: str, other_summary: str) -> bool:
    """Whether each title has a number of its own, one is a sequel, or they differ by a name in the same place."""
    title, other_title = headline(title), headline(other_title)
    if numbers(title) - numbers(other_title) and numbers(other_title) - numbers(title):
        return True
    ours, theirs = words(title), words(other_title)
    if _is_sequel(ours, theirs) or _is_sequel(theirs, ours):
        return True
    matcher = SequenceMatcher(None, list(map(folded, ours)), list(map(folded, theirs)))
    return matcher.ratio() >= _LEAST_SHARED_FORM and any(
        _names(ours[start:end], summary) - _all_terms(other_title, other_summary)
        and _names(theirs[other_start:other_end], other_summary) - _all_terms(title, summary)
        for change, start, end, other_start, other_end in matcher.get_opcodes()
        if change == "replace"
    )


def _is_sequel(title: list[str], first: list[str]) -> bool:
    """Whether it only adds something like "Part 2" to the first, which has no number."""
    added = title[len(first) :]
    return title[: len(first)] == first and 0 < len(added) <= _LONGEST_NUMBERING and added[-1].isdigit()


def _names(span: list[str], summary: str) -> set[str]:
    """Any word may be a name, unless it begins with a small letter here or in the summary."""
    ordinary = keywords(" ".join(word for word in words(summary) if word[0].islower()))
    found = keywords(" ".join(word for word in span if not word[0].islower() and not word.isdigit()))
    return telling(found) - ordinary.keys()


def _all_terms(title: str, summary: str) -> set[str]:
    return set(keywords(f"{title}. {summary}"))
