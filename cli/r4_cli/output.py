"""Results on standard output."""

import json
import sys
from collections.abc import Iterable, Sequence

from r4_common import clock
from r4_common.console import printable

_WIDTH_OF_A_PIPE = 10_000


def print_json(value: object) -> None:
    """`value` is made of JSON values and dataclasses."""
    print(json.dumps(value, indent=2, default=vars))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], spaced: bool = False) -> None:
    """Numbers go to the right. A cell is text and never markup, and is not wrapped when piped."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=int(spaced))
    for column, header in enumerate(headers):
        numeric = all(isinstance(row[column], int | float) for row in rows)
        table.add_column(Text(header), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(f"{cell:,}" if type(cell) is int else str(cell))) for cell in row))
    if sys.stdout.isatty():
        Console().print(table)
        return
    console = Console(width=_WIDTH_OF_A_PIPE)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def age(moment: int) -> str:
    if not moment:
        return "never"
    seconds = clock.now() - moment
    for unit, length in (("y", 365 * clock.DAY), ("d", clock.DAY), ("h", clock.HOUR), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length} {unit} ago"
    return "just now"
