"""The items of an event log, as articles."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from r4_collab.database import connect
from r4_collab.importing import Imported, read_items
from r4_collab.metadata import Facts
from r4_collab.model import LATEST_TIME
from r4_collab.parsing import naming
from r4_collab.parsing.columns import index_of
from r4_collab.parsing.files import File
from r4_collab.parsing.times import seconds_expression, seconds_of
from r4_collab.read_options import ReadOptions
from r4_common.errors import R4Error
from r4_common.records import Article
from r4_common.text import counted
from r4_replay.log import EventOptions

# Of several in one file, the earliest here wins. Case and punctuation do not matter.
_NAMES = {
    "title": "title item_title article_title product_title headline item_name product_name name",
    "summary": "summary subtitle abstract description",
    "feed": "feed feed_url source site publisher category section",
    "tags": "tags keywords labels genres subcategory",
    "published": "published_at published published_time published_date publish_time publish_date publication_date"
    " publication_time date_published pub_date release_date",
}
# Among events, these are the event's own.
_TIMES_OF_AN_ITEM = "created_at timestamp date"


def read_articles(files: Sequence[File], options: EventOptions, told: Imported, are_events: bool) -> dict[str, Article]:
    """Of an item's several rows, the first that fills a field counts."""
    found: dict[str, dict[str, str]] = {}
    for file in files:
        with naming(file):
            rows = _rows(file, options.reading, told)
            columns = _columns(list(dict.fromkeys(name for _, facts in rows for name in facts)), options, are_events)
        told.notes += [f"{role} from column {name!r}" for role, name in columns.items() if role != name]
        for key, facts in rows:
            fields = {role: text for role, name in columns.items() if (text := _text(facts.get(name)))}
            found[key] = fields | found.get(key, {})
    times = _publication_times([fields.get("published", "") for fields in found.values()], options, told)
    return {
        key: Article(
            key,
            key,
            fields.get("title", ""),
            fields.get("feed", ""),
            summary=fields.get("summary", ""),
            keywords=[tag.strip() for tag in fields.get("tags", "").replace(",", "|").split("|") if tag.strip()],
            published_at=at,
        )
        for (key, fields), at in zip(found.items(), times, strict=True)
    }


def _rows(file: File, options: ReadOptions, told: Imported) -> list[tuple[str, Facts]]:
    """The file may name its items as the events do, or in one of the usual ways."""
    usual = ReadOptions(delimiter=options.delimiter, encoding=options.encoding)
    if options.item_column and not options.item_column.isdecimal():
        with suppress(R4Error):
            return read_items(file, replace(usual, item_column=options.item_column), told)
    return read_items(file, usual, told)


def _columns(names: list[str], options: EventOptions, are_events: bool) -> dict[str, str]:
    given = {"title": options.title_column, "published": options.published_column}
    spellings = _NAMES if are_events else _NAMES | {"published": f"{_NAMES['published']} {_TIMES_OF_AN_ITEM}"}
    columns = {}
    for role, usual in spellings.items():
        own = given.get(role)
        indexes = (index_of(name, names) for name in ([own] if own else usual.split()))
        if (index := next((index for index in indexes if index is not None), None)) is not None:
            columns[role] = names[index]
        elif names and (own or role == "title"):
            other = ", or give a file of items and their titles with --items FILE" if are_events else ""
            raise R4Error(
                f"there is no {f'column {own!r}' if own else 'title column'} among {', '.join(names)[:200]}."
                f" Name it with --{role}-column{other}."
            )
    return columns


def _text(value: object) -> str:
    if isinstance(value, list):
        return "|".join(map(str, value))
    return "" if value is None else str(value).strip()


def _publication_times(texts: list[str], options: EventOptions, told: Imported) -> list[int]:
    """0 where there is none."""
    if not any(texts):
        return [0] * len(texts)
    reading = options.reading
    with connect() as database:
        database.register("raw", pa.table({"time": texts}))
        try:
            written = ReadOptions(
                time_format=options.published_format or reading.time_format, timezone=reading.timezone
            )
            expression, _, warnings = seconds_expression(database, written)
        except R4Error as error:
            raise R4Error(_about_publication(str(error))) from error
        seconds = [value for (value,) in database.execute(f"SELECT {expression} FROM raw").fetchall()]
    if written.time_format and not options.published_format:
        # The events' pattern was only worth a try.
        seconds = [value or usual for value, usual in zip(seconds, seconds_of(texts), strict=True)]
    times = [int(value) if value and 0 < value <= LATEST_TIME else 0 for value in seconds]
    told.warnings += map(_about_publication, warnings)
    if unread := [text for text, at in zip(texts, times, strict=True) if text and not at]:
        told.warnings.append(
            f"The publication of {counted(len(unread), 'item')} cannot be read, such as {unread[0][:40]!r}, so the"
            " first event dates them. If these are dates, set --published-format."
        )
    return times


def _about_publication(complaint: str) -> str:
    """Its own advice names the flags of the events' times."""
    fault = re.split(r"\. (?:Set|If|Give) ", complaint)[0].replace("--time-format", "the pattern")
    return f"In the items' times of publication: {fault}. Write them as 2024-03-14, or set --published-format."
