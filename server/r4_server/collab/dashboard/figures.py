"""How numbers and times are written."""

import json
from datetime import UTC, datetime

from r4_common import clock


def number(value: float) -> str:
    return f"{value:,.0f}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.{2 if 0 < share < 0.01 else 1}f}%"


def points(share: float) -> str:
    return f"{100 * share:+.2f}".replace("-", "−")


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 2 * clock.HOUR else f"{seconds / clock.HOUR:.1f} h"


def moment(seconds: int) -> str:
    return f"{(time := datetime.fromtimestamp(seconds, UTC)).day} {time:%b %Y, %H:%M}" if seconds else "no time"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


FILTERS = {write.__name__: write for write in (number, percent, points, duration, moment, as_text)}
