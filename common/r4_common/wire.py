"""Records as they cross the knowledge API. The server and its clients share the types, and vectors go as base64."""

import json
from dataclasses import is_dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np

from r4_common import vectors

T = TypeVar("T")


def encode(value: object, allow_nan: bool = True) -> str:
    return json.dumps(value, default=_plain, allow_nan=allow_nan, separators=(",", ":"))


def encode_stored(value: object) -> bytes:
    """For what a store holds, which is neither NaN nor half of a surrogate pair."""
    return msgspec.json.encode(value, enc_hook=_plain)


def decode(data: object, kind: type[T]) -> T:
    """`data` is parsed JSON. A field that only a later release knows is passed over."""
    return msgspec.convert(data, kind, dec_hook=lambda _, text: vectors.from_text(text))


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return vectors.to_text(value)
    if not is_dataclass(value):
        raise TypeError(f"{type(value).__name__} cannot be sent as JSON")
    return vars(value)
