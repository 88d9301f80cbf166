"""Users' files into the event log and the items' metadata."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress
from pathlib import Path

import pyarrow as pa

from r4_collab.descriptions import DescriptionLog, ItemLog, UserLog, update_metadata
from r4_collab.events import SCHEMA, Table
from r4_collab.log import EventLog
from r4_collab.metadata import Facts
from r4_collab.model import MAX_ID_LENGTH
from r4_collab.parsing import ParsedLog, github, naming, read_pieces, read_table
from r4_collab.parsing.columns import as_text, find_item_column, find_user_column, index_of
from r4_collab.parsing.exporters import is_metarank, of_kind
from r4_collab.parsing.files import File, list_files
from r4_collab.parsing.guesses import check_rejected, check_related
from r4_collab.parsing.nested import lift, named_fields
from r4_collab.parsing.objects import SPARSE
from r4_collab.parsing.twins import twin_ids
from r4_collab.read_options import ReadOptions, Rejected
from r4_collab.sorting import by_time
from r4_common import clock
from r4_common.console import progress
from r4_common.settings import Settings

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass
class Imported:
    added: int = 0
    known: int = 0
    """Events that the log held already."""
    rejected: Rejected = field(default_factory=Rejected)
    notes: list[str] = field(default_factory=list)
    """How the files were understood."""
    warnings: list[str] = field(default_factory=list)
    """What was read as it stands, and may not have been meant."""


def import_events(settings: Settings, addresses: Sequence[str | Path], options: ReadOptions | None = None) -> Imported:
    """A file that is refused adds nothing. What the log holds already is skipped, so it is safe to run again."""
    options, imported = options or ReadOptions(), Imported()
    files = _list(addresses, options)
    repositories: list[tuple[str, int, Facts]] = []
    try:
        with progress("importing files", len(files)) as advance:
            for file in files:
                parsed = ParsedLog(SCHEMA.empty_table(), imported.rejected, [], [])
                for events in by_time(read_pieces(file, options, parsed), settings):
                    added = EventLog(settings).append(events, skip_known=True)
                    imported.added += added
                    imported.known += len(events) - added
                imported.notes = list(dict.fromkeys(imported.notes + parsed.notes))
                imported.warnings = list(dict.fromkeys(imported.warnings + parsed.warnings))
                repositories += map(_dated, parsed.repositories)
                advance(1)
    finally:
        if repositories:
            update_metadata(settings, repositories)
    check_related(imported.added + imported.known, imported.rejected)
    return imported


def import_items(settings: Settings, addresses: Sequence[str | Path], options: ReadOptions | None = None) -> Imported:
    """One column names the item; every other becomes a field of it, and an empty cell removes that field."""
    return _import_descriptions(ItemLog(settings), "item", addresses, options or ReadOptions())


def import_users(settings: Settings, addresses: Sequence[str | Path], options: ReadOptions | None = None) -> Imported:
    """The same for users' attributes."""
    return _import_descriptions(UserLog(settings), "user", addresses, options or ReadOptions())


def _import_descriptions(
    log: DescriptionLog, role: str, addresses: Sequence[str | Path], options: ReadOptions
) -> Imported:
    imported, updates, now = Imported(), [], clock.now()
    for file in _list(addresses, options):
        with naming(file):
            updates += [(name, now, facts) for name, facts in read_items(file, options, imported, role)]
    check_related(len(updates), imported.rejected)
    log.describe(updates)
    imported.added = len({name for name, _, _ in updates})
    return imported


def read_items(file: File, options: ReadOptions, imported: Imported, role: str = "item") -> list[tuple[str, Facts]]:
    """With the role `user`, a table of users."""
    own, column = Rejected(), options.item_column if role == "item" else options.user_column
    table = read_table(file, options, (role,), own)
    if from_metarank := is_metarank(table):
        table = of_kind(table, role, own)
    if column and index_of(column, table.column_names) is None:
        table = lift(table, [column], set())
    rows = []
    if table.num_columns and (len(table) or not from_metarank):
        index = (find_item_column if role == "item" else find_user_column)(table.column_names, options)
        imported.notes = list(dict.fromkeys([*imported.notes, f"{role} from column {table.column_names[index]!r}"]))
        imported.warnings += twin_ids(as_text(table.column(index)), role)
        for item, facts in _described(table, index):
            if len(item) > MAX_ID_LENGTH or _CONTROL.search(item):
                own.add("with an id that is too long or holds a control character", repr(item[:100]))
            elif item:
                rows.append((item, named_fields(facts.get("fields")) if from_metarank else facts))
            elif any(facts.values()):
                own.add("without an item" if role == "item" else "without a user", json.dumps(facts))
    check_rejected(len(rows), own, options, table.column_names)
    imported.rejected.include(own)
    return rows


def _list(addresses: Sequence[str | Path], options: ReadOptions) -> list[File]:
    return [file for address in addresses for file in list_files(address, options.name_contains)]


def _dated(repository: github.Row) -> tuple[str, int, Facts]:
    facts = {name: value for name, value in repository.items() if value is not None}
    item, written, time = facts.pop("item"), str(facts.pop("timestamp", "")), 0
    # An event without counts must not make older counts look current.
    with suppress(ValueError, KeyError):
        facts |= {count: int(facts[count]) for count in ("stars", "forks")}
        time = int(datetime.fromisoformat(written.replace("/", "-")).timestamp())
    return item, time, facts


def _described(table: Table, index: int) -> list[tuple[str, Facts]]:
    items = as_text(table.column(index)).to_pylist()
    columns = {
        name.strip(): _values(table.column(number))
        for number, name in enumerate(table.column_names)
        if number != index and name.strip()
    }
    described = [(item, {name: values[row] for name, values in columns.items()}) for row, item in enumerate(items)]
    if table.schema.metadata == SPARSE:
        for name, column in zip(table.column_names, table.columns, strict=True):
            for _, facts in compress(described, column.is_null().to_pylist()):
                facts.pop(name.strip(), None)
    return described


def _values(column: pa.ChunkedArray) -> list[object]:
    if pa.types.is_nested(column.type):
        return list(json.loads(json.dumps(column.to_pylist(), default=str)))
    return [_list_or_text(text) or None for text in as_text(column).to_pylist()]


def _list_or_text(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_constant=str) if text.startswith('["') else text
    return text
