"""Opens a sentence-transformers model from a folder or the hub, and only a whole one."""

import os
from pathlib import Path

from huggingface_hub import try_to_load_from_cache
from sentence_transformers import SentenceTransformer
from transformers.utils import logging as transformers_logging

from r4_common.console import log
from r4_common.encoders import ENCODER_ALIASES
from r4_common.errors import R4Error
from r4_common.settings import Settings

_MODULES, _TOKENIZER_CONFIG = "modules.json", "tokenizer_config.json"
# The table of word vectors may be padded, but never to twice the vocabulary.
_LEAST_VOCABULARY_SHARE = 0.5


def open_model(settings: Settings) -> SentenceTransformer:
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    name = ENCODER_ALIASES.get(settings.encoder, settings.encoder)
    folder = Path(name).expanduser()
    if folder.is_dir():
        advice = "Set EMBEDDING_METHOD to a folder that sentence-transformers saved."
        return _open(str(folder), advice, _lacking_in_folder(folder))
    if folder.is_absolute() or name.startswith("."):
        raise R4Error(f"The encoder's folder {folder} does not exist. Correct EMBEDDING_METHOD.")
    may_download = settings.may_download_encoder
    try:
        advice = "Set MODEL_INTERNET=true to download it, or set EMBEDDING_METHOD to its folder."
        return _open(name, advice, _lacking_in_cache(name))
    except R4Error:
        if not may_download:
            raise
    log.info("Downloading the encoder %s. This happens once.", name)
    advice = "Check the name and the network, or set EMBEDDING_METHOD to the model's folder."
    return _open(name, advice, [], download=True)


def _lacking_in_folder(folder: Path) -> list[str]:
    """Without these files the libraries guess the pooling and the kind of tokenizer, and say nothing."""
    if not (folder / "sentence_bert_config.json").exists() and not any(folder.glob("*_Pooling")):
        return []
    return [file for file in (_MODULES, _TOKENIZER_CONFIG) if not (folder / file).exists()]


def _lacking_in_cache(name: str) -> list[str]:
    """The cache also remembers which files a model does not have."""
    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    repositories = [name] if "/" in name else [name, f"sentence-transformers/{name}"]
    try:
        return [
            file
            for file in (_MODULES, _TOKENIZER_CONFIG)
            if all(try_to_load_from_cache(repository, file, cache) is None for repository in repositories)
        ]
    except ValueError as error:
        raise R4Error(f"The encoder {name} is no folder and no model's name. Correct EMBEDDING_METHOD.") from error


def _open(name: str, advice: str, lacking: list[str], download: bool = False) -> SentenceTransformer:
    if lacking:
        raise R4Error(f"The encoder {name} cannot be loaded (it lacks {' and '.join(lacking)}). {advice}")
    try:
        # Some models are published as bfloat16, which crawls on most processors.
        model = SentenceTransformer(name, local_files_only=not download, model_kwargs={"dtype": "float32"})
    # The hub client, safetensors and transformers each raise kinds of their own for a missing or damaged model.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise R4Error(f"The encoder {name} cannot be loaded ({cause}). {advice}") from error
    if _lacks_vocabulary(model):
        raise R4Error(f"The encoder {name} cannot be loaded (it lacks its tokenizer's vocabulary). {advice}")
    return model


def _lacks_vocabulary(model: SentenceTransformer) -> bool:
    """transformers then makes a tokenizer that knows no word, and every text gets much the same vector."""
    words = getattr(getattr(model.transformers_model, "config", None), "vocab_size", 0)
    return bool(words) and len(model.tokenizer) < words * _LEAST_VOCABULARY_SHARE
