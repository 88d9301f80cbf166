"""The servers of a single module, which need no store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fastapi import FastAPI

from r4_common.settings import Settings
from r4_server.access import AUTHENTICATED, is_open
from r4_server.app import create_app
from r4_server.extra_models import extra_models

if TYPE_CHECKING:
    from r4_stream.kafka.connection import Group


def collab_app(settings: Settings) -> FastAPI:
    from r4_collab.routes import front_router
    from r4_collab.routes_control import control_router
    from r4_collab.service import Service

    app, service = create_app(settings, "R4 collab"), Service(settings, extra_models(settings))
    for router in (front_router(service), control_router(service)):
        app.include_router(router, dependencies=AUTHENTICATED)
    return app


@contextmanager
def predictor_app(settings: Settings, group: "Group") -> Iterator[FastAPI]:
    from r4_stream.kafka.predictor import create_router
    from r4_stream.kafka.view import open_view

    with open_view(group) as view:
        app = create_app(settings, "R4 stream predictor", envelope=False)
        app.include_router(create_router(view, () if is_open(settings) else AUTHENTICATED))
        yield app
