"""What the batch models share. Each only scores; choosing the best `n` is done here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from r4_collab.arrays import Floats, Ints, Mask, best
from r4_collab.catalog import Catalog, History
from r4_collab.dataset import Dataset
from r4_collab.encoding import Encoding
from r4_collab.engine import Engine
from r4_collab.metadata import Metadata
from r4_collab.model import Query, Recommendation
from r4_collab.options import BuildOptions
from r4_collab.parts import Columns, spooled


@dataclass(frozen=True)
class Training:
    data: Dataset
    engine: Engine
    """It holds `data` as the table `events`."""
    scratch: Path
    options: BuildOptions
    metadata: Metadata
    attributes: Metadata = field(default_factory=dict)
    """The users'."""
    shelved: Sequence[str] = ()
    """The items that were ever described, in the shelf's order."""
    encoding: Encoding | None = None

    def spooled(self, sql: str, types: Sequence[DTypeLike]) -> Columns:
        """A query's result, in its order and on disk."""
        return spooled(self.scratch, types, (batch.columns for batch in self.engine.stream(sql)))


class Scores(NamedTuple):
    values: Floats
    """One for each item of the catalog. Only those above zero are offered."""
    explain: Callable[[int], str]


class ScoringModel(ABC):
    source: str
    catalog: Catalog

    @abstractmethod
    def score(self, history: History, allowed: Mask) -> Scores: ...

    @abstractmethod
    def likeness(self, item: int) -> Scores: ...

    def score_all(self, history: History, allowed: Mask) -> Scores:
        """For a model that otherwise scores only a selection of what is allowed."""
        return self.score(history, allowed)

    def barred(self, user: str | None, touched: Ints) -> Ints:
        """The items that this model never offers to a user, whatever the request allows."""
        return np.zeros(0, np.int64)

    def recommend(self, query: Query, n: int) -> list[Recommendation]:
        allowed = self.allowed(query)
        return self.choose(self.score(self.catalog.history(query.history), allowed), allowed, n)

    def similar(self, item: str, query: Query, n: int) -> list[Recommendation]:
        if (number := self.catalog.numbers.get(item)) is None:
            return []
        allowed = self.catalog.allowed(query)
        allowed[number] = False
        return self.choose(self.likeness(number), allowed, n)

    def allowed(self, query: Query) -> Mask:
        allowed = self.catalog.allowed(query)
        allowed[self.barred(query.user, self.catalog.find(event.item for event in query.history))] = False
        return allowed

    def choose(self, scores: Scores, allowed: Mask, n: int) -> list[Recommendation]:
        return [
            Recommendation(self.catalog.items[item], float(scores.values[item]), self.source, scores.explain(item))
            for item in best(scores.values, n, allowed).tolist()
        ]
