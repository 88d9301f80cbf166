"""Fields inside objects and lists, named by a dotted path such as `items.item_id`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from r4_collab.events import Table
from r4_collab.parsing.columns import index_of, plain
from r4_collab.parsing.objects import DECODER, cell_text
from r4_common.errors import R4Error

Keys = tuple[str, ...]

_SAMPLED_ROWS = 500
_SAMPLED_DEPTH = 4
_ROWS_PER_CHUNK = 10_000


def lift(table: Table, paths: Sequence[str], fruitful: set[str]) -> Table:
    """Adds a column for each path that leads somewhere. A row is repeated for each member of a list on the way.

    `fruitful` gathers those paths, so that the later pieces of a file get the columns of the earlier ones.
    """
    names = table.column_names
    keys = {path: tuple(path.split(".")) for path in paths}
    roots = {first: index for first, *_ in keys.values() if (index := index_of(first, names)) is not None}
    if not roots:
        return table
    origins: list[int] = []
    found: list[dict[str, str]] = []
    for origin, cells in enumerate(zip(*(_decoded(table.column(index)) for index in roots.values()), strict=True)):
        rows = _follow(dict(zip(roots, cells, strict=True)), keys)
        origins += [origin] * len(rows)
        found += rows
    if len(origins) > len(table):
        table = table.take(origins)
    for path in keys:
        if path in fruitful or any(path in row for row in found):
            fruitful.add(path)
            table = table.drop_columns([path] if path in names else [])
            table = table.append_column(path, pa.array([row.get(path, "") for row in found], pa.string()))
    return table


def values_at(value: object, path: str) -> list[str]:
    return [row[path] for row in _follow(_opened(value), {path: tuple(path.split("."))}) if row]


def named_fields(cell: object) -> dict[str, Any]:
    return _as_object(_opened(cell)) or {}


def _as_object(pairs: object) -> dict[str, Any] | None:
    """GA4's `event_params` and Metarank's `fields` are lists of names and values."""
    for label in ("key", "name"):
        if isinstance(pairs, list) and all(isinstance(one, dict) and one.keys() == {label, "value"} for one in pairs):
            return {str(pair[label]): pair["value"] for pair in pairs}
    return None


def sample(table: Table) -> dict[str, list[str]]:
    """Some values of every column and nested field, from all parts of the table."""
    step = max(_SAMPLED_ROWS, len(table)) // 10
    part = pa.concat_tables(table.slice(start, _SAMPLED_ROWS // 10) for start in range(0, len(table) + 1, step))
    values: dict[str, list[str]] = {}
    for name, column in zip(part.column_names, part.columns, strict=True):
        for cell in _decoded(column):
            for path, text in _leaves(cell, name, _SAMPLED_DEPTH):
                values.setdefault(path, []).append(text)
    return values


def _follow(value: object, paths: dict[str, Keys]) -> list[dict[str, str]]:
    """Paths through the same list stay together, so that each item keeps its own score."""
    if isinstance(value, list):
        wanted = {keys[0] for keys in paths.values() if keys}
        if wanted and all(key.isdecimal() for key in wanted):
            value = {str(number): member for number, member in enumerate(value)}
        elif wanted - {"key", "name", "value"} and (named := _as_object(value)):
            value = named
        else:
            return [row for member in value for row in _follow(member, paths)] or [{}]
    rows = [{path: _leaf(value) for path, keys in paths.items() if not keys}]
    if not isinstance(value, dict):
        return rows
    for key in dict.fromkeys(keys[0] for keys in paths.values() if keys):
        name = key if key in value else next((name for name in value if plain(str(name)) == plain(key)), None)
        if name is not None:
            below = _follow(value[name], {path: keys[1:] for path, keys in paths.items() if keys[:1] == (key,)})
            if len(rows) > 1 and len(below) > 1:
                raise R4Error(f"{' and '.join(paths)} lead through different lists. Name fields of one list.")
            rows = [row | more for row in rows for more in below]
    return rows


def _leaf(value: object) -> str:
    # GA4 puts a parameter under `string_value`, `int_value` or the like.
    if isinstance(value, dict) and all(str(key).endswith("_value") for key in value):
        value = next((typed for typed in value.values() if typed is not None), None)
    return cell_text(value)


def _leaves(value: object, path: str, depth: int) -> Iterator[tuple[str, str]]:
    value = _as_object(value) or value
    if depth and isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{cell_text(key)}", depth - 1)
    elif depth and isinstance(value, list):
        for member in value:
            yield from _leaves(member, path, depth - 1)
    elif text := cell_text(value).strip():
        yield path, text


def _decoded(column: pa.ChunkedArray) -> Iterator[object]:
    for start in range(0, len(column), _ROWS_PER_CHUNK):
        part = column.slice(start, _ROWS_PER_CHUNK).cast(_with_times_as_text(column.type))
        yield from map(_opened, part.to_pylist(maps_as_pydicts="lossy"))


def _with_times_as_text(kind: pa.DataType) -> pa.DataType:
    """Python's times cannot hold Parquet's nanoseconds."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_times_as_text(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, _with_times_as_text(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_with_times_as_text(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind


def _opened(cell: object) -> object:
    """A cell of text may hold JSON."""
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return DECODER.decode(cell)
    return cell
