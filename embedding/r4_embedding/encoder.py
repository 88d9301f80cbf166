"""Text to unit vectors. Importing this module loads no model and no heavy library."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from r4_common.console import progress
from r4_common.settings import Settings
from r4_common.vectors import Floats, unit
from r4_embedding.runtime import Model, ModelRuntime, Runtime

MAX_TEXT_CHARACTERS = 4000
_CHARACTERS_PER_TOKEN = 10
_TEXTS_PER_STEP = 256
_SENTENCE_ENDS = tuple(".!?:…。！？")
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


@dataclass(frozen=True)
class Encoder:
    runtime: Runtime
    query_runtime: Runtime | None = None

    def encode_queries(self, texts: Sequence[str]) -> Floats:
        """For what a reader asks for, which some models want to be told from what answers it."""
        return Encoder(self.query_runtime or self.runtime).encode(texts)

    def encode(self, texts: Sequence[str]) -> Floats:
        """One unit row for each text, from as much of its start as the model reads."""
        length = min(MAX_TEXT_CHARACTERS, self.runtime.max_tokens * _CHARACTERS_PER_TOKEN)
        vectors = np.empty((len(texts), self.runtime.dimension), np.float32)
        # Texts of like length go together, which spares a GPU its padding.
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        with progress("Encoding", len(texts)) as advance:
            for start in range(0, len(order), _TEXTS_PER_STEP):
                rows = order[start : start + _TEXTS_PER_STEP]
                vectors[rows] = unit(self.runtime.embed([_start_of(texts[row], length) for row in rows]))
                advance(len(rows))
        return vectors


def article_text(title: str, text: str) -> str:
    """What is encoded for an article: its title once, then the start of its text."""
    title, text = (" ".join(part[:MAX_TEXT_CHARACTERS].split()) for part in (title, text))
    if text.startswith(title):
        return text
    stop = "" if not text or title.endswith(_SENTENCE_ENDS) else "."
    return f"{title}{stop} {text}".rstrip()


def load_encoder(settings: Settings) -> Encoder:
    model = _load_model(settings)
    return Encoder(ModelRuntime(model), ModelRuntime(model, for_queries=True))


def _load_model(settings: Settings) -> Model:
    """On the GPU if there is one, else as an int8 copy where the model allows it, else as it was published."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if settings.plain_encoder or _has_gpu():
        from r4_embedding.encoder_plain import PlainRuntime

        return PlainRuntime(settings)

    from r4_embedding.encoder_cache import fastest_on_cpu

    return fastest_on_cpu(settings)


def _start_of(text: str, length: int) -> str:
    # Tokenisers refuse the lone surrogates that JSON can carry.
    return text[:length].encode(errors="replace").decode().strip()


def _has_gpu() -> bool:
    # Importing torch takes seconds, so it is asked only where there is a sign of a GPU.
    if not (
        sys.platform == "darwin" or shutil.which("nvidia-smi") or any(map(Path.exists, map(Path, _GPU_DEVICE_FILES)))
    ):
        return False
    import torch

    return torch.accelerator.is_available()
