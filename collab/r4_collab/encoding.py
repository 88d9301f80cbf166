"""R4's encoder, where it is installed. A cache spares each build the texts that the one before has encoded."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec

import numpy as np

from r4_collab.arrays import Floats
from r4_collab.places import VECTORS
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.files import fresh, replacing
from r4_common.settings import Settings
from r4_embedding.encoder import Encoder, load_encoder


def digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


class Encoding:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.name = settings, settings.model_name
        self.trouble = "the embedding extra is not installed"

    @cached_property
    def encoder(self) -> Encoder | None:
        try:
            return load_encoder(self._settings) if find_spec("sentence_transformers") else None
        except R4Error as error:
            log.warning("Items are compared by their words alone. %s", error)
            self.trouble = "the encoder did not load"
            return None

    def vectors(self, texts: Sequence[str]) -> Floats | None:
        """The cache then holds these texts and no others."""
        digests, held = list(map(digest, texts)), self._cached()
        if new := {key: text for key, text in zip(digests, texts, strict=True) if key not in held}:
            if not self.encoder:
                return None
            held.update(zip(new, self.encoder.encode(list(new.values())).astype(np.float16), strict=True))
            del self.encoder  # the rest of the build can use its memory
        vectors = np.array([held[key] for key in digests])
        if new:
            with replacing(VECTORS.file(self._settings)) as draft, draft.open("wb") as file:
                np.savez(file, encoder=self.name, digests=digests, vectors=vectors)
        return vectors.astype(np.float32)

    def _cached(self) -> dict[int, Floats]:
        path = VECTORS.file(self._settings)
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(fresh(path)) as stored:
            if stored["encoder"] == self.name:
                return dict(zip(stored["digests"].tolist(), stored["vectors"], strict=True))
        return {}
