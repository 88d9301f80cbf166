"""Serialised entry lists as columns, with each entry's own bytes at hand."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from r4_common.entry_columns import Fields
from r4_common.packages import naming_damage
from r4_protobuf_entity.entry_pb2 import EntryList, MergedEntryList, RawEntryList

_MOST_ENTRIES = 4000


class Piece(NamedTuple):
    fields: Fields
    records: Sequence[bytes]


def parse_pieces(entry_list: bytes) -> Iterator[Piece]:
    with naming_damage():
        records = RawEntryList.FromString(entry_list).entries
        merged = MergedEntryList.FromString(entry_list).entries
        fields = Fields(*(getattr(merged, name) for name in Fields._fields))
        # A column that is short does not say which entry lacks the field.
        if any(len(column) != len(records) for column in fields):
            fields = Fields.of(EntryList.FromString(entry_list).entries[:])
    if len(records) <= _MOST_ENTRIES:
        yield Piece(fields, records)
        return
    for start in range(0, len(records), _MOST_ENTRIES):
        part = slice(start, start + _MOST_ENTRIES)
        yield Piece(Fields._make(column[part] for column in fields), records[part])


def joined_fields(pieces: Sequence[Piece]) -> Fields:
    columns: list[list[object]] = [[] for _ in Fields._fields]
    for piece in pieces:
        for column, part in zip(columns, piece.fields, strict=True):
            column += part[:]  # A slice is copied out in one call.
    return Fields._make(columns)
