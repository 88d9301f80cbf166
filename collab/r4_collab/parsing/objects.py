"""JSON lines, objects run together without newlines, or one array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

import pyarrow as pa

from r4_collab.events import Table
from r4_collab.read_options import Rejected
from r4_common.errors import R4Error


def _whole(number: str) -> str:
    """In JSON, 5863.0 and 5.863e3 are 5863. Past 2**53 an exponent has lost digits, and is left to show it."""
    if "e" not in number.lower():
        digits, _, fraction = number.partition(".")
        return number if fraction.strip("0") else digits
    value = float(number)
    return str(int(value)) if value.is_integer() and abs(value) < 2**53 else number


# Numbers stay text, so that an id of twenty digits keeps them all.
DECODER = json.JSONDecoder(parse_int=str, parse_float=_whole, parse_constant=str, strict=False)
_SPACE = re.compile(r"[\s,]*")
_ROWS_PER_CHUNK = 50_000
SPARSE = {b"null": b"absent"}
"""Marks a table in which null is a key that the row lacks. JSON's own null is empty text there."""


def read_objects(text: TextIO, rejected: Rejected) -> Iterator[dict[str, Any]]:
    first = next((line for line in text if line.strip()), "")
    spans_lines = first.strip() == "{" or first.lstrip().startswith("[")
    for line in [first + text.read()] if spans_lines else chain([first], text):
        for value in _values(line, rejected):
            for row in value if isinstance(value, list) else [value]:
                if isinstance(row, dict):
                    yield row
                else:
                    rejected.add("not a JSON object", str(row))


def _values(line: str, rejected: Rejected) -> Iterator[object]:
    at = 0
    while (space := _SPACE.match(line, at)) and (at := space.end()) < len(line):
        try:
            value, at = DECODER.raw_decode(line, at)
        except (ValueError, RecursionError) as error:
            if line[at] == "[" and "\n" in line.strip():
                raise R4Error(f"the JSON is broken ({error}). Mend it.") from error
            rejected.add("not valid JSON", line[at : at + 200].strip())
            at = line.find('}{"', at) + 1 or len(line)
        else:
            yield value


def tabulate(rows: Iterable[dict[str, Any]]) -> Iterator[Table]:
    """A column of text for each key. Lists and objects stay JSON."""
    remaining = iter(rows)
    while chunk := list(islice(remaining, _ROWS_PER_CHUNK)):
        names = dict.fromkeys(name for row in chunk for name in row)
        columns = {name: [cell_text(row[name]) if name in row else None for row in chunk] for name in names}
        yield pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()}, metadata=SPARSE)


def cell_text(value: object) -> str:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict | list | bool):
        return json.dumps(value, default=str)
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)
