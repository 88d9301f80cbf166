"""Holds a list still.

No page is cached, so that each shows what the store says now. The address of a list that the reader acts on or leaves
therefore names its entries, and Back brings those, in their present state.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from r4_common.web_records import Card

_TEXT = re.compile(r"([0-9]{1,12})~((?:[0-9]{1,12}\.){0,199}[0-9]{1,12})~([\w-]*)")


@dataclass(frozen=True)
class Pin:
    as_of: int
    """The page's own mark of when it was made."""
    numbers: list[int]
    next: str


def pin_text(cards: Sequence[Card], following: str = "", as_of: int = 0) -> str:
    return f"{as_of}~{'.'.join(str(card.number) for card in cards)}~{following}" if cards else ""


async def _pin(pin: str = "") -> Pin | None:
    found = _TEXT.fullmatch(pin)
    return Pin(int(found[1]), list(map(int, found[2].split("."))), found[3]) if found else None


Pinned = Annotated[Pin | None, Depends(_pin)]
