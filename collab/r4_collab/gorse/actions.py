"""Which of R4's actions a piece of feedback is."""

import operator
import re
from typing import NamedTuple

from r4_common.errors import R4Error

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_KIND = re.compile(r"([^<>=]+)(?:([<>]=?)(-?\d+(?:\.\d+)?))?")


class Kind(NamedTuple):
    """A feedback type, perhaps with a bound on its value, as in `read>=3`."""

    type: str
    sign: str | None = None
    bound: float = 0

    @classmethod
    def parse(cls, text: str) -> "Kind":
        if not (match := _KIND.fullmatch(text.strip())):
            raise R4Error(f"The feedback type {text!r} cannot be read. Write it like star or read>=3.")
        return cls(match[1].strip(), match[2], float(match[3] or 0))

    def holds(self, feedback_type: str, value: float) -> bool:
        return feedback_type == self.type and (not self.sign or _COMPARISONS[self.sign](value, self.bound))


class Actions:
    def __init__(self, setting: str) -> None:
        """Such as `star:like,read>=3:like,read:impression`. The first entry that fits counts."""
        self._entries = []
        for entry in filter(str.strip, setting.split(",")):
            kind, _, action = (part.strip() for part in entry.rpartition(":"))
            if not (action and _KIND.fullmatch(kind)):
                raise R4Error(
                    f"R4_GORSE_ACTIONS holds {entry!r}. Write it like star:like,read>=3:like,read:impression."
                )
            self._entries.append((Kind.parse(kind), action))

    def of(self, feedback_type: str, value: float) -> str:
        fitting = (action for kind, action in self._entries if kind.holds(feedback_type, value))
        return next(fitting, feedback_type).lower()
