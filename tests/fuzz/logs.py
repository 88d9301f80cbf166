"""Fuzzes the reading of delimited logs. Needs atheris: `python tests/fuzz/logs.py -max_total_time=300 [CORPUS]`.

Any bytes give a table or an `R4Error`, and cells that Python's `csv` wrote come back as they were.
"""

import csv
import io
import os
import sys
import tempfile
import traceback
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["r4_collab"]):
    from r4_collab.parsing import naming, read_file, read_table
    from r4_collab.parsing.files import list_files
    from r4_collab.read_options import ReadOptions, Rejected
    from r4_common.errors import R4Error

STARTS = [
    b"",
    b"user,item\n",
    b"Title\r\n\r\nuser;item;action;time;rating\r\nu;i;view;",
    b"user\titem\tother\n",
    b"1::2::3::978300760\n",
    b'event,anonymous_id,products\nbuy,a,"[{""sku"":',
    b'"user","item"',
    # Beyond what is read to find the header.
    b"user,item,other\n" + (b"u,i," + b"x" * 100 + b"\n") * 200,
]
OPTIONS = [
    ReadOptions(),
    ReadOptions(user_column="0", item_column="1"),
    ReadOptions(delimiter="::"),
    ReadOptions(encoding="cp1252"),
    ReadOptions(encoding="utf-16"),
    ReadOptions(item_column="other.id"),
]
# Judging the rows takes a database, which is a hundred times slower than splitting them.
WHOLE_IMPORT_EVERY = 50

scratch = tempfile.TemporaryDirectory()
path = Path(scratch.name) / "log.csv"


def saved(content):
    path.write_bytes(content)
    return list_files(path)[0]


def any_bytes(start, options, content):
    file = saved(start + content)
    with suppress(R4Error):
        if zlib.crc32(content) % WHOLE_IMPORT_EVERY == 0:
            read_file(file, options, Rejected())
        with naming(file):
            read_table(file, options, ("user", "item"), Rejected()).validate(full=True)


def round_trip(style, content):
    cells = [cell.decode(errors="ignore") for cell in content.split(b"\xff")]
    rows = [[f"u{number}", cell, "x"] for number, cell in enumerate(cells)]
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if style & 4 else csv.QUOTE_MINIMAL
    header = ["user", "item", "wrapped\nnote" if style & 32 else "note"]
    csv.writer(text, delimiter=",;\t|"[style % 4], quoting=quoting).writerows([header, *rows])
    above = ["", "\ufeff", "Export\n\n", "\r\n\r\n"][style // 8 % 4]
    table = read_table(saved((above + text.getvalue()).encode()), ReadOptions(), ("user", "item"), Rejected())
    # ` "a"` is read as `a` on purpose.
    assert [cell.strip(' "') for cell in table["item"].to_pylist()] == [cell.strip(' "') for cell in cells]


def one_input(data):
    if len(data) < 2:
        return
    if data[0] & 128:
        round_trip(data[1], data[2:])
    else:
        any_bytes(STARTS[data[0] % len(STARTS)], OPTIONS[data[1] % len(OPTIONS)], data[2:])


def abort(unraisable):
    """Arrow prints an error in a callback and goes on, so a user would see its traceback."""
    traceback.print_exception(unraisable.exc_value)
    os.abort()


if __name__ == "__main__":
    sys.unraisablehook = abort
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
