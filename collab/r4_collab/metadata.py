"""How the facts of an item are read: its numbers, its date, and whether it is hidden."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeAlias

Facts: TypeAlias = dict[str, Any]
Metadata: TypeAlias = Mapping[str, Facts]

HIDDEN = "IsHidden"
"""Gorse's name, so that its items mean the same here."""
DATE_FIELDS = ("published_at", "published", "created_at", "timestamp")

_GROUPED = re.compile(
    r"(?P<whole>-?[1-9]\d{0,2}(?P<mark>[\s,.])\d{3}((?P=mark)\d{3})*)"
    r"((?!(?P=mark))[.,](?P<fraction>\d+)|(?<=\s\d{3}))"
)
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d\d?)$")


def as_number(value: object) -> float | None:
    try:
        number = float(with_decimal_point(str(value)))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def with_decimal_point(text: str) -> str:
    """`3,50`, `1 299`, `1,299.50` and `1.299,50` can each be read in only one way. `1,299` cannot."""
    if match := _GROUPED.fullmatch(text):
        return re.sub(r"[\s,.]", "", match["whole"]) + "." + (match["fraction"] or "0")
    return _DECIMAL_COMMA.sub(r"\1.\2", text)


def is_hidden(facts: Facts) -> bool:
    return str(facts.get(HIDDEN)).lower() in ("true", "1")


def published_at(facts: Facts) -> int | None:
    """From Unix seconds or milliseconds, or ISO 8601."""
    dated = sorted((DATE_FIELDS.index(field.lower()), field) for field in facts if field.lower() in DATE_FIELDS)
    for value in (facts[field] for _, field in dated):
        if (number := as_number(value)) is not None and 1e8 <= number < 1e14:
            return int(number if number < 1e11 else number / 1000)
        with suppress(ValueError):
            moment = datetime.fromisoformat(str(value))
            if moment.year > 1970:
                return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    return None
