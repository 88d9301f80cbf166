"""Where the marks of the quality plot go, in percent of its width and height."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from r4_common.profile.quality import QualityPoint
from r4_common.text import counted

_LEFT, _RIGHT, _TOP, _BOTTOM = 12, 97, 5, 85
_DAYS_SHOWN = 60


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    label: str


@dataclass(frozen=True)
class Plot:
    levels: list[Mark]
    days: list[Mark]
    series: dict[str, list[Mark]]


def lay_out(all_points: Sequence[QualityPoint]) -> Plot | None:
    if not (points := all_points[-_DAYS_SHOWN:]):
        return None
    first, last = points[0].day, points[-1].day
    values = [0.45, 0.55, *(value for point in points for value in (point.ranking, point.newest_first))]
    low, high = math.floor(10 * min(values)), math.ceil(10 * max(values))

    def mark(day: int, value: float, label: str) -> Mark:
        across = (day - first) / (last - first) if last > first else 0.5
        up = (10 * value - low) / (high - low)
        return Mark(round(_LEFT + across * (_RIGHT - _LEFT), 2), round(_BOTTOM - up * (_BOTTOM - _TOP), 2), label)

    def dot(point: QualityPoint, value: float) -> Mark:
        return mark(point.day, value, f"{_date(point.day)}: {value:.2f} over {counted(point.visits, 'visit')}")

    return Plot(
        levels=[mark(first, tenths / 10, f"{tenths / 10:.1f}") for tenths in range(low, high + 1)],
        days=[mark(day, 0, _date(day)) for day in sorted({first, last})],
        series={
            "newest": [dot(point, point.newest_first) for point in points],
            "ours": [dot(point, point.ranking) for point in points],
        },
    )


def _date(day: int) -> str:
    moment = datetime.fromtimestamp(day, UTC)
    return f"{moment.day} {moment:%b}"
