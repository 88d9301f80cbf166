"""The name that a proxy, which has signed the visitor in, passes on in a header."""

import hmac
from contextlib import suppress
from ipaddress import ip_address

from fastapi import Request

from r4_common.settings import Settings
from r4_common.urls import host_of
from r4_common.web_records import Identity

SECRET_HEADER = "X-R4-Proxy-Secret"
_MAX_LENGTH = 255


def identity_in(request: Request, settings: Settings) -> Identity | None:
    if not settings.proxy_header or doubt_about(request, settings):
        return None
    name = request.headers[settings.proxy_header]
    # Starlette reads a header as Latin-1, which few proxies write.
    with suppress(UnicodeError):
        name = name.encode("latin-1").decode()
    return Identity(settings.issuer, name, name)


def doubt_about(request: Request, settings: Settings) -> str:
    """Why the header is not believed; empty if it is."""
    headers, names = request.headers, request.headers.getlist(settings.proxy_header)
    # Not `request.client`, which X-Forwarded-For has overwritten.
    peer = request.scope.get("peer")
    if not peer or not any(ip_address(peer) in network for network in settings.trusted_proxies):
        return f"it came from {peer}, which is not in R4_TRUSTED_PROXIES"
    # A site whose name is made to resolve to this server can send any header from a browser on the proxy's machine.
    if host_of(f"http://{headers.get('host', '')}") != host_of(settings.public_url):
        return f"its Host, {headers.get('host', '')!r}, is not that of R4_PUBLIC_URL"
    secret = headers.get(SECRET_HEADER, "").encode("latin-1")
    if settings.proxy_secret and not hmac.compare_digest(secret, settings.proxy_secret.encode()):
        return f"its {SECRET_HEADER} is not R4_PROXY_SECRET"
    # Two come from a proxy that adds its header to the visitor's own.
    if len(names) != 1 or not 0 < len(names[0]) <= _MAX_LENGTH:
        return f"it does not hold exactly one {settings.proxy_header}, of 1 to {_MAX_LENGTH} bytes"
    return ""
