"""The web reader."""

from fastapi import FastAPI

from r4_reader.services import Services

__all__ = ["Services", "create_app"]


def create_app(services: Services) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.services = services
    return app
