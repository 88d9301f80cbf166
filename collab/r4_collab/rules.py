"""The rules that a site stores, and their file."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, StringConstraints, model_validator

from r4_collab.bodies import MAX_ROWS, Id, Name, Seconds, Strict
from r4_collab.filters import check_sign
from r4_collab.named import NamedFile
from r4_collab.places import RULES
from r4_common.errors import R4Error
from r4_common.settings import Settings

_SETTINGS = {
    "hide": (),
    "expire": ("field", "days"),
    "boost": ("factor",),
    "bury": (),
    "pin": ("position",),
    "limit": ("field", "most"),
    "repeat": ("days",),
}


class Rule(Strict):
    """It applies to the items that are in `items`, if any are given, and that pass all of `where`."""

    name: Name
    kind: Literal["hide", "expire", "boost", "bury", "pin", "limit", "repeat"]
    items: list[Id] = Field([], max_length=MAX_ROWS)
    where: list[Annotated[str, StringConstraints(max_length=2000)]] = Field([], max_length=20)
    factor: FiniteFloat | None = Field(None, ge=1e-3, le=1e3, description="boost: multiplies the score. Default: 2")
    position: int | None = Field(None, ge=1, le=1000, description="pin: the first item's place. Default: 1")
    field: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)] | None = Field(
        None, description="limit: counts each value of this field apart. expire: the field with an item's last day"
    )
    most: int | None = Field(None, ge=1, le=1000, description="limit: how many a page may hold")
    days: FiniteFloat | None = Field(
        None, ge=0, description="expire: an item's greatest age. repeat: how long a bought item stays away. Default: 0"
    )
    starts_at: Seconds | None = None
    ends_at: Seconds | None = None
    on_trial: bool = Field(False, description="It holds only in the arms of experiments that name it")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        given = [name for name in ("factor", "position", "field", "most", "days") if getattr(self, name) is not None]
        if stray := [name for name in given if name not in _SETTINGS[self.kind]]:
            raise ValueError(f"a {self.kind} rule takes no {stray[0]}")
        if self.kind in ("hide", "boost", "bury") and not (self.items or self.where):
            raise ValueError(f"a {self.kind} rule needs items or where")
        if self.kind == "pin" and not self.items:
            raise ValueError("a pin rule needs items")
        if self.kind == "expire" and not given:
            raise ValueError("an expire rule needs field or days")
        if self.kind == "limit" and not (self.most and (self.field or self.items or self.where)):
            raise ValueError("a limit rule needs most, and one of field, items and where")
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            raise ValueError("it ends before it starts")
        for condition in self.where:
            try:
                check_sign(condition)
            except R4Error as error:
                raise ValueError(str(error)) from error
        return self


def rule_file(settings: Settings) -> NamedFile[Rule]:
    return NamedFile(RULES.file(settings), Rule, "rule", 200)


def in_force(rules: Sequence[Rule], now: int, on_trial: Sequence[str] = ()) -> list[Rule]:
    return [
        rule
        for rule in rules
        if (rule.starts_at or 0) <= now < (rule.ends_at or now + 1) and (not rule.on_trial or rule.name in on_trial)
    ]
