"""Vectors, and the compact text form in which they cross the knowledge API."""

import base64

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def to_bytes(vector: Floats) -> bytes:
    return vector.astype("<f4", copy=False).tobytes()


def from_bytes(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f4")


def to_text(vector: Floats) -> str:
    return base64.b64encode(to_bytes(vector)).decode()


def from_text(text: str) -> Floats:
    return from_bytes(base64.b64decode(text))


def unit(vectors: Floats) -> Floats:
    """Scales a vector, or each row, to length one. Zero stays zero."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))
    return scaled
