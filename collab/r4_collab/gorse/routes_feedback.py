"""Inserting, listing and deleting feedback."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import JSONResponse

from r4_collab.bodies import MAX_ROWS, Id
from r4_collab.gorse.actions import Kind
from r4_collab.gorse.bodies import Feedback
from r4_collab.gorse.site import PageSize, Site, affected, page
from r4_common.errors import NotFoundError


def feedback_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.post("/feedback")
    @router.put("/feedback")
    def insert(request: Request, feedback: Annotated[list[Feedback], Body(max_length=MAX_ROWS)]) -> Response:
        site.feedback.add(feedback, overwrite=request.method == "PUT")
        return affected(len(feedback))

    @router.get("/feedback")
    @router.get("/feedback/{feedback_type}")
    def list_all(feedback_type: str | None = None, cursor: str = "", n: PageSize = 10) -> Response:
        key = ("FeedbackType", "UserId", "ItemId")
        return page("Feedback", key, cursor, n, lambda after: site.feedback.past(feedback_type, after=after))

    @router.get("/user/{user}/feedback")
    @router.get("/user/{user}/feedback/{feedback_type}")
    def list_a_users(user: Id, feedback_type: str | None = None) -> Response:
        kind = Kind.parse(feedback_type) if feedback_type else None
        rows = site.feedback.past(kind.type if kind else None, user)
        return JSONResponse([row for row in rows if not kind or kind.holds(row["FeedbackType"], row["Value"])])

    @router.get("/item/{item}/feedback")
    @router.get("/item/{item}/feedback/{feedback_type}")
    def list_an_items(item: Id, feedback_type: str | None = None) -> Response:
        return JSONResponse(site.feedback.find(feedback_type, item=item))

    @router.get("/feedback/{user}/{item}")
    def list_a_pairs(user: Id, item: Id) -> Response:
        return JSONResponse(site.feedback.find(None, user, item))

    @router.get("/feedback/{feedback_type}/{user}/{item}")
    def read(feedback_type: str, user: Id, item: Id) -> Response:
        if not (found := site.feedback.find(feedback_type, user, item)):
            raise NotFoundError(f"There is no feedback {feedback_type!r} of {user!r} on {item!r}.")
        return JSONResponse(found[0])

    @router.delete("/feedback/{user}/{item}")
    @router.delete("/feedback/{feedback_type}/{user}/{item}")
    def delete(user: Id, item: Id, feedback_type: str | None = None) -> Response:
        return affected(site.feedback.delete(feedback_type, user, item))

    return router
