"""One request: who makes it, and how it is answered."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from r4_common import clock
from r4_common.knowledge import NativeKnowledge
from r4_reader.client import Reading
from r4_reader.protection import is_from_another_site
from r4_reader.services import Services
from r4_reader.site import Notice, Site

COOKIE = "r4_session"
SESSION_SECONDS = 90 * clock.DAY
# A browser that has not signed in gets a secret too, which only ties its forms to it.
_GUEST = "guest-"
_SECRET = re.compile(rf"({_GUEST})?[0-9a-f]{{64}}")
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x20\x7f]*")


class SignInNeededError(Exception):
    pass


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.services: Services = self.site.services
        self.reader = ""
        self.is_signed_in = False
        self.back = ""
        """The page that a form came from."""
        sent = request.cookies.get(COOKIE, "")
        self.secret = sent if _SECRET.fullmatch(sent) else guest_secret()
        request.state.visit = self

    def identify(self) -> None:
        if not self.secret.startswith(_GUEST):
            self.reader = Reading(self.services.knowledge).session_holder(self.secret)
        self.is_signed_in = bool(self.reader)
        if not self.reader and not self.services.sign_in_required:
            self.reader = self.services.settings.default_reader

    @property
    def knowledge(self) -> NativeKnowledge:
        return self.services.knowledge.as_reader(self.reader)

    @property
    def reading(self) -> Reading:
        return Reading(self.knowledge)

    @property
    def csrf(self) -> str:
        return hashlib.sha256(f"csrf {self.secret}".encode()).hexdigest()[:32]

    @property
    def origin(self) -> str:
        return self.site.public_url or str(self.request.base_url).rstrip("/")

    @property
    def here(self) -> str:
        url = self.request.url
        return f"{url.path}?{url.query}".removesuffix("?") if self.request.method == "GET" else "/"

    @property
    def wants_json(self) -> bool:
        return self.request.headers.get("accept") == "application/json"

    def page(self, template: str, status: int = 200, notice: Notice | None = None, **values: object) -> Response:
        if "x-r4-refresh" not in self.request.headers:
            notice = notice or self.site.notices.take(self.secret, "")
        common = {"reader": self.reader, "csrf": self.csrf, "here": self.here, "path": self.request.url.path}
        markup = self.site.templates.get_template(f"{template}.html").render(common | values, notice=notice)
        return self._with_cookie(HTMLResponse(markup, status))

    def go_to(self, path: str) -> Response:
        return self._with_cookie(RedirectResponse(path if _LOCAL_PATH.fullmatch(path) else "/", 303))

    def done(self, message: str, undo: Callable[[], object] | None = None) -> Response:
        """Says what happened: to a script as JSON, else on the page that the form came from."""
        notice = Notice(message, secrets.token_hex(8) if undo else "")
        if undo:
            self.site.undos.put(self.reader, notice.undo, undo)
        return self.tell(notice)

    def tell(self, notice: Notice) -> Response:
        if self.wants_json:
            return JSONResponse(vars(notice))
        self.site.notices.put(self.secret, "", notice)
        return self.go_to(self.back)

    def _with_cookie(self, response: Response) -> Response:
        if self.secret != self.request.cookies.get(COOKIE):
            is_https = "https" in (self.request.url.scheme, self.request.headers.get("x-forwarded-proto"))
            response.set_cookie(COOKIE, self.secret, SESSION_SECONDS, secure=is_https, httponly=True, samesite="lax")
        return response


def guest_secret() -> str:
    return _GUEST + secrets.token_hex(32)


Text = Annotated[str, Form()]
Anyone = Annotated[Visit, Depends()]


def _reader(visit: Anyone) -> Visit:
    visit.identify()
    if not visit.reader:
        raise SignInNeededError
    return visit


Viewer = Annotated[Visit, Depends(_reader)]


def check_csrf(visit: Visit, csrf: str) -> None:
    if is_from_another_site(visit.request.headers) or not hmac.compare_digest(csrf.encode(), visit.csrf.encode()):
        raise HTTPException(403, "This form is out of date, or came from another site. Reload the page and try again.")


async def _posted(visit: Viewer, csrf: Text = "", back: Text = "") -> Visit:
    check_csrf(visit, csrf)
    visit.back = back
    return visit


Poster = Annotated[Visit, Depends(_posted)]
"""A reader who sent one of our own forms."""
