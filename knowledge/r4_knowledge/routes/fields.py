"""Checked values that several routes take."""

import base64
import json
from typing import Annotated

import numpy as np
from fastapi import Query
from pydantic import AfterValidator

from r4_common import vectors

Limit = Annotated[int, Query(ge=0, le=1_000_000)]
RetentionDays = Annotated[int, Query(ge=0)]


def _finite_floats(text: str) -> str:
    if not np.isfinite(vectors.from_bytes(base64.b64decode(text, validate=True))).all():
        raise ValueError("a vector holds finite numbers only")
    return text


VectorText = Annotated[str, AfterValidator(_finite_floats)]
"""Little-endian 32-bit floats, in base64."""


def _without_nan(body: object) -> object:
    json.dumps(body, default=vars, allow_nan=False)
    return body


FINITE = AfterValidator(_without_nan)
"""For records with plain floats: Python's JSON parser lets NaN and Infinity in."""
