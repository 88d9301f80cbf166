"""Answers over HTTP from a view that follows the group's table."""

import hmac
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from r4_common.console import log
from r4_stream.kafka.view import View
from r4_stream.model import Prediction

MAX_TOP = 1000

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_Id = Annotated[str, Query(min_length=1)]


def create_app(view: View, token: str | None, hosts: list[str]) -> FastAPI:
    """Answers under the names in `hosts`, where "*" stands for any."""
    stop = threading.Event()
    follower = threading.Thread(target=_follow, args=(view, stop), name="view", daemon=True)

    @asynccontextmanager
    async def following(_: FastAPI) -> AsyncIterator[None]:
        follower.start()
        yield
        stop.set()
        follower.join()

    async def authorised(credentials: _Bearer) -> None:
        given = credentials.credentials if credentials else ""
        if token and not hmac.compare_digest(given.encode(), token.encode()):
            raise HTTPException(401, "Send R4_TOKEN as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})

    app = FastAPI(title="R4 stream predictor", lifespan=following, redoc_url=None)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)

    @app.get("/healthz")
    async def alive() -> dict[str, bool]:
        if not follower.is_alive():
            raise HTTPException(503, "The predictor no longer follows the table. See its log, and restart it.")
        return {"ok": True}

    @app.get("/readyz")
    async def ready() -> dict[str, bool]:
        await alive()
        if not view.ready:
            raise HTTPException(503, "The predictor is still reading the table. Try again shortly.")
        return {"ok": True}

    answers = APIRouter(dependencies=[Depends(authorised), Depends(ready)])

    @answers.get("/predict")
    def predict(user: _Id, item: _Id) -> Prediction:
        with view.lock:
            return view.model.predict(user, item)

    @answers.get("/top")
    def top(
        user: _Id,
        exclude: Annotated[list[str], Query(default_factory=list)],
        n: Annotated[int, Query(ge=1, le=MAX_TOP)] = 10,
    ) -> list[Prediction]:
        with view.lock:
            return view.model.top(user, n, exclude)

    @answers.get("/status")
    def status() -> dict[str, int | float | None]:
        with view.lock:
            return view.model.summary()

    app.include_router(answers)
    return app


def _follow(view: View, stop: threading.Event) -> None:
    try:
        while not stop.is_set():
            view.poll(0.1)
    except Exception:
        log.exception("The predictor stopped following the table.")
