"""One request: who makes it, and how it is answered."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from r4_common import clock
from r4_common.knowledge import NativeKnowledge
from r4_common.web_records import Undo
from r4_reader import once
from r4_reader.access import proxy
from r4_reader.client import ReaderClient
from r4_reader.look import LOCAL_PATH
from r4_reader.protection import is_from_another_site
from r4_reader.services import Services
from r4_reader.site import Notice, Site

COOKIE = "r4_session"
SESSION_SECONDS = 90 * clock.DAY
_NOTICE_COOKIE = "r4_notice"
_NOTICE_SECONDS = 600
_UNDO_SECONDS = clock.DAY
_KEY_LENGTH = 16
# A browser that has not signed in gets a secret too, which only ties its forms to it.
_GUEST = "guest-"
_SECRET = re.compile(rf"({_GUEST})?[0-9a-f]{{64}}")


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
        self.told: Notice | None = None
        sent = request.cookies.get(COOKIE, "")
        self.secret = sent if _SECRET.fullmatch(sent) else guest_secret()
        request.state.visit = self

    def identify(self) -> None:
        # Before the cookie, which may be that of whoever used this browser earlier.
        if identity := proxy.identity_in(self.request, self.services.settings):
            self.reader = ReaderClient(self.services.knowledge).reader_with(identity)
            return
        if not self.secret.startswith(_GUEST):
            self.reader = ReaderClient(self.services.knowledge).session_holder(self.secret)
        self.is_signed_in = bool(self.reader)
        if not self.reader and not self.services.sign_in_required:
            self.reader = self.services.settings.default_reader

    @property
    def knowledge(self) -> NativeKnowledge:
        return self.services.knowledge.as_reader(self.reader)

    @property
    def client(self) -> ReaderClient:
        return ReaderClient(self.knowledge)

    @property
    def csrf(self) -> str:
        return hashlib.sha256(f"csrf {self.secret}".encode()).hexdigest()[:32]

    @property
    def origin(self) -> str:
        return self.site.public_url or str(self.request.base_url).rstrip("/")

    @property
    def here(self) -> str:
        url = self.request.url
        url = url.remove_query_params("pin") if "pin" in self.request.query_params else url
        return f"{url.path}?{url.query}".removesuffix("?") if self.request.method == "GET" else self.back or "/"

    @property
    def is_refresh(self) -> bool:
        """Our script asks for a page that is on screen already."""
        return "x-r4-refresh" in self.request.headers

    @property
    def wants_json(self) -> bool:
        return self.request.headers.get("accept") == "application/json"

    def page(self, template: str, status: int = 200, notice: Notice | None = None, **values: object) -> Response:
        waiting = "" if self.is_refresh else self.request.cookies.get(_NOTICE_COOKIE, "")
        if waiting and not notice and self.reader:
            notice = self.client.memo(f"notice {waiting[:_KEY_LENGTH]}", Notice)
        common = {"reader": self.reader, "csrf": self.csrf, "here": self.here, "path": self.request.url.path}
        common |= {"once": new_key()}
        markup = self.site.templates.get_template(f"{template}.html").render(common | values, notice=notice)
        response = HTMLResponse(markup, status)
        if waiting:
            response.delete_cookie(_NOTICE_COOKIE)
        return self._with_cookie(response)

    def go_to(self, path: str) -> Response:
        return self._with_cookie(RedirectResponse(path if LOCAL_PATH.fullmatch(path) else "/", 303))

    def done(self, message: str, undo: Undo | None = None) -> Response:
        """Says what happened: to a script as JSON, else on the page that the form came from."""
        notice = Notice(message, new_key() if undo else "")
        if undo:
            self.client.save_memo(f"undo {notice.undo}", undo, _UNDO_SECONDS)
        return self.tell(notice)

    def tell(self, notice: Notice) -> Response:
        self.told = None if notice.problem else notice
        if self.wants_json:
            return JSONResponse(vars(notice))
        key, response = new_key(), self.go_to(self.back)
        self.client.save_memo(f"notice {key}", notice, _NOTICE_SECONDS)
        response.set_cookie(_NOTICE_COOKIE, key, _NOTICE_SECONDS, httponly=True, samesite="lax")
        return response

    def _with_cookie(self, response: Response) -> Response:
        if self.secret != self.request.cookies.get(COOKIE):
            is_https = "https" in (self.request.url.scheme, self.request.headers.get("x-forwarded-proto"))
            response.set_cookie(COOKIE, self.secret, SESSION_SECONDS, secure=is_https, httponly=True, samesite="lax")
        return response


def new_key() -> str:
    return secrets.token_hex(_KEY_LENGTH // 2)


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


def _posted(
    visit: Viewer, key: Annotated[str, Depends(once.key_of)], csrf: Text = "", back: Text = ""
) -> Iterator[Visit]:
    check_csrf(visit, csrf)
    visit.back = back
    if key:
        once.begin(visit.client, key)
    try:
        yield visit
    finally:
        if key:
            once.end(visit.client, key, visit.told)


Poster = Annotated[Visit, Depends(_posted, scope="function")]
"""A reader who sent one of our own forms."""
