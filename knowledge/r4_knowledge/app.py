"""The knowledge application."""

from importlib.metadata import version

from fastapi import FastAPI, Response

from r4_common.settings import Settings
from r4_knowledge import contract, reading, routes
from r4_knowledge.access import SERVICE_ONLY
from r4_knowledge.envelope import add_error_handlers, ok
from r4_knowledge.guard import Guard
from r4_knowledge.store.base import Store
from r4_knowledge.tables import COUNTERS


def create_app(settings: Settings, store: Store) -> FastAPI:
    app = FastAPI(
        title="R4",
        version=version("r4-recommender"),
        description="Replies are `{code, message, data}`, with code 0 for success. Times are Unix seconds.",
        redoc_url=None,
    )
    app.state.settings, app.state.store = settings, store
    app.add_middleware(Guard, trusts_loopback=not settings.token and not settings.flag("R4_OPEN_ACCESS"))
    add_error_handlers(app)
    app.include_router(routes.router, prefix="/knowledge/v1")
    app.include_router(reading.router, prefix="/knowledge/v1")
    app.include_router(contract.router, prefix="/knowledge", tags=["upstream's contract"])

    @app.get("/healthz", tags=["operation"])
    def health() -> Response:
        """Succeeds while the store answers."""
        store.get(COUNTERS, {})
        return ok("healthy")

    @app.get("/metrics", tags=["operation"], dependencies=SERVICE_ONLY)
    def metrics() -> Response:
        from r4_knowledge.metrics import render

        return Response(render(store), media_type="text/plain; version=0.0.4")

    return app
