"""Checks that come before any route: the size of a request and, without a token, where it comes from."""

from contextlib import suppress
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from r4_common.urls import host_of
from r4_knowledge.access import token_holder
from r4_knowledge.envelope import refusal

MAX_REQUEST_BYTES = 64 * 2**20
MAX_READER_REQUEST_BYTES = 4 * 2**20


def _too_large(limit: int) -> tuple[int, str]:
    return 413, f"The request is larger than {limit >> 20} MB. Send it in parts."


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, trusts_loopback: bool) -> None:
        self._app = app
        self._trusts_loopback = trusts_loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (problem := self._problem(scope["method"], Headers(scope=scope))):
            await refusal(*problem)(scope, receive, send)
            return
        received, limit, api = 0, MAX_REQUEST_BYTES, scope["app"]

        async def receive_within_limit() -> Message:
            nonlocal received, limit
            # FastAPI parses a body before it asks who sent it. A mounted application has its own sign-in.
            if not received and scope["app"] is api and await token_holder(Request(scope)):
                limit = MAX_READER_REQUEST_BYTES
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(*_too_large(limit))
            return message

        await self._app(scope, receive_within_limit, send)

    def _problem(self, method: str, headers: Headers) -> tuple[int, str] | None:
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > MAX_REQUEST_BYTES:
            return _too_large(MAX_REQUEST_BYTES)
        if not self._trusts_loopback:
            return None
        # A page on the web can make the user's browser call loopback, under its own name or from its own origin.
        host = headers.get("host", "")
        if not is_loopback(host_of(f"http://{host}")):
            return 403, "Without a token R4 answers only as localhost. Set R4_TOKEN to serve under another name."
        same_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
        site = headers.get("sec-fetch-site", "same-origin" if same_origin else "cross-site")
        if method not in ("GET", "HEAD") and site not in ("same-origin", "none"):
            return 403, "A page of another site may not change anything here."
        return None
