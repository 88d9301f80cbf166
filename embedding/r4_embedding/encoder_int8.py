"""Runs the int8 copy of an encoder on ONNX Runtime, without torch.

Each text is run alone, one to a core. Nothing is padded, and since activations are quantised by the range of
one text, a vector never depends on the texts encoded beside it.
"""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np

from r4_common.cores import usable_cores
from r4_common.vectors import Floats, unit
from r4_embedding.centring import centred
from r4_embedding.runtime import Conventions
from r4_embedding.tokenizing import narrow_tokenizer, whole_tokenizer

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

FORMAT_VERSION = 2
GRAPH, WORDS, TOKENIZER, PROBES = "layers.onnx", "words.npy", "tokenizer.json", "probes.json"
CONVENTIONS = "conventions.json"
MIN_MEAN_COSINE = 0.985
# Centring takes away what the copy and the original share, which leaves their differences larger.
MIN_CENTRED_COSINE = 0.96


class DamagedCopyError(Exception):
    """The copy is missing, or cannot be read."""


class Int8Runtime:
    name = "int8 on cpu"

    def __init__(self, folder: Path, only_for: Sequence[str] = ()) -> None:
        """It loads much faster if it is told which queries it will get."""
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        # The graph is written fused already, and the optimiser's SkipLayerNormalization is slower than its parts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._probes: dict[str, list[float]] = json.loads((folder / PROBES).read_bytes())
            self.conventions = msgspec.json.decode((folder / CONVENTIONS).read_bytes(), type=Conventions)
            # Mapped, so that only the words in use take memory.
            self._words = np.asarray(np.load(folder / WORDS, mmap_mode="r"))
            file, queries = folder / TOKENIZER, [self.conventions.query_prefix + text for text in only_for]
            tokenizer = narrow_tokenizer(file, [*queries, *self._probes]) if queries else whole_tokenizer(file)
            self._session = onnxruntime.InferenceSession(folder / GRAPH, options, ["CPUExecutionProvider"])
        # Both libraries raise a bare Exception for a file that they cannot parse.
        except Exception as error:
            raise DamagedCopyError(error) from error
        self.dimension: int = self._words.shape[1]
        self._tokenize, self.max_tokens = tokenizer

    def embed(self, texts: list[str], prefix: str = "") -> Floats:
        with ThreadPoolExecutor(usable_cores()) as pool:
            return np.stack(list(pool.map(self._embed_one, (prefix + text for text in texts))))

    def agrees_with_original(self) -> bool:
        """Asked on every load, as the copy may have been made on another kind of processor."""
        originals = unit(np.array(list(self._probes.values()), np.float32))
        copies = unit(self.embed(list(self._probes)))
        common = np.array(self.conventions.common or [0] * self.dimension, np.float32)
        return bool(
            (copies * originals).sum(axis=1).mean() >= MIN_MEAN_COSINE
            and (centred(copies, common) * centred(originals, common)).sum(axis=1).mean() >= MIN_CENTRED_COSINE
        )

    def _embed_one(self, text: str) -> Floats:
        words = self._words[self._tokenize(text)]
        vector: Floats = self._session.run(None, {"words": words[np.newaxis]})[0][0]
        return vector
