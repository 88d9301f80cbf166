"""What runs an encoder."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from r4_common.vectors import Floats
from r4_embedding.bare_subjects import BARE_SUBJECTS, without_bareness
from r4_embedding.centring import centred


class Runtime(Protocol):
    name: str
    dimension: int
    max_tokens: int

    def embed(self, texts: list[str]) -> Floats: ...


@dataclass(frozen=True)
class Conventions:
    """What is done before and after the model."""

    query_prefix: str
    document_prefix: str
    common: list[float]
    """For `centred`. Empty leaves the vectors as they are."""


class Model(Protocol):
    name: str
    dimension: int
    max_tokens: int
    conventions: Conventions

    def embed(self, texts: list[str], prefix: str = "") -> Floats: ...


class ModelRuntime:
    """Runs a model by its conventions, for either documents or queries."""

    def __init__(self, model: Model, for_queries: bool = False) -> None:
        self.name, self.dimension, self.max_tokens = model.name, model.dimension, model.max_tokens
        self._model, self._for_queries = model, for_queries
        self._prefix = model.conventions.query_prefix if for_queries else model.conventions.document_prefix
        self._common = np.array(model.conventions.common, np.float32)

    def embed(self, texts: list[str]) -> Floats:
        vectors = self._embedded(texts)
        return without_bareness(vectors, self._embedded(list(BARE_SUBJECTS))) if self._for_queries else vectors

    def _embedded(self, texts: list[str]) -> Floats:
        vectors = self._model.embed(texts, self._prefix)
        return centred(vectors, self._common) if len(self._common) else vectors
