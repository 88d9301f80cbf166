"""The one place where both servers get their collaborative routes."""

from fastapi import FastAPI

from r4_collab.gorse.app import GorseApi
from r4_collab.routes import front_router
from r4_collab.routes_control import control_router
from r4_collab.service import Service
from r4_server.access import SERVICE_TOKEN, is_open
from r4_server.collab.dashboard.app import mount_dashboard
from r4_server.collab.front import FrontDoor, front_keys
from r4_server.collab.metrics import Metered, Metrics
from r4_server.extra_models import extra_models


def mount_collab(app: FastAPI) -> Service:
    """A server that listens runs `kept_up` on the service too."""
    settings = app.state.settings
    app.state.collab = service = Service(settings, extra_models(settings))
    for router in (front_router(service), control_router(service)):
        app.include_router(router, dependencies=SERVICE_TOKEN)
    app.router.routes.append(GorseApi(service, is_open(settings)))
    mount_dashboard(app, service)
    if keys := front_keys(settings):
        app.add_middleware(FrontDoor, service, keys)
    metrics = Metrics(service)
    app.add_middleware(Metered, metrics)
    app.state.more_metrics = metrics.render
    return service
