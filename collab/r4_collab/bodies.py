"""What the routes accept."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from r4_collab.model import LATEST_TIME, MAX_ID_LENGTH, Event
from r4_common import clock
from r4_common.errors import R4Error

MAX_ROWS = 10_000
MAX_FACTS_BYTES = 16_384


def _digits(value: object) -> object:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return str(value) if type(value) is int else value


def _storable(text: str) -> str:
    """Stricter than `Id`, since a log may already hold such ids, and they can still be asked for."""
    if re.search(r"[\x7f-\x9f]", text):
        raise ValueError("it holds a control character")
    return text


def _in_range(moment: datetime) -> datetime:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not 0 <= moment.timestamp() <= LATEST_TIME:
        raise ValueError("it must lie between 1970 and 2200")
    return moment


def _small(facts: dict[str, Any]) -> dict[str, Any]:
    if len(json.dumps(facts, allow_nan=False, ensure_ascii=False).encode()) > MAX_FACTS_BYTES:
        raise ValueError(f"the fields of one item or user may take {MAX_FACTS_BYTES:,} bytes")
    return facts


Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_ID_LENGTH, pattern=r"^[^\x00-\x1f]*$"),
    BeforeValidator(_digits),
]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
"""Of a rule or an experiment."""
Moment = Annotated[datetime, AfterValidator(_in_range)]
Seconds = Annotated[int, BeforeValidator(lambda given: int(_MOMENT.validate_python(given).timestamp()))]
"""Given as Unix seconds, milliseconds or ISO 8601."""
Fields = Annotated[dict[str, Any], AfterValidator(_small)]
_MOMENT: TypeAdapter[datetime] = TypeAdapter(Moment)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


_Body = TypeVar("_Body", bound=BaseModel)


def validated(kind: type[_Body], given: Mapping[str, object]) -> _Body:
    """For what comes from a command or a form, with a message for a person."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        where, problem = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ").rstrip(".")
        raise R4Error(f"The {kind.__name__.lower()} is not valid: {f'{where}: ' if where else ''}{problem}.") from error


class Act(Strict):
    item: Id
    action: Id = "view"
    timestamp: Moment | None = Field(None, description="Unix seconds, milliseconds or ISO 8601. Default: now")
    score: FiniteFloat | None = None

    def by(self, user: str) -> Event:
        seconds = int(self.timestamp.timestamp()) if self.timestamp else clock.now()
        return Event(user, self.action.lower(), self.item, seconds, self.score)


class PostedEvent(Act):
    user: Annotated[Id, AfterValidator(_storable)]
    item: Annotated[Id, AfterValidator(_storable)]
    action: Annotated[Id, AfterValidator(_storable)] = Field("view", description="`impression` teaches no model")
    id: Id | None = Field(None, description="An event with an id that the log holds is not stored again")
    request_id: Annotated[Id, Field(max_length=64)] | None = Field(None, description="Of the list that the item was in")
    position: int | None = Field(None, ge=1, le=1_000_000, description="The item's place in that list, from 1")


class PostedItem(Strict):
    item: Id
    metadata: Fields = Field(description="null removes a field")


class PostedUser(Strict):
    user: Id
    attributes: Fields = Field(description="null removes a field")


class Listing(Strict):
    model: str | None = Field(None, description="Default: blend, unless the build found a simpler model better")
    n: int = Field(10, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10_000)
    exclude: list[Id] = Field([], max_length=MAX_ROWS)
    where: list[str] = Field([], max_length=20, description="Such as `category=tea|coffee` or `price<20`")


class ForItem(Listing):
    item: Id
    user: Id | None = Field(None, description="Who will see the list. It serves only to measure")


class ForUser(Listing):
    user: Id | None = None
    basket: list[Id] = Field([], max_length=MAX_ROWS, description="Items that count as just chosen")
    unseen: bool = Field(False, description="Drop every item that the user has touched in any way")


class ForHistory(ForUser):
    history: list[Act] = Field([], max_length=MAX_ROWS)
    attributes: Fields | None = None


class ToRerank(Strict):
    items: list[Id] = Field(max_length=1000)
    user: Id | None = None
    model: str | None = None
    history: list[Act] = Field([], max_length=MAX_ROWS)
    attributes: Fields | None = None
