"""A node has no way out to the model hub, so its pods find their encoder downloaded."""

import shutil
from pathlib import Path

from r4_common.encoders import ENCODER_ALIASES


def downloaded(alias, cache):
    """Leaves that encoder in the folder as a step leaves it in XDG_CACHE_HOME, not yet converted."""
    from huggingface_hub import snapshot_download

    wanted = ["*.json", "*.model", "vocab.txt", "model.safetensors"]
    repository = Path(snapshot_download(ENCODER_ALIASES[alias], allow_patterns=wanted)).parents[1]
    shutil.copytree(repository, cache / "huggingface" / "hub" / repository.name, ignore=shutil.ignore_patterns("blobs"))
    return cache
