"""Finds the items that pass conditions such as `category=tea|coffee`, `price<20` and `released>=2024-03-01`."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import NamedTuple

from r4_collab.metadata import Facts, Metadata, as_number, with_decimal_point
from r4_common.clock import DAY
from r4_common.errors import R4Error

_MOST_FIELDS = 64
_FILTER = re.compile(r"([^<>=!]+)(<=|>=|!=|=|<|>)(.*)", re.DOTALL)
_CODE = re.compile(r"[+-]?0\d|.*(_|e[+-]?\d{4})")
"""Python reads `007` and `1_000` as numbers, but they name things."""
_MAY_BE_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|(\w+, )?(\d\d?[ -][a-z]+[ -]|[a-z]+ \d\d?,? )\d{4}")
# A limit is a span from its first to its last value, so that a date holds its whole day.
_COMPARISONS: dict[str, Callable[[float, float, float], bool]] = {
    "<": lambda value, first, last: value < first,
    "<=": lambda value, first, last: value <= last,
    ">": lambda value, first, last: value > last,
    ">=": lambda value, first, last: value >= first,
}


class Condition(NamedTuple):
    field: str
    sign: str
    wanted: str
    texts: tuple[str, ...]
    numbers: tuple[float, ...]
    days: tuple[tuple[float, float], ...]
    """The first and last second of each date."""


@lru_cache(4096)
def parse(condition: str) -> Condition:
    if not (match := _FILTER.fullmatch(condition)):
        raise R4Error(f"The filter {condition!r} cannot be read. Write it like category=tea or price<20.")
    field, sign, wanted = (part.strip().casefold() for part in match.groups())
    texts = [wanted] if sign in _COMPARISONS else [_folded(text) for text in wanted.split("|")]
    numbers = tuple(number for number in map(as_number, texts) if number is not None)
    dates = _seconds([text for text in texts if _MAY_BE_DATE.match(text)])
    days = tuple((first, last_second(text, first)) for text, first in dates.items())
    if sign in _COMPARISONS and not (numbers or days):
        raise R4Error(f"The filter {field + sign + wanted!r} needs a number, or a date such as 2024-03-01.")
    return Condition(field, sign, wanted, tuple(texts), numbers, days)


def check_sign(typed: str) -> None:
    condition = parse(typed)
    if condition.sign + condition.wanted[:1] in ("==", "=>", "=<"):
        raise R4Error(f"The filter {typed!r} has no sign that R4 knows. Use =, !=, <, <=, > or >=.")


def last_second(text: str, first: float) -> float:
    return first if ":" in text or as_number(text) else first + DAY - 1


class Field:
    """The items by their values of one field."""

    def __init__(self, name: str, described: Iterable[tuple[str, Facts]]) -> None:
        self._name = name
        self.items: dict[str, set[str]] = {}
        self._add(described)

    @cached_property
    def numbers(self) -> dict[str, float]:
        return _numbers(self.items)

    @cached_property
    def dates(self) -> dict[str, float]:
        return _seconds(list(self.items))

    def change(self, before: Metadata, after: Metadata) -> None:
        for item, facts in before.items():
            for text in values_of(facts, self._name):
                self.items[text].remove(item)
                if not self.items[text]:
                    for values in (self.items, vars(self).get("numbers", {}), vars(self).get("dates", {})):
                        values.pop(text, None)
        new = self._add(after.items())
        if "numbers" in vars(self):
            self.numbers.update(_numbers(new))
        if "dates" in vars(self):
            self.dates.update(_seconds(new))

    def having(self, condition: Condition) -> set[str]:
        """For `!=`, the items that fail it."""
        if holds := _COMPARISONS.get(condition.sign):
            values = self.numbers if condition.numbers else self.dates
            first, last = condition.numbers * 2 or condition.days[0]
            texts = [text for text, value in values.items() if holds(value, first, last)]
        else:
            texts = list(condition.texts)
            if exact := set(map(_exact, texts)) - {None}:
                near = (text for text, value in self.numbers.items() if value in condition.numbers)
                texts += [text for text in near if _exact(text) in exact]
            for first, last in condition.days:
                texts += [text for text, seconds in self.dates.items() if first <= seconds <= last]
        return {item for text in texts for item in self.items.get(text, ())}

    def _add(self, described: Iterable[tuple[str, Facts]]) -> list[str]:
        new = []
        for item, facts in described:
            for text in values_of(facts, self._name):
                if text not in self.items:
                    self.items[text] = set()
                    new.append(text)
                self.items[text].add(item)
        return new


class Filters:
    """A field is indexed when first asked for, and then kept up with each change."""

    def __init__(self, metadata: Metadata) -> None:
        self.metadata = metadata
        self._fields: dict[str, Field] = {}

    def field(self, name: str) -> Field:
        if name not in self._fields:
            if len(self._fields) >= _MOST_FIELDS:
                del self._fields[next(iter(self._fields))]
            self._fields[name] = Field(name, self.metadata.items())
        return self._fields[name]

    def change(self, before: Metadata, after: Metadata) -> None:
        """Both hold only the items that changed, and neither those that were not described at the time."""
        for field in self._fields.values():
            field.change(before, after)

    def check(self, typed: str) -> None:
        """Refuses a condition that no item could ever pass as things are, which is most likely a mistake."""
        condition = parse(typed)
        name, sign, wanted = condition[:3]
        if not (field := self.field(name)).items:
            raise R4Error(f"No item has the field {name!r}. Check its name, or add it with `r4 collab import-items`.")
        if _folded(wanted) not in field.items:
            check_sign(typed)
        if sign in _COMPARISONS and not (field.numbers if condition.numbers else field.dates):
            kind = "plain numbers" if condition.numbers else "dates such as 2024-03-01"
            raise R4Error(
                f"The field {name!r} holds text such as {min(field.items)[:50]!r}, which cannot be compared"
                f" with {wanted!r}. Change the filter, or import the field as {kind}."
            )

    def passing(self, typed: str) -> set[str]:
        condition = parse(typed)
        found = self.field(condition.field).having(condition)
        return set(self.metadata) - found if condition.sign == "!=" else found


def values_of(facts: Facts, field: str) -> set[str]:
    return {
        _folded(text)
        for name, value in facts.items()
        for part in _parts(name.casefold(), value, field)
        for text in (part if isinstance(part, str) else json.dumps(part)).split("|")
    }


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _parts(name: str, value: object, field: str) -> Sequence[object]:
    if name == field:
        return value if isinstance(value, list) else [value]
    if field.startswith(f"{name}."):
        from r4_collab.parsing.nested import values_at

        return values_at(value, field.removeprefix(f"{name}."))
    return ()


def _exact(text: str) -> Decimal | None:
    """A float would make two ids of twenty digits equal."""
    return None if as_number(text) is None or _CODE.match(text) else Decimal(with_decimal_point(text))


def _numbers(texts: Iterable[str]) -> dict[str, float]:
    return {text: number for text in texts if (number := as_number(text)) is not None}


def _seconds(texts: list[str]) -> dict[str, float]:
    if not texts:
        return {}
    from r4_collab.parsing.times import seconds_of

    found = zip(texts, seconds_of([text.upper() for text in texts]), strict=True)
    return {text: seconds // 1 for text, seconds in found if seconds is not None}
