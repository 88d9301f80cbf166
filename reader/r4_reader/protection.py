"""What stands between other sites, or a feed's markup, and a reader's data."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from r4_common.embeds import FRAME_SOURCES

# An OPML file of 10 MB, and the rest of its form.
MAX_FORM_BYTES = 11 * 2**20
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; manifest-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none';"
    f" media-src https: http:; frame-src {FRAME_SOURCES}; img-src 'self'"
)
_PREFETCH_HEADERS = ("sec-purpose", "purpose", "x-purpose", "x-moz")


class Protection:
    def __init__(self, app: ASGIApp, pictures: bool) -> None:
        self._app = app
        self._headers = {
            "Content-Security-Policy": _POLICY + (" https: http:" if pictures else ""),
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cross-Origin-Opener-Policy": "same-origin",
            "X-Robots-Tag": "noindex, nofollow",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                is_static = "/static/" in scope["path"] and message["status"] in (200, 304)
                # Or Back would show what is no longer true, or what was private before signing out.
                headers["Cache-Control"] = "max-age=31536000, immutable" if is_static else "no-store"
            await send(message)

        app = self._app
        if scope["type"] == "http" and scope["method"] == "POST":
            length = Headers(scope=scope).get("content-length", "")
            if length.isdecimal() and int(length) > MAX_FORM_BYTES:
                app = PlainTextResponse("The upload is larger than 10 MB. Go back, split it and send each part.", 413)
        await app(scope, receive, send_with_headers)


def is_from_another_site(headers: Headers) -> bool:
    return headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


def is_a_person_navigating(method: str, headers: Headers) -> bool:
    """False for a prefetch, a preview, and an address that a page embeds as a picture or frame."""
    return (
        method == "GET"
        and not any(name in headers for name in _PREFETCH_HEADERS)
        and headers.get("sec-fetch-dest", "document") == "document"
    )
