"""The collaborative routes as an application of their own, which needs no store."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Response
from fastapi.security import HTTPBearer

from r4_cli.extra_models import extra_models
from r4_collab.routes import create_router
from r4_common.settings import Settings
from r4_knowledge.access import token_holder
from r4_knowledge.envelope import add_error_handlers, ok
from r4_knowledge.guard import Guard


def create_app(settings: Settings) -> FastAPI:
    app = FastAPI(title="R4 collab", version=version("r4-recommender"), redoc_url=None)
    app.state.settings, app.state.store = settings, None
    app.add_middleware(Guard, trusts_loopback=not settings.token and not settings.flag("R4_OPEN_ACCESS"))
    add_error_handlers(app)
    # The first puts the token in the API's docs. Without a store, the second lets only R4_TOKEN through.
    guarded = [Depends(HTTPBearer(auto_error=False, description="R4_TOKEN")), Depends(token_holder)]
    app.include_router(create_router(settings, extra_models(settings)), dependencies=guarded)

    @app.get("/healthz", tags=["operation"])
    def health() -> Response:
        return ok("healthy")

    return app
