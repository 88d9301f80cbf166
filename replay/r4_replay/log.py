"""A click log, whatever layout it came in."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from r4_collab.read_options import ReadOptions
from r4_common.clock import DAY
from r4_common.records import Article

NEWS_WINDOW = 2 * DAY
SHARE_LEARNT_FROM = 0.7
"""Of a log that does not come in two periods."""


@dataclass(frozen=True)
class EventOptions:
    """How to read a log of events. The layouts with impressions need none of it."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    read_actions: tuple[str, ...] = ()
    """The actions that are reading. Default: all but the usual names of showing and turning down."""
    items: Path | None = None
    title_column: str | None = None
    published_column: str | None = None
    published_format: str | None = None


class Visit(NamedTuple):
    """One showing of several articles to one reader; the logs call it an impression.

    With nothing shown and one article clicked, it is a read from elsewhere.
    """

    id: str
    reader: str
    at: int
    shown: list[str]
    clicked: list[str]
    reading: str | None = None
    """The article on whose page the others were shown."""


class EarlierRead(NamedTuple):
    article: str
    at: int
    seconds: float = 0.0
    finished: bool = False


@dataclass
class Period:
    """One folder, file or stretch of a log."""

    visits: list[Visit]
    histories: dict[str, list[EarlierRead]] = field(default_factory=dict)
    """By reader. They become known when the period begins, as an import would."""


@dataclass
class ClickLog:
    articles: dict[str, Article]
    """By id, which also serves as the address. The category stands for the feed. Each is dated by its appearance."""
    periods: list[Period]
    window: int = NEWS_WINDOW
    """The funnel chooses among the articles of this many seconds."""
    notes: list[str] = field(default_factory=list)
    """How its files were understood."""
    warnings: list[str] = field(default_factory=list)


def some_readers(readers: set[str], count: int) -> set[str]:
    """The same ones each time."""
    return set(sorted(readers, key=lambda reader: (zlib.crc32(reader.encode()), reader))[:count])
