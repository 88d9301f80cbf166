"""Any sentence-transformers model, run by torch on the best device it finds."""

import re
from pathlib import Path

import numpy as np

from r4_common.console import log
from r4_common.encoders import ENCODER_ALIASES, is_centred
from r4_common.settings import Settings
from r4_common.vectors import Floats
from r4_embedding.centring import common_part, mean_cosine
from r4_embedding.model_files import open_model
from r4_embedding.reference_texts import REFERENCE_TEXTS
from r4_embedding.runtime import Conventions

_MAX_TOKENS = 512
# It could read 512, but that takes four times as long for a page.
_TOKENS_BY_NAME = {"granite_v1": 128}
# E5 asks for its prefixes in its model card only. Its instruction-tuned relatives want others.
_E5 = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)", re.IGNORECASE)
_E5_PROMPTS = {"query": "query: ", "passage": "passage: "}
_HIGHEST_HARMLESS_COSINE = 0.25


class PlainRuntime:
    def __init__(self, settings: Settings) -> None:
        self.model = open_model(settings)
        if settings.model_name in _TOKENS_BY_NAME:
            self.model.max_seq_length = _TOKENS_BY_NAME[settings.model_name]
        self.name = f"torch on {self.model.device.type}"
        self.max_tokens = int(min(self.model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS))
        self.dimension: int = self.embed([""]).shape[1]
        self.conventions = self._conventions(settings)

    def embed(self, texts: list[str], prefix: str = "") -> Floats:
        return np.asarray(self.model.encode(texts, prompt=prefix, show_progress_bar=False), np.float32)

    def _conventions(self, settings: Settings) -> Conventions:
        prompts = {role: prompt for role, prompt in self.model.prompts.items() if prompt}
        if not prompts and _E5.search(Path(settings.encoder).name):
            prompts = _E5_PROMPTS
        default = prompts.get(self.model.default_prompt_name or "", "")
        query = prompts.get("query", default)
        if is_centred(settings.model_name):
            document = next((prompts[role] for role in ("document", "passage", "corpus") if role in prompts), default)
            return Conventions(query, document, common_part(self.embed(list(REFERENCE_TEXTS), document)).tolist())
        if settings.model_name not in ENCODER_ALIASES and self._needs_centring(default):
            log.warning(
                "Vectors named %s are kept as the model gives them, and it makes unrelated articles look alike."
                " Unless another program shares them, set SYNC_MODEL_NAME=%s-centred.",
                *[settings.model_name] * 2,
            )
        return Conventions(query, default, [])

    def _needs_centring(self, prefix: str) -> bool:
        return mean_cosine(self.embed(list(REFERENCE_TEXTS), prefix)) > _HIGHEST_HARMLESS_COSINE
