"""The HTTP routes for lists and events. Whoever mounts them checks the token and turns an `R4Error` into a reply."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from r4_collab.bodies import MAX_ROWS, ForHistory, ForItem, ForUser, Id, Listing, PostedEvent, ToRerank
from r4_collab.model import Recommendation
from r4_collab.service import Answer, Service
from r4_common.envelope import ok


def front_router(service: Service) -> APIRouter:
    """What a shop front needs."""
    router = APIRouter(tags=["collaborative"])

    def described(results: Sequence[Recommendation], offset: int = 0) -> list[dict[str, object]]:
        metadata = service.recommender.describe(result.item for result in results)
        ranked = enumerate(zip(results, metadata, strict=True), offset + 1)
        return [{**result._asdict(), "rank": rank, "metadata": facts} for rank, (result, facts) in ranked]

    def page(answer: Answer, asked: Listing) -> Response:
        following = asked.offset + asked.n if len(answer.results) == asked.n else None
        items = described(answer.results, asked.offset)
        return ok({"items": items, "next_offset": following} | _marks(answer))

    @router.get("/collab/recommendations")
    def recommend_for_a_user_or_basket(asked: Annotated[ForUser, Query()]) -> Response:
        return page(service.recommend(asked), asked)

    @router.post("/collab/recommendations")
    def recommend_for_a_history(asked: ForHistory) -> Response:
        """The history and the attributes count for this request alone, and are not stored."""
        return page(service.recommend(asked), asked)

    @router.get("/collab/similar")
    def list_similar_items(asked: Annotated[ForItem, Query()]) -> Response:
        return page(service.similar(asked), asked)

    @router.post("/collab/rerank")
    def order_the_callers_items(asked: ToRerank) -> Response:
        """Such as search results. Only rules and deletion drop any."""
        answer = service.rerank(asked)
        return ok({"items": described(answer.results)} | _marks(answer))

    @router.get("/collab/graph-lists")
    def list_specific_and_general_items(user: Id) -> Response:
        request_id, lists = service.graph_lists(user)
        return ok({name: described(results) for name, results in lists.items()} | {"request_id": request_id})

    @router.get("/vav")
    def list_viewed_also_viewed(item_id: Id, min_degree: int = 1, user: Id | None = None) -> Response:
        """`user` serves only to measure. The request id is in the header `R4-Request-Id`."""
        request_id, degrees = service.degrees(item_id, min_degree, user)
        reply = ok([{"item_id": item, "degree": degree} for item, degree in degrees])
        reply.headers["R4-Request-Id"] = request_id
        return reply

    @router.post("/collab/events")
    def add_events(events: Annotated[list[PostedEvent], Body(max_length=MAX_ROWS)]) -> Response:
        """All are stored, or none. They count in the next request. `added` leaves out those whose id is known."""
        return ok({"added": service.add_events(events)})

    return router


def _marks(answer: Answer) -> dict[str, object]:
    return {"request_id": answer.request_id, "experiments": answer.experiments}
