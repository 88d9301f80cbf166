"""Who may call any of the servers: the token, the size of a request and, without a token, where it comes from."""

import hmac
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from r4_common.envelope import refusal
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_common.urls import host_of, is_web_url
from r4_knowledge.rules import readers

MAX_REQUEST_BYTES = 64 * 2**20
MAX_READER_REQUEST_BYTES = 4 * 2**20

_bearer = HTTPBearer(auto_error=False, description="R4_TOKEN, or a reader's token")


def is_open(settings: Settings) -> bool:
    """Whether a request without a token has service rights."""
    return not settings.token or settings.open_access


def check_sign_in(settings: Settings) -> None:
    """Refuses settings under which a provider or proxy would seem to guard the server, and not do so."""
    oidc = {"R4_OIDC_ISSUER": settings.oidc_issuer, "R4_OIDC_CLIENT_ID": settings.oidc_client_id}
    proxy = {"R4_PROXY_HEADER": settings.proxy_header, "R4_TRUSTED_PROXIES": settings.trusted_proxies}
    by_oidc, by_proxy = any(oidc.values()), bool(settings.proxy_header or settings.proxy_secret)
    if not (by_oidc or by_proxy):
        return
    if by_oidc and by_proxy:
        raise R4Error("People sign in through OpenID Connect or a proxy, not both. Unset R4_OIDC_* or R4_PROXY_*.")
    way = "OpenID Connect" if by_oidc else "a proxy"
    needed = (oidc if by_oidc else proxy) | {"R4_PUBLIC_URL": settings.public_url, "R4_TOKEN": settings.token}
    if missing := [name for name, value in needed.items() if not value]:
        raise R4Error(f"Signing in through {way} also needs {', '.join(missing)}. docs/access.md has an example.")
    if settings.open_access:
        raise R4Error(f"R4_OPEN_ACCESS would let everyone past signing in through {way}. Unset it.")
    if by_oidc and not is_web_url(settings.issuer):
        raise R4Error(
            f"R4_OIDC_ISSUER is {settings.oidc_issuer!r}. Set it to an address such as https://id.example.org."
        )
    if by_proxy and not re.fullmatch(r"[A-Za-z0-9-]+", settings.proxy_header):
        raise R4Error(f"R4_PROXY_HEADER is {settings.proxy_header!r}. Set it to a header's name, such as Remote-User.")
    if by_proxy and not settings.proxy_secret and not all(network.prefixlen for network in settings.trusted_proxies):
        raise R4Error("R4_TRUSTED_PROXIES lets any address name a reader. Narrow it, or set R4_PROXY_SECRET.")


async def token_holder(request: Request) -> str | None:
    """The reader whose token the request carries; None for service rights. A stranger is refused."""
    settings, credentials = request.app.state.settings, await _bearer(request)
    token = credentials.credentials if credentials else ""
    if hmac.compare_digest(token.encode(), (settings.token or "").encode()) or (not token and is_open(settings)):
        return None
    store = request.app.state.store  # None in a server without readers
    holder = await run_in_threadpool(readers.holder_of, store, token) if token and store is not None else None
    if not holder:
        advice = "This needs a valid token. Set R4_TOKEN, or send `Authorization: Bearer TOKEN`."
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
    return holder


async def _authenticate(request: Request, _shown_in_the_api_docs: Annotated[object, Depends(_bearer)]) -> None:
    request.state.token_holder = await token_holder(request)


async def _require_service(request: Request, _shown_in_the_api_docs: Annotated[object, Depends(_bearer)]) -> None:
    if await token_holder(request):
        raise HTTPException(403, "This needs the service token, R4_TOKEN. A reader's token is not enough.")


AUTHENTICATED = [Depends(_authenticate)]
SERVICE_TOKEN = [Depends(_require_service)]
"""In place of `AUTHENTICATED`, for routes that are no reader's. It needs no store."""


def _too_large(limit: int) -> tuple[int, str]:
    return 413, f"The request is larger than {limit >> 20} MB. Send it in parts."


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, trusts_loopback: bool, wrong_host_status: int) -> None:
        self._app = app
        self._trusts_loopback = trusts_loopback
        self._wrong_host_status = wrong_host_status

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        if problem := self._problem(scope["method"], headers):
            await refusal(*problem)(scope, receive, send)
            return
        received, limit, api = 0, MAX_REQUEST_BYTES, scope["app"]
        # A reply with a file receives too, to learn of a disconnection, and the files of /docs need no token.
        has_body = "content-length" in headers or "transfer-encoding" in headers

        async def receive_within_limit() -> Message:
            nonlocal received, limit
            # FastAPI parses a body before it asks who sent it. A mounted application has its own sign-in.
            if has_body and not received and scope["app"] is api and await token_holder(Request(scope)):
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
            advice = "Without a token R4 answers only as localhost. Set R4_TOKEN to serve under another name."
            return self._wrong_host_status, advice
        same_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
        site = headers.get("sec-fetch-site", "same-origin" if same_origin else "cross-site")
        if method not in ("GET", "HEAD") and site not in ("same-origin", "none"):
            return 403, "A page of another site may not change anything here."
        return None
