"""Lets the synchronous client call an application in its own process."""

from contextlib import ExitStack

import httpx
from anyio.from_thread import start_blocking_portal
from starlette.types import ASGIApp


class InProcessTransport(httpx.BaseTransport):
    def __init__(self, app: ASGIApp) -> None:
        self._application = httpx.ASGITransport(app)
        self._exits = ExitStack()
        self._portal = self._exits.enter_context(start_blocking_portal())

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        request.read()
        return self._portal.call(self._answer, request)

    def close(self) -> None:
        self._exits.close()

    async def _answer(self, request: httpx.Request) -> httpx.Response:
        reply = await self._application.handle_async_request(request)
        content = b"".join([piece async for piece in reply.aiter_raw()])
        return httpx.Response(reply.status_code, headers=reply.headers, content=content)
