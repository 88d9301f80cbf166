"""A click log, whatever layout it came in."""

from dataclasses import dataclass, field
from typing import NamedTuple

from r4_common.clock import DAY
from r4_common.records import Article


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
    """One folder of a log."""

    visits: list[Visit]
    histories: dict[str, list[EarlierRead]] = field(default_factory=dict)
    """By reader. They become known when the period begins, as an import would."""


@dataclass
class ClickLog:
    articles: dict[str, Article]
    """By id, which also serves as the address. The category stands for the feed."""
    periods: list[Period]
    window: int = 2 * DAY
    """The funnel chooses among the articles of this many seconds."""
