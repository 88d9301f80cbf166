"""Which encoder an installation uses, and the name under which its vectors are stored.

A name stands for one way of making vectors for good. Whatever changes that way needs a new name.
"""

import re
import zlib
from contextlib import suppress
from pathlib import Path

DEFAULT_ENCODER = "granite_v1"
EARLIER_DEFAULT_ENCODER = "bert_v3"
ENCODER_ALIASES = {
    "bert_v2": "sentence-transformers/all-MiniLM-L6-v2",
    "bert_v3": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "granite_v1": "ibm-granite/granite-embedding-107m-multilingual",
}
_CENTRED = "-centred"


def default_encoder(juicefs_root: Path, has_provider: bool) -> str:
    """Providers do not offer the default's vectors, and a home that began with the earlier default keeps it."""
    with suppress(OSError):  # whatever needs the volume says what is wrong with it
        if has_provider or any(juicefs_root.glob(f"entry/*/*/{EARLIER_DEFAULT_ENCODER}")):
            return EARLIER_DEFAULT_ENCODER
    return DEFAULT_ENCODER


def name_for(model: str) -> str:
    """For a model whose own name or path cannot be a folder's."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", Path(model).name).strip("-")[:46] or "model"
    return f"{readable}-{zlib.crc32(model.rstrip('/').encode()):08x}{_CENTRED}"


def is_centred(model_name: str) -> bool:
    """Other names are shared with providers or earlier releases, so their vectors are the model's own."""
    return model_name == "granite_v1" or model_name.endswith(_CENTRED)
