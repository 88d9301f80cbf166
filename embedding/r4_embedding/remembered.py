"""Vectors of texts that knowledge has no place for, kept in a file so that each is encoded once."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from r4_common.files import replacing
from r4_common.vectors import Floats

_FORMAT = 1


def encode_once(
    texts: Sequence[str], file: Path, encode: Callable[[list[str]], Floats], spare: int = 0
) -> list[Floats]:
    """The file belongs to one encoder. Beside these texts it keeps up to `spare` earlier ones."""
    digests = [hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32].encode() for text in texts]
    known = _load(file)
    if new := {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in known}:
        known.update(zip(new, encode(list(new.values())), strict=True))
        wanted = dict.fromkeys(digests)
        kept = [*wanted, *[digest for digest in known if digest not in wanted][:spare]]
        with replacing(file) as draft, draft.open("wb") as out:
            np.savez(out, format=_FORMAT, digests=np.array(kept), vectors=np.array([known[key] for key in kept]))
    return [known[digest] for digest in digests]


def _load(file: Path) -> dict[bytes, Floats]:
    """A cache that is missing, damaged or of another format is filled again."""
    try:
        with file.open("rb") as opened, np.load(opened) as stored:
            if stored["format"] == _FORMAT:
                return dict(zip(stored["digests"].tolist(), stored["vectors"], strict=True))
    except (FileNotFoundError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        pass
    return {}
