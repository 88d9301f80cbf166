"""The servers of a single module, which need no store."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from fastapi import FastAPI, Response

from r4_common.settings import Settings
from r4_server.access import AUTHENTICATED, SERVICE_TOKEN, is_open
from r4_server.app import create_app

if TYPE_CHECKING:
    from r4_stream.kafka.connection import Group


def collab_app(settings: Settings) -> FastAPI:
    from r4_server.collab.dashboard.app import to_dashboard
    from r4_server.collab.mounting import mount_collab

    app = create_app(settings, "R4 collab")
    mount_collab(app)
    app.add_route("/", to_dashboard, include_in_schema=False)

    @app.get("/metrics", tags=["operation"], dependencies=SERVICE_TOKEN)
    def metrics() -> Response:
        return Response(app.state.more_metrics(), media_type="text/plain; version=0.0.4")

    return app


@contextmanager
def running_collab_app(settings: Settings) -> Iterator[FastAPI]:
    from r4_collab.upkeep.chores import kept_up

    app = collab_app(settings)
    import_module("r4_collab.recommender")
    # Or each full collection would walk the libraries, while requests wait.
    gc.freeze()
    with kept_up(app.state.collab):
        yield app


@contextmanager
def predictor_app(settings: Settings, group: "Group") -> Iterator[FastAPI]:
    from r4_stream.kafka.predictor import create_router
    from r4_stream.kafka.view import open_view

    with open_view(group) as view:
        app = create_app(settings, "R4 stream predictor", envelope=False)
        app.include_router(create_router(view, () if is_open(settings) else AUTHENTICATED))
        yield app
