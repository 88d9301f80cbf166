"""The key for shop fronts. A request with it goes to an application of its own, so it can reach no other route."""

import hmac
import re
from collections.abc import Sequence
from typing import cast
from urllib.parse import unquote_to_bytes

from fastapi import FastAPI, HTTPException
from fastapi.routing import APIRoute
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from r4_collab.routes import front_router
from r4_collab.service import Service
from r4_common.envelope import refusal
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_server.access import is_open
from r4_server.app import explain_errors
from r4_server.collab.public import PublicService

# As much as a browser's `sendBeacon` takes.
MAX_FRONT_BYTES = 64 * 2**10


def front_keys(settings: Settings) -> list[str]:
    """Several, so that pages which browsers have kept go on working while the key is changed."""
    keys = settings.collab_front_key.replace(",", " ").split()
    if keys and is_open(settings):
        raise R4Error(
            "R4_COLLAB_FRONT_KEY limits nothing while all routes are open. Set R4_TOKEN, and unset R4_OPEN_ACCESS."
        )
    if settings.token in keys:
        raise R4Error("R4_COLLAB_FRONT_KEY is public, so it must differ from R4_TOKEN. Replace both.")
    if not all(re.fullmatch(r"[A-Za-z0-9._~-]+", key) for key in keys):
        raise R4Error(
            "R4_COLLAB_FRONT_KEY goes into addresses. Use letters, digits and . _ ~ - (openssl rand -hex 16)."
        )
    return keys


class FrontDoor:
    def __init__(self, app: ASGIApp, service: Service, keys: Sequence[str]) -> None:
        self._app, self._keys = app, [key.encode() for key in keys]
        router = front_router(cast(Service, PublicService(service)))
        self._paths = {route.path for route in router.routes if isinstance(route, APIRoute)}
        front = FastAPI(openapi_url=None)
        explain_errors(front, hide_faults=True)
        front.include_router(router)
        # Any origin: the key is in the page, so its origin proves nothing, and no cookie counts here.
        self._front = CORSMiddleware(
            front, ["*"], ["GET", "POST"], ["Authorization"], expose_headers=["R4-Request-Id"], max_age=86_400
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, is_ours = Headers(scope=scope), scope["path"] in self._paths
        # `sendBeacon` can set no header.
        pairs = scope["query_string"].split(b"&")
        given = [unquote_to_bytes(pair[4:]) for pair in pairs if pair.startswith(b"key=")][:1]
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        given += [bearer.strip().encode()] if scheme.lower() == "bearer" else []
        has_key = any(hmac.compare_digest(one, key) for one in given for key in self._keys)
        if is_ours and scope["method"] == "OPTIONS":
            await self._front(scope, receive, send)
        elif not has_key:
            await self._app(scope, receive, send)
        elif not is_ours or scope["method"] not in ("GET", "POST"):
            await refusal(403, "The front key may only ask for lists and post events.")(scope, receive, send)
        else:
            scope["query_string"] = b"&".join(pair for pair in pairs if not pair.startswith(b"key="))
            # A beacon, and a `fetch` that spares itself the preflight, send their JSON as text.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
            await self._front(scope, _within_limit(receive), send)


def _within_limit(receive: Receive) -> Receive:
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        if (received := received + len(message.get("body", b""))) > MAX_FRONT_BYTES:
            raise HTTPException(413, f"With the front key a request may take {MAX_FRONT_BYTES >> 10} KB.")
        return message

    return counting
