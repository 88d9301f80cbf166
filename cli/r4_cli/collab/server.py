"""The collaborative routes as an application of their own, which needs no store."""

import hmac
from importlib.metadata import version
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from r4_cli.extra_models import extra_models
from r4_collab.routes import create_router
from r4_common.settings import Settings
from r4_knowledge.access import is_open
from r4_knowledge.envelope import add_error_handlers, ok
from r4_knowledge.guard import Guard

_bearer = HTTPBearer(auto_error=False, description="R4_TOKEN")


def create_app(settings: Settings) -> FastAPI:
    async def require_token(given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> None:
        token = given.credentials if given else ""
        if not (is_open(settings) or hmac.compare_digest(token.encode(), (settings.token or "").encode())):
            raise HTTPException(401, "This needs the token. Send `Authorization: Bearer` with the value of R4_TOKEN.")

    app = FastAPI(title="R4 collab", version=version("r4-recommender"), redoc_url=None)
    app.add_middleware(Guard, trusts_loopback=not settings.token and not settings.flag("R4_OPEN_ACCESS"))
    add_error_handlers(app)
    app.include_router(create_router(settings, extra_models(settings)), dependencies=[Depends(require_token)])

    @app.get("/healthz", tags=["operation"])
    def health() -> Response:
        return ok("healthy")

    return app
