"""Where the marks of a chart go, in percent of its width and height."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Mark(NamedTuple):
    x: float
    y: float
    label: str


@dataclass(frozen=True)
class Chart:
    levels: list[Mark]
    ticks: list[Mark]
    marks: list[Mark | None]
    """None where there is no value, which breaks a line."""
    width: float
    """Of one period."""


def lay_out(names: Sequence[str], values: Sequence[float | None], write: Callable[[float], str], least: float) -> Chart:
    """From 0 up to a round number. Levels are `least` apart or more."""
    highest = max((value or 0 for value in values), default=0)
    rough = max(highest / 4, least)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * (1 - 1e-9))
    steps, width = max(math.ceil(highest / step - 1e-9), 1), 100 / len(values)

    def mark(place: int, value: float, label: str) -> Mark:
        return Mark(round((place + 0.5) * width, 3), round(100 - 100 * value / (steps * step), 3), label)

    return Chart(
        levels=[mark(0, level * step, write(level * step)) for level in range(steps + 1)],
        ticks=[mark(place, 0, names[place]) for place in sorted({0, len(names) // 2, len(names) - 1})],
        marks=[
            None if value is None else mark(place, value, f"{names[place]}: {write(value)}")
            for place, value in enumerate(values)
        ],
        width=round(width, 3),
    )
