"""A description as terms to compare, and as a text to encode."""

from collections.abc import Iterator
from itertools import pairwise

from r4_collab.metadata import DATE_FIELDS, HIDDEN, Facts
from r4_common import words

TITLES = ("title", "headline", "name", "comment")
_LONGEST_VALUE = 40
_MOST_CHARACTERS = 2000
_MOST_VALUES = 200
_DEEPEST = 4


def field_values(facts: Facts) -> list[str]:
    """The short values, each with its field: `category=tea`."""
    found = (
        f"{field}={words.folded(part).strip()}"
        for field, value in _values(facts)
        for part in value.split("|")
        if len(part) <= _LONGEST_VALUE and field not in TITLES
    )
    return list(dict.fromkeys(found))[:_MOST_VALUES]


def terms_of(facts: Facts) -> set[str]:
    """The field values and the words. Scripts without spaces give pairs of characters too."""
    spelled = words.words(" ".join(value for _, value in _values(facts) if not value.isdecimal())[:_MOST_CHARACTERS])
    found = [words.terms(word)[0] for word in spelled]
    pairs = (a + b for a, b in pairwise(found) if len(a) == len(b) == 1 and not (a + b).isascii())
    return {*field_values(facts), *found, *pairs}


def text_of(facts: Facts) -> str:
    """The title, then the fields that hold prose."""
    values = list(_values(facts))
    titles = [value for field, value in values if field in TITLES]
    prose = [value for field, value in values if field not in TITLES and len(value) > _LONGEST_VALUE]
    return ". ".join(titles + prose)[:_MOST_CHARACTERS]


def _values(value: object, field: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Without addresses, dates and fractions, which say nothing when compared for equality."""
    if isinstance(value, dict) and depth < _DEEPEST:
        for name, part in value.items():
            if name != HIDDEN and name.lower() not in DATE_FIELDS:
                yield from _values(part, f"{field}.{name.lower()}".lstrip("."), depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        for part in value[:_MOST_VALUES]:
            yield from _values(part, field, depth + 1)
    elif isinstance(value, str | int) and not str(value).startswith(("http://", "https://")) and value != "":
        yield field, str(value)
