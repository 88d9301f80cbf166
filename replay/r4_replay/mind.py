"""MIND's layout: `behaviors.tsv` and `news.tsv` in each period's folder, without headers."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from r4_common.clock import HOUR
from r4_common.errors import R4Error
from r4_common.records import Article
from r4_replay.log import EarlierRead, Period, Visit

BEHAVIOURS = "behaviors.tsv"
_TIME_FORMAT = "%m/%d/%Y %I:%M:%S %p"
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def read_articles(folder: Path) -> dict[str, Article]:
    articles = {}
    for place, fields in _rows(folder / "news.tsv"):
        if len(fields) < 4:
            raise R4Error(f"{place} lacks some of id, category, subcategory and title. Separate them with tabs.")
        key, category, subcategory, title, summary = [*fields, ""][:5]
        articles[key] = Article(
            key, key, title, category, summary=summary, keywords=[subcategory] if subcategory else []
        )
    return articles


def read_period(folder: Path) -> Period:
    visits = []
    earliest: dict[str, tuple[int, str]] = {}
    for place, fields in _rows(folder / BEHAVIOURS):
        if len(fields) < 5 or any(fields[5:]) or not all(fields[:2]):
            raise R4Error(f"{place} is not id, user, time, history and impressions. Separate these five with tabs.")
        key, reader, time, history, impressions = fields[:5]
        at = _seconds(time, place)
        labels = [item.rpartition("-") for item in impressions.split()]
        if not all(article and label in ("0", "1") for article, _, label in labels):
            raise R4Error(f"{place} has an article without -0 or -1. MIND's test set has no clicks: use train and dev.")
        clicked = [article for article, _, label in labels if label == "1"]
        visits.append(Visit(key, reader, at, [article for article, _, _ in labels], clicked))
        earliest[reader] = min((at, history), earliest.get(reader, (at, history)))
    # A history has an order but no times: its clicks are put an hour apart, before the reader's first visit.
    histories = {
        reader: [EarlierRead(key, at - HOUR * back) for back, key in enumerate(reversed(history.split()), 1)]
        for reader, (at, history) in earliest.items()
    }
    return Period(visits, histories)


def _seconds(text: str, place: str) -> int:
    try:
        return int(datetime.strptime(text, _TIME_FORMAT).replace(tzinfo=UTC).timestamp())
    except ValueError:
        raise R4Error(
            f"{place} has the time {text[:40]!r}. Write it as MIND does, 11/15/2019 8:55:22 AM, with no header row."
        ) from None


def _rows(file: Path) -> Iterator[tuple[str, list[str]]]:
    # Not through `csv`: MIND's titles hold quotation marks that quote nothing.
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield f"{file}, line {number},", [_unquoted(field.strip()) for field in line.split("\t")]
    except UnicodeDecodeError:
        raise R4Error(f"{file} is not UTF-8 text. Save it as UTF-8, as MIND publishes it.") from None


def _unquoted(field: str) -> str:
    """Undoes the quoting that a spreadsheet adds when it saves."""
    return field[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(field) else field
