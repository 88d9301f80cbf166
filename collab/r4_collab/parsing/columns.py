"""Finds the columns of a log by their names, and reads them as text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from r4_collab.read_options import ReadOptions
from r4_common.errors import R4Error


def _with_ids(nouns: str) -> list[str]:
    return [noun + ending for noun in nouns.split() for ending in ("id", "")]


_USERS = "user customer visitor person reader member client account actor"
_ACTIONS = (
    "action actiontype eventtype eventname feedbacktype interactiontype event behavior behaviour behaviortype"
    " behaviourtype interaction type"
)
_OTHER_ITEMS = "article content movie book track video repo page"
# Of several in one file, the earliest here wins.
_SPELLINGS = {
    "user": [*_with_ids(_USERS), "uid", "username", "userpseudoid", "anonymousid"],
    "item": ["itemid", "item", "productid", "sku", "asin", "iid", "product", *_with_ids(_OTHER_ITEMS), "url"],
    "action": _ACTIONS.split(),
    "time": "timestamp eventtime datetime createdat eventtimestamp timestampms unixtime ts date time".split(),  # noqa: SIM905
    "score": ["score", "rating", "stars", "eventvalue"],
}


def given_columns(options: ReadOptions) -> dict[str, str]:
    given = {role: getattr(options, f"{role}_column") for role in _SPELLINGS}
    return {role: column for role, column in given.items() if column is not None}


@lru_cache(4096)
def plain(name: str) -> str:
    # RecBole writes a type after a colon, as in `user_id:token`.
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().lower())


def index_of(column: str, names: Sequence[str]) -> int | None:
    if column in names:
        return names.index(column)
    return next((index for index, name in enumerate(names) if plain(name) == plain(column)), None)


def match_columns(names: Sequence[str], options: ReadOptions) -> dict[str, int]:
    """The index of each role's column, for the roles that have one."""
    plain_names = [plain(name) for name in names]
    found = {}
    given = given_columns(options)
    for role, column in given.items():
        if (index := index_of(column, names)) is not None:
            found[role] = index
        elif column.isdecimal() and int(column) < len(names):
            found[role] = int(column)
    for role in (role for role in _SPELLINGS if role not in given):
        indexes = (plain_names.index(spelling) for spelling in _SPELLINGS[role] if spelling in plain_names)
        if (index := next((index for index in indexes if index not in found.values()), None)) is not None:
            found[role] = index
    return found


def find_columns(names: Sequence[str], options: ReadOptions, required: Sequence[str]) -> dict[str, int]:
    found = match_columns(names, options)
    given = given_columns(options)
    for role in (*required, *given):
        if role not in found:
            wanted = f"column {given[role]!r}" if role in given else f"{role} column"
            raise R4Error(
                f"there is no {wanted} among {', '.join(names)[:200]}. Name it with --{role}-column: a name, a dotted"
                " path to a nested field, or its number from 0 if the file has no header."
                + (" If the columns have run together, set --delimiter." if len(names) == 1 else "")
            )
    for role, index in found.items():
        if role not in given and [name.strip() for name in names].count(names[index].strip()) > 1:
            raise R4Error(f"two columns are called {names[index]!r}. Rename one of them.")
    return found


def find_item_column(names: Sequence[str], options: ReadOptions) -> int:
    return find_columns(names, for_items(names, options), ("item",))["item"]


def find_user_column(names: Sequence[str], options: ReadOptions) -> int:
    """In a table of users, a column called `id` will do."""
    if not options.user_column and "user" not in match_columns(names, options) and "id" in map(plain, names):
        options = replace(options, user_column="id")
    return find_columns(names, options, ("user",))["user"]


def for_items(names: Sequence[str], options: ReadOptions) -> ReadOptions:
    """In a table of items, and only there, a column called `id` names the item."""
    plain_names = [plain(name) for name in names]
    has_own = any(name.endswith("id") and name in plain_names for name in _SPELLINGS["item"]) or "item" in plain_names
    return (
        replace(options, item_column="id") if "id" in plain_names and not (has_own or options.item_column) else options
    )


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type) and pc.all(pc.equal(column, pc.floor(column))).as_py():
        # pandas stores whole numbers as floats once one is missing.
        column = column.cast(pa.decimal128(38, 0))
    return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")


def holds(column: pa.ChunkedArray, *parts: bytes) -> bool:
    """Searches the column's bytes as a whole, which is much quicker than cell by cell."""
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(part in text for text in texts for part in parts)
