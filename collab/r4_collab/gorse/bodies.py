"""What Gorse's clients send."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, FiniteFloat, StrictBool, model_validator

from r4_collab.bodies import Id

NO_TIME = datetime(1, 1, 1, tzinfo=UTC)
"""Go's zero time."""
_MOST_BYTES = 131_072
"""Room for an embedding."""
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SPAN = rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_SECONDS)})"


def read_time(given: object) -> datetime | None:
    """None for an empty one. A time without a zone is in UTC."""
    if not (text := str(given).strip()):
        return None
    with suppress(ValueError, OverflowError):
        # Python would read ten digits as a date and an hour.
        if not text.isdecimal():
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    from r4_collab.parsing.times import seconds_of

    with suppress(ValueError, OverflowError):
        if (seconds := seconds_of([text])[0]) is not None:
            return datetime.fromtimestamp(seconds, UTC) if seconds else NO_TIME
    raise ValueError(f"{text[:50]!r} is no time. Write it like 2024-03-01T12:00:00Z")


def write_time(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def _duration(text: str) -> float:
    if text not in ("", "0") and not re.fullmatch(rf"[+-]?({_SPAN})+", text):
        raise ValueError("write a duration like 10m or 1h30m")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, text))
    if seconds > 100 * 365 * 86_400:
        raise ValueError("a delay may be 100 years at most")
    return -seconds if text.startswith("-") else seconds


def _are_labels(labels: object) -> bool:
    if isinstance(labels, dict):
        return all(map(_are_labels, labels.values()))
    if isinstance(labels, list):
        return any(set(map(type, labels)) <= kinds for kinds in ({str}, {int, float}))
    return not isinstance(labels, bool)


def _labels(labels: object) -> object:
    if not _are_labels(labels):
        raise ValueError("labels are text, numbers, lists of one of the two, or objects of these")
    return labels


def _storable(value: object) -> object:
    if len(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) > _MOST_BYTES:
        raise ValueError(f"a field may take {_MOST_BYTES:,} bytes")
    return value


Time = Annotated[datetime | None, BeforeValidator(read_time)]
Duration = Annotated[float, BeforeValidator(lambda given: _duration(str(given)))]
AnyLabels = Annotated[Any, AfterValidator(_labels), AfterValidator(_storable)]
Text = Annotated[str, AfterValidator(_storable)]


class GoBody(BaseModel):
    """Read as Go reads JSON: names in any case, and unknown fields and nulls passed over."""

    @model_validator(mode="before")
    @classmethod
    def _with_usual_names(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        usual = {name.lower(): name for name in cls.model_fields}
        return {usual.get(name.lower(), name): value for name, value in given.items() if value is not None}


class UserPatch(GoBody):
    Labels: AnyLabels = None
    Comment: Text = ""


class User(UserPatch):
    UserId: Id


class ItemPatch(UserPatch):
    IsHidden: StrictBool = False
    Categories: Annotated[list[str] | None, AfterValidator(_storable)] = None
    Timestamp: Time = None


class Item(ItemPatch):
    ItemId: Id


class SessionFeedback(GoBody):
    FeedbackType: Id
    ItemId: Id
    Value: FiniteFloat = 0
    Timestamp: Time = None
    Comment: Text = ""


class Feedback(SessionFeedback):
    UserId: Id
