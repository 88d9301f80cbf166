"""Where the server listens, and on what terms."""

import signal
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_server.access import check_sign_in, is_loopback

_SECONDS_TO_FINISH_REQUESTS = 5
_LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(settings: Settings, host: str, port: int, assemble: Callable[[str], AbstractContextManager[ASGIApp]]) -> None:
    """Runs until interrupted. `assemble` gets the server's origin."""
    _check_access(settings, host)
    # uvicorn raises a signal again once it has stopped; as an exception, it lets the assembly clean up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _listen(host, port) as listener:
        own_host = _LOOPBACK_OF_WILDCARD.get(host, host)
        origin = f"http://{f'[{own_host}]' if ':' in own_host else own_host}:{listener.getsockname()[1]}"
        with assemble(origin) as app:
            config = uvicorn.Config(
                _behind_proxies(app, settings),
                proxy_headers=False,
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=_SECONDS_TO_FINISH_REQUESTS,
                # Upstream's rank loses a POST that it sends on a connection we closed as idle.
                timeout_keep_alive=3600,
            )
            log.info("R4 is at %s (API: %s/docs). Ctrl-C stops it.", origin, origin)
            uvicorn.Server(config).run([listener])


def _behind_proxies(app: ASGIApp, settings: Settings) -> ASGIApp:
    """Takes the client's address from X-Forwarded-For as uvicorn does, but first notes the connection's own `peer`."""
    named = settings.forwarding_proxies or "127.0.0.1,::1"
    trusted = named if named == "*" else ",".join([named, *map(str, settings.trusted_proxies)])
    forwarded: Any = ProxyHeadersMiddleware(cast(Any, app), trusted)

    async def with_peer(scope: Scope, receive: Receive, send: Send) -> None:
        scope["peer"] = scope["client"][0] if scope.get("client") else None
        await forwarded(scope, receive, send)

    return with_peer


def _check_access(settings: Settings, host: str) -> None:
    check_sign_in(settings)
    if settings.open_access:
        log.warning("R4_OPEN_ACCESS is set: whoever reaches this port can read and change every reader's data.")
    elif not settings.token and not is_loopback(host):
        raise R4Error(
            f"Serving on {host} needs a token. Set R4_TOKEN to a long random text (openssl rand -hex 32), or set"
            " R4_OPEN_ACCESS=true for clients that cannot send one, on a network that you trust."
        )


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise R4Error(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        ) from error
    # Connections inherit it. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
