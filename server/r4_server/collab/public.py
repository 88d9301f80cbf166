"""What the public may ask and learn with the front key."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

from fastapi import HTTPException

from r4_collab.bodies import ForItem, ForUser, Listing, PostedEvent, ToRerank
from r4_collab.metadata import Facts
from r4_collab.model import MODEL_NAMES, Recommendation
from r4_collab.service import Answer, Service

MAX_DEPTH = 200


class PublicService:
    """Stands in for the service and its recommender, with only what `front_router` calls. Nothing else passes."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._fields = {name.strip().casefold() for name in service.settings.collab_front_fields.split(",")} - {""}

    @property
    def recommender(self) -> Self:
        return self

    def recommend(self, asked: ForUser) -> Answer:
        self._check(asked)
        if asked.unseen:
            raise HTTPException(403, "The front key may not ask for `unseen`, which shows what a user has seen.")
        return _bare(self._service.recommend(asked))

    def similar(self, asked: ForItem) -> Answer:
        self._check(asked)
        return _bare(self._service.similar(asked))

    def rerank(self, asked: ToRerank) -> Answer:
        _check_model(asked.model)
        return _bare(self._service.rerank(asked))

    def add_events(self, posted: Sequence[PostedEvent]) -> int:
        """By the server's clock, since one event from a browser's wrong one would move what is trending."""
        return self._service.add_events([event.model_copy(update={"timestamp": None}) for event in posted])

    def describe(self, items: Iterable[str]) -> list[Facts]:
        return [
            {name: value for name, value in facts.items() if name.casefold() in self._fields}
            for facts in self._service.recommender.describe(items)
        ]

    def graph_lists(self, user: str) -> tuple[str, dict[str, list[Recommendation]]]:
        request_id, lists = self._service.graph_lists(user)
        return request_id, {name: _unexplained(results) for name, results in lists.items()}

    def degrees(self, item: str, min_degree: int, user: str | None = None) -> tuple[str, list[tuple[str, int]]]:
        """A degree of 1 is one person's visit."""
        return self._service.degrees(item, max(min_degree, 2), user)

    def _check(self, asked: Listing) -> None:
        from r4_collab.filters import parse

        _check_model(asked.model)
        if asked.offset + asked.n > MAX_DEPTH:
            raise HTTPException(403, f"With the front key, `offset` and `n` may add up to {MAX_DEPTH}.")
        # A filter gives away a field's values as surely as showing them.
        for field in (parse(condition).field for condition in asked.where):
            if not {field, field.partition(".")[0]} & self._fields:
                raise HTTPException(
                    403, f"The front key may not filter by {field!r}. Add it to R4_COLLAB_FRONT_FIELDS."
                )


def _check_model(name: str | None) -> None:
    """A model from outside, such as `stream`, learns the whole log when it is first asked."""
    if name not in (None, *MODEL_NAMES):
        raise HTTPException(403, f"With the front key, choose a model from {', '.join(MODEL_NAMES)}.")


def _bare(answer: Answer) -> Answer:
    return replace(answer, results=_unexplained(answer.results))


def _unexplained(results: Sequence[Recommendation]) -> list[Recommendation]:
    """Reasons name a user's earlier items and attributes, and exact scores can be traced back to them."""
    return [result._replace(score=0.0, reason="") for result in results]
