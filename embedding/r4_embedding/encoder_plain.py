"""Any sentence-transformers model, run by torch on the best device it finds."""

from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer
from transformers.utils import logging as transformers_logging

from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.settings import ENCODER_ALIASES, Settings
from r4_common.vectors import Floats

_MAX_TOKENS = 512


class PlainRuntime:
    def __init__(self, settings: Settings) -> None:
        self.model = _load(settings)
        self.name = f"torch on {self.model.device.type}"
        self.max_tokens = int(min(self.model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS))
        self.dimension: int = self.embed([""]).shape[1]

    def embed(self, texts: list[str]) -> Floats:
        return np.asarray(self.model.encode(texts, show_progress_bar=False), np.float32)


def _load(settings: Settings) -> SentenceTransformer:
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    name = ENCODER_ALIASES.get(settings.encoder, settings.encoder)
    folder = Path(name).expanduser()
    if folder.is_dir():
        return _open(str(folder), "Set EMBEDDING_METHOD to a folder that sentence-transformers saved.")
    if folder.is_absolute() or name.startswith("."):
        raise R4Error(f"The encoder's folder {folder} does not exist. Correct EMBEDDING_METHOD.")
    may_download = settings.may_download_encoder
    try:
        return _open(name, "Set MODEL_INTERNET=true to download it, or set EMBEDDING_METHOD to its folder.")
    except R4Error:
        if not may_download:
            raise
    log.info("Downloading the encoder %s. This happens once.", name)
    return _open(name, "Check the name and the network, or set EMBEDDING_METHOD to the model's folder.", download=True)


def _open(name: str, advice: str, download: bool = False) -> SentenceTransformer:
    try:
        # Some models are published as bfloat16, which crawls on most processors.
        return SentenceTransformer(name, local_files_only=not download, model_kwargs={"dtype": "float32"})
    # The hub client, safetensors and transformers each raise kinds of their own for a missing or damaged model.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise R4Error(f"The encoder {name} cannot be loaded ({cause}). {advice}") from error
