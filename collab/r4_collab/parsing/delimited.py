"""CSV and TSV, read as text so that no id changes."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from r4_collab.events import Table
from r4_collab.parsing.columns import for_items, given_columns, holds, match_columns
from r4_collab.parsing.files import File, codec
from r4_collab.read_options import ReadOptions, Rejected
from r4_common.errors import R4Error

LINES_ABOVE_HEADER = 30
LONGEST_ROW = 2**23
_DELIMITERS = ("\t", ",", ";", "|", "::")
_RATING = ["userId", "movieId", "rating", "timestamp"]
# MovieLens' older files have no header. Four numbers between tabs could be anything, so there the name must fit too.
_MOVIELENS = [
    (r".*", r"\d+::\d+::[0-5](\.[05])?::\d{9,10}", "::", _RATING),
    (r".*/u(\.data|\w\.(base|test))(\.gz)?", r"\d+\t\d+\t[1-5]\t\d{9,10}", "\t", _RATING),
    (r".*", r"\d+::.*\(\d{4}\)::[^:]*", "::", ["movieId", "title", "genres"]),
]


def read_delimited(file: File, options: ReadOptions, required: Sequence[str], rejected: Rejected) -> Iterator[Table]:
    """A few megabytes at a time. The first table may only name the columns."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))
    with file.text(options.encoding) as text:
        head = [line.rstrip("\n") for line in islice(text, LINES_ABOVE_HEADER + 1)]
    skipped, delimiter, names = _movielens(file, head[0], options) or _layout(head, options, required)
    yield pa.table([pa.array([], pa.string())] * len(names), names=names)
    if any(line.strip() for line in head[skipped:]) or len(head) > LINES_ABOVE_HEADER:
        read = _read_cells if _is_simple(delimiter) else _split_lines
        yield from read(file, options.encoding, skipped, delimiter, names, rejected)


def _read_cells(
    file: File, encoding: str, skipped: int, delimiter: str, names: list[str], rejected: Rejected
) -> Iterator[Table]:
    run_on, is_checked = [], False

    def reject(row: pyarrow.csv.InvalidRow) -> str:
        if "\n" in row.text.strip() or "\r" in row.text.strip():
            run_on.append(row.text)
        elif row.text.strip(f" \t{delimiter}"):
            rejected.add(f"with {row.actual_columns} fields for {row.expected_columns} columns", row.text)
        return "skip"

    numbers = [str(number) for number in range(len(names))]
    with file.open() as stream:
        batches = pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=numbers,
                skip_rows=skipped,
                # Python decodes, since Arrow prints a traceback for a broken byte in a row that it rejects.
                encoding=codec(encoding),
                use_threads=False,
                block_size=LONGEST_ROW,
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=reject),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.string())),
        )
        for batch in batches:
            columns = pa.table(batch).columns
            if not run_on and not is_checked and any(holds(column, b"\n", b"\r") for column in columns):
                _check_quotes(file, encoding, skipped, delimiter)
                is_checked = True
            yield pa.table([_unquoted(column) for column in columns], names=names)
    if run_on:
        raise R4Error(f"a quotation mark is never closed in the row {run_on[0].splitlines()[0][:200]!r}. Mend it.")


def _is_simple(delimiter: str) -> bool:
    return len(delimiter) == 1 and delimiter.isascii()


def _split_lines(
    file: File, encoding: str, skipped: int, delimiter: str, names: list[str], rejected: Rejected
) -> Iterator[Table]:
    """For delimiters that Arrow's reader does not take, such as `::`. Quotation marks protect nothing there."""
    with file.text(encoding) as text:
        deque(islice(text, skipped), maxlen=0)
        while batch := text.readlines(LONGEST_ROW):
            lines = pc.utf8_rtrim(pa.array(batch, pa.string()), "\n")
            rows = pc.split_pattern(lines, delimiter)
            fits = pc.equal(pc.list_value_length(rows), len(names))
            for line in lines.filter(pc.invert(fits)).to_pylist():
                if line.replace(delimiter, "").strip():
                    rejected.add(f"with {line.count(delimiter) + 1} fields for {len(names)} columns", line)
            rows = rows.filter(fits)
            columns = (pa.chunked_array([pc.list_element(rows, index)]) for index in range(len(names)))
            yield pa.table([_unquoted(column, spaces=" *") for column in columns], names=names)


def _unquoted(column: pa.ChunkedArray, spaces: str = " +") -> pa.ChunkedArray:
    """Arrow keeps the quotation marks of a cell that follows a space, as in `"a", "b"`."""
    return pc.replace_substring_regex(column, rf'^{spaces}"([^"]*)" *$', r"\1") if holds(column, b'"') else column


def _check_quotes(file: File, encoding: str, skipped: int, delimiter: str) -> None:
    """Arrow lets a stray quotation mark swallow the rows below it, as one cell."""
    with file.text(encoding) as text:
        rows, sound = csv.reader(islice(text, skipped, None), delimiter=delimiter, strict=True), 0
        try:
            for _ in rows:
                sound = rows.line_num
        except csv.Error as error:
            raise R4Error(f"a quotation mark is out of place in line {skipped + sound + 1:,}. Mend it.") from error


def _movielens(file: File, line: str, options: ReadOptions) -> tuple[int, str, list[str]] | None:
    for path, shape, delimiter, names in [] if given_columns(options) else _MOVIELENS:
        if re.fullmatch(path, file.path) and re.fullmatch(shape, line[:1000].strip()):
            return 0, delimiter, names
    return None


def _first_row(lines: list[str], delimiter: str) -> tuple[int, list[str]]:
    """How many lines it takes, since a spreadsheet may wrap a column's name; and its cells."""
    if not _is_simple(delimiter):
        return 1, [cell.strip(' "') for cell in lines[0].split(delimiter)]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return 1, next(csv.reader(lines[:1], delimiter=delimiter, skipinitialspace=True))
    return reader.line_num, [cell.replace("\n", " ") for cell in cells]


def _layout(head: list[str], options: ReadOptions, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number of lines above the data, the delimiter and the names of the columns."""
    delimiters = [options.delimiter.replace("\\t", "\t")] if options.delimiter else _DELIMITERS
    if set(delimiters[0]) & set('"\r\n\0'):
        raise R4Error(f"--delimiter is {options.delimiter!r}. Give what parts the columns, such as ; or :: or \\t.")
    rows = [
        (number, delimiter, *_first_row(head[number:], delimiter))
        for number, line in enumerate(head)
        for delimiter in delimiters
        if line.strip()
    ]
    if not rows:
        raise R4Error(f"there is no header in the first {len(head)} lines. Remove the blank ones.")
    given = given_columns(options)
    numbered = all(given.get(role, "").isdecimal() for role in required)
    for number, delimiter, height, names in rows:
        sought = ReadOptions() if numbered else options
        if match_columns(names, sought if "user" in required else for_items(names, sought)).keys() >= set(required):
            return number + height, delimiter, names
    if not numbered:
        # A column may yet be found inside another, by a dotted path.
        number, delimiter, height, names = max(rows, key=lambda row: (len(match_columns(row[3], options)), len(row[3])))
        return number + height, delimiter, names
    # Of the delimiters that give enough columns the first wins, since ids between tabs may hold commas.
    needed = max(1, *(int(column) for column in given.values() if column.isdecimal())) + 1
    number, delimiter, _, names = max(rows[: len(delimiters)], key=lambda row: min(len(row[3]), needed))
    return number, delimiter, [str(index) for index in range(len(names))]
