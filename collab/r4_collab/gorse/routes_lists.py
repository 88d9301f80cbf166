"""Recommendations, neighbours and the lists that are the same for all."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Query, Request, Response
from fastapi.responses import JSONResponse

from r4_collab.bodies import MAX_ROWS, Act, ForHistory, ForItem, ForUser, Id, validated
from r4_collab.gorse.bodies import Duration, SessionFeedback
from r4_collab.gorse.site import Site
from r4_collab.metadata import published_at
from r4_collab.model import LIVE_MODELS
from r4_collab.service import Answer
from r4_common.errors import NotFoundError

_FIELD = "categories"


@dataclass(frozen=True)
class _Wanted:
    n: int
    offset: int
    categories: list[str]
    viewer: str | None
    """The user whose items a list that is not personal leaves out."""


async def _wanted(
    request: Request, n: Annotated[int, Query(ge=1, le=1000)] = 10, offset: Annotated[int, Query(ge=0, le=10_000)] = 0
) -> _Wanted:
    in_path, query = request.path_params.get("category"), request.query_params
    categories = [in_path] if in_path else list(filter(None, query.getlist("category")))
    return _Wanted(n, offset, categories, query.get("user-id") or None)


Wanted = Annotated[_Wanted, Depends(_wanted)]


def lists_router(site: Site) -> APIRouter:
    router, service = APIRouter(), site.service

    def answer(kind: type[ForUser | ForItem], wanted: _Wanted, exclude: list[str], **fields: Any) -> Answer:
        """Where R4's own routes explain that there is nothing to list, Gorse gives an empty list."""
        from r4_collab.build import NoBuildError

        where = [f"{_FIELD}={category}" for category in wanted.categories]
        asked = validated(kind, {"n": wanted.n, "offset": wanted.offset, "where": where, **fields})
        asked.exclude = exclude  # It may be longer than a caller's.
        if where:
            with service.recommender.current() as live:
                if not live.selections.passing(where).any():
                    return Answer("", [])
        try:
            return service.similar(asked) if isinstance(asked, ForItem) else service.recommend(asked)
        except NoBuildError:
            return Answer("", [])

    def personal(user: str, wanted: _Wanted) -> Answer:
        return answer(ForUser, wanted, site.feedback.shown_to(user), user=user, unseen=not site.replacement)

    def common(model: str, wanted: _Wanted) -> Answer:
        shown = site.feedback.shown_to(wanted.viewer) if wanted.viewer else []
        return answer(ForUser, wanted, shown, user=wanted.viewer, unseen=True, model=model)

    @router.get("/recommend/{user}")
    @router.get("/recommend/{user}/{category}")
    def recommend(
        user: Id,
        wanted: Wanted,
        write_back: Annotated[str, Query(alias="write-back-type")] = "",
        delay: Annotated[Duration, Query(alias="write-back-delay")] = 0,
        x_api_version: Annotated[str, Header()] = "",
    ) -> Response:
        found = personal(user, wanted)
        if write_back:
            site.feedback.write_back(write_back, user, found, wanted.offset, delay)
        return _scored(found) if x_api_version.strip() == "2" else _reply(found, [one.item for one in found.results])

    @router.get("/collaborative-filtering/{user}")
    @router.get("/collaborative-filtering/{user}/{category}")
    def recommend_with_scores(user: Id, wanted: Wanted) -> Response:
        return _scored(personal(user, wanted))

    @router.post("/session/recommend")
    @router.post("/session/recommend/{category}")
    def recommend_for_a_session(
        feedback: Annotated[list[SessionFeedback], Body(max_length=MAX_ROWS)], wanted: Wanted
    ) -> Response:
        from r4_collab.gorse.feedback import act_of

        history = [validated(Act, act_of(one, site.actions)) for one in feedback]
        return _scored(answer(ForHistory, wanted, [act.item for act in history], history=history))

    @router.get("/item/{item}/neighbors")
    @router.get("/item/{item}/neighbors/{category}")
    @router.get("/item-to-item/{name}/{item}")
    def list_neighbours(item: Id, wanted: Wanted) -> Response:
        seen = []
        if user := wanted.viewer:
            seen = [event.item for event in service.recommender.history(user)] + site.feedback.shown_to(user)
        return _scored(answer(ForItem, wanted, seen, item=item, user=user))

    @router.get("/latest")
    @router.get("/latest/{category}")
    def list_latest(wanted: Wanted) -> Response:
        found = common("latest", wanted)
        items = [result.item for result in found.results]
        dated = zip(items, map(published_at, service.recommender.describe(items)), strict=True)
        return _reply(found, [{"Id": item, "Score": seconds or 0} for item, seconds in dated])

    @router.get("/non-personalized/{name}")
    @router.get("/popular")
    @router.get("/popular/{category}")
    def list_a_leaderboard(wanted: Wanted, name: str = "") -> Response:
        """Gorse's names come from its configuration, so any name must give a list."""
        return _scored(common(name if name in (*LIVE_MODELS, "popular") else "trending", wanted))

    @router.get("/user/{user}/neighbors")
    @router.get("/user-to-user/{name}/{user}")
    def refuse_similar_users() -> Response:
        raise NotFoundError("R4 does not list similar users.")

    return router


def _scored(answer: Answer) -> Response:
    return _reply(answer, [{"Id": result.item, "Score": result.score} for result in answer.results])


def _reply(answer: Answer, content: object) -> Response:
    return JSONResponse(content, headers={"X-Request-ID": answer.request_id} if answer.request_id else None)
