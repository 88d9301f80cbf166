"""Where the exports of other programs keep their users and items. Gorse's need only the usual names."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from r4_collab.events import Table
from r4_collab.parsing.columns import as_text, given_columns, index_of, match_columns, plain
from r4_collab.parsing.nested import lift
from r4_collab.parsing.objects import SPARSE
from r4_collab.read_options import ReadOptions, Rejected


@dataclass(frozen=True)
class _Export:
    name: str
    marks: list[set[str]]
    """A file that has all the columns of one of these is such an export."""
    places: dict[str, list[str]]
    """Where to look in a row whose usual column is empty."""


_SEGMENT_ITEMS = [
    f"{holder}{field}"
    for field in ("product_id", "sku")
    for holder in ("properties.products.", "products.", "properties.")
]
_EXPORTS = [
    _Export("GA4", [{"userpseudoid"}], {"user": ["user_pseudo_id"], "item": ["items.item_id"]}),
    _Export(
        "Segment",
        [{"anonymousid", "event"}, {"anonymousid", "type"}, {"messageid", "type", "context"}, {"event", "properties"}],
        {
            "user": ["anonymous_id"],
            "item": _SEGMENT_ITEMS,
            "action": ["type"],
            "time": ["original_timestamp", "received_at"],
        },
    ),
]
_METARANK = _Export("Metarank", [], {"user": ["session"]})
_METARANK_KINDS = {"interaction", "ranking", "item", "user"}
_NOTHING = pa.array(["", "(not set)", "null", "NULL"])


def arrange(
    table: Table, options: ReadOptions, rejected: Rejected, fruitful: set[str]
) -> tuple[Table, ReadOptions, list[str]]:
    """A flat table of events, the options that name its columns, and a note if it is a known export."""
    given = given_columns(options)
    names = {plain(name) for name in table.column_names}
    export = next((export for export in _EXPORTS if any(marks <= names for marks in export.marks)), None)
    if is_metarank(table) and options.action_column != "event":
        export, table = _METARANK, of_kind(table, "interaction", rejected)
        if not len(table):
            return pa.table({}), options, []
    places = {role: paths for role, paths in export.places.items() if role not in given} if export else {}
    wanted = [*given.values(), *(path for paths in places.values() for path in paths)]
    nested = [path for path in wanted if "." in path and index_of(path, table.column_names) is None]
    table = lift(
        table, nested + [path for path in [options.item_column] if path and _holds_lists(table, path)], fruitful
    )
    if not export:
        return table, options, []

    usual = match_columns(table.column_names, options)
    for role, paths in places.items():
        indexes = [usual.get(role), *(index_of(path, table.column_names) for path in paths)]
        if found := list(dict.fromkeys(index for index in indexes if index is not None)):
            table, name = _first_filled(table, found)
            options = replace(options, **{f"{role}_column": name})  # type: ignore[arg-type]
    return _about_items(table, options, rejected), options, [f"the layout of {export.name}"]


def is_metarank(table: Table) -> bool:
    names = table.column_names
    if names.count("event") != 1 or not {"type", "fields", "items"} & set(names) or table["event"].type != pa.string():
        return False
    kinds = set(as_text(table["event"].unique()).to_pylist()) - {""}
    return bool(kinds) and (kinds <= _METARANK_KINDS or {"interaction", "ranking"} <= kinds)


def of_kind(table: Table, kind: str, rejected: Rejected) -> Table:
    """One file of Metarank's holds items, users, rankings and interactions."""
    kinds = as_text(table["event"])
    chosen = pc.equal(kinds, kind)
    rejected.unrelated.update(kinds.filter(pc.invert(chosen)).to_pylist())
    return table.filter(chosen).drop_columns("event")


def _holds_lists(table: Table, name: str) -> bool:
    if table.column_names.count(name) != 1:
        return False
    if table.schema.metadata == SPARSE:
        return bool(pc.any(pc.starts_with(table[name], '["')).as_py())
    return bool(pa.types.is_list(table[name].type) or pa.types.is_large_list(table[name].type))


def _first_filled(table: Table, indexes: list[int]) -> tuple[Table, str]:
    """Puts a column with each row's first value in the place of the first of them."""
    columns = [as_text(table.column(index)) for index in indexes]
    filled = pc.coalesce(*(pc.if_else(pc.is_in(column, _NOTHING), None, column) for column in columns))
    name = " or ".join(table.column_names[index] for index in indexes)
    return table.set_column(indexes[0], name, filled), name


def _about_items(table: Table, options: ReadOptions, rejected: Rejected) -> Table:
    """Most of what analytics record, such as the start of a session, is about no item."""
    columns = match_columns(table.column_names, options)
    if "item" in columns:
        unrelated = pc.is_in(as_text(table.column(columns["item"])), _NOTHING)
    elif table.schema.metadata == SPARSE:
        unrelated = pa.repeat(True, len(table))
    else:
        return table
    actions = as_text(table.column(columns["action"])) if "action" in columns else pa.repeat("", len(table))
    rejected.unrelated.update(actions.filter(unrelated).to_pylist())
    return table.filter(pc.invert(unrelated)) if "item" in columns else pa.table({})
