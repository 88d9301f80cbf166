"""The application below `/api`. It has Gorse's key and Gorse's errors, which are plain text."""

import hmac
import re

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Match, Mount
from starlette.types import ASGIApp, Receive, Scope, Send

from r4_collab.gorse.routes_catalog import items_router, users_router
from r4_collab.gorse.routes_feedback import feedback_router
from r4_collab.gorse.routes_lists import lists_router
from r4_collab.gorse.site import Site
from r4_collab.service import Service
from r4_common.console import log
from r4_common.errors import DamagedFileError, NotFoundError, R4Error, describe, is_disk_full

_HEALTH = ("/health/live", "/health/ready")
_EXPLAINED = (HTTPException, RequestValidationError, UnicodeEncodeError, RecursionError, R4Error, OSError)


class GorseApi(Mount):
    """A route for a server's application. With `is_open`, a request needs no key."""

    def __init__(self, service: Service, is_open: bool) -> None:
        app, site = FastAPI(openapi_url=None, redirect_slashes=False), Site(service)
        for router in (lists_router(site), feedback_router(site), items_router(service), users_router(service)):
            app.include_router(router)
        for path in _HEALTH:
            app.get(path)(_health)
        for kind in _EXPLAINED:
            app.add_exception_handler(kind, _explain)
        app.add_middleware(_Door, None if is_open else service.settings.token)
        if not is_open:
            # As in Gorse, a page of any site may call, but only where it needs the key to get an answer.
            app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])
        super().__init__("/api", app)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        # The reader answers feed apps there.
        if re.match(r"/api/greader\.php(/|$)", scope["path"].removeprefix(scope.get("root_path", ""))):
            return Match.NONE, {}
        return super().matches(scope)


class _Door:
    """Asks for the key before a body is read."""

    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            # Clients write an empty category as `/recommend/USER/`.
            scope["path"] = scope["path"].removesuffix("/")
            if not (scope["path"].removeprefix(scope["root_path"]) in _HEALTH or self._admits(Headers(scope=scope))):
                await PlainTextResponse("unauthorized: send R4_TOKEN as X-API-Key.", 401)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _admits(self, headers: Headers) -> bool:
        given = headers.get("x-api-key", "").encode("latin-1")
        return self._key is None or hmac.compare_digest(given, self._key.encode())


async def _health() -> Response:
    """R4 has no database to lose."""
    stores = {"DataStoreError": None, "CacheStoreError": None, "DataStoreConnected": True, "CacheStoreConnected": True}
    return JSONResponse({"Ready": True, **stores})


def _explain(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=404):
            return PlainTextResponse("There is no such route. docs/gorse.md lists those that R4 has.", 404)
        case HTTPException():
            return PlainTextResponse(error.detail, error.status_code, error.headers)
        case RequestValidationError():
            problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:3])
            status, text = 400, "The request is not valid. " + "; ".join(problems)
        case UnicodeEncodeError() | RecursionError():
            status, text = 400, f"The request holds a value that cannot be stored ({error})."
        case OSError() | DamagedFileError():
            log.error("%s", text := str(describe(error)))
            status = 507 if isinstance(error, OSError) and is_disk_full(error) else 503
        case _:
            status, text = 404 if isinstance(error, NotFoundError) else 400, str(error)
    return PlainTextResponse(text.encode(errors="replace"), status)
