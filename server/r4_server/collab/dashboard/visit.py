"""One request: whether it may see the dashboard, and how it is answered.

The cookie is signed with R4_TOKEN. So any server accepts it, none stores it, and a new token ends every session.
"""

import hmac
import secrets
from typing import Annotated
from urllib.parse import quote, unquote, urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from r4_collab.service import Service
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.text import shortened
from r4_reader.look import LOCAL_PATH
from r4_reader.protection import is_from_another_site
from r4_server.access import is_open

ROOT = "/dashboard"
SESSION_SECONDS = 14 * clock.DAY
_MAX_ADDRESS_LENGTH = 6000
_SESSION, _NOTICE = "r4_dashboard", "r4_dashboard_notice"
_NOTICE_SECONDS, _MAX_NOTICE_LENGTH = 60, 300


class SignInNeededError(Exception):
    pass


def address(path: str, /, **query: object) -> str:
    """Ids go into the query, since a path cannot hold `..`."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{ROOT}{path}?{urlencode(given, doseq=True, errors='replace')}".removesuffix("?")


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.service: Service = request.app.state.service
        self.settings = self.service.settings
        self.form = FormData()
        self._session = request.cookies.get(_SESSION, "")
        claim, _, signature = self._session.rpartition(".")
        # Only a signed claim is parsed. Without a token anyone can sign, and it only ties forms to a browser.
        ends = claim.partition(".")[0] if _is_same(signature, self._signed(claim)) else ""
        if not (ends.isdecimal() and len(ends) < 12 and int(ends) > clock.now()):
            self._session = ""
            if is_open(self.settings):
                self.begin_session()

    @property
    def is_admitted(self) -> bool:
        return bool(self._session)

    @property
    def csrf(self) -> str:
        return self._signed(f"form of {self._session}") if self._session else ""

    def begin_session(self) -> None:
        claim = f"{clock.now() + SESSION_SECONDS}.{secrets.token_hex(16)}"
        self._session = f"{claim}.{self._signed(claim)}"

    def end_session(self) -> None:
        self._session = ""

    def is_token(self, typed: str) -> bool:
        return bool(self.settings.token) and _is_same(typed, self.settings.token or "")

    def text(self, name: str) -> str:
        return str(self.form.get(name, "")).strip()

    def texts(self, name: str) -> list[str]:
        """A field's lines, or its ticked boxes."""
        lines = (line.strip() for value in self.form.getlist(name) for line in str(value).split("\n"))
        return list(filter(None, lines))

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        waiting = unquote(self.request.cookies.get(_NOTICE, ""))
        common = {
            "admitted": self.is_admitted,
            "has_token": not is_open(self.settings),
            "csrf": self.csrf,
            "section": self.request.url.path.removeprefix(ROOT).strip("/").partition("/")[0],
            "notice": waiting[1:],
            "is_problem": waiting[:1] == "!",
        }
        markup = self.request.app.state.templates.get_template(f"{template}.html").render(common | values)
        # An imported field may hold half of a surrogate pair.
        response = HTMLResponse(markup.encode(errors="replace"), status)
        if waiting:
            response.delete_cookie(_NOTICE, ROOT)
        return self._with_session(response)

    def go_to(self, target: str, notice: str = "", is_problem: bool = False) -> Response:
        is_ours = target.startswith(f"{ROOT}/") and LOCAL_PATH.fullmatch(target)
        response = RedirectResponse(target if is_ours else address("/"), 303)
        if notice:
            value = quote(("!" if is_problem else "-") + shortened(notice, _MAX_NOTICE_LENGTH), "", errors="replace")
            response.set_cookie(_NOTICE, value, _NOTICE_SECONDS, path=ROOT, httponly=True)
        return self._with_session(response)

    def fill_in_again(self, path: str, error: R4Error | None = None, **changes: object) -> Response:
        """By a redirect, so that Back and Reload never ask to send a form again."""
        typed = {name: self.form.getlist(name) for name in self.form if name not in ("csrf", "more")}
        target = address(path, **typed | changes)
        if len(target) > _MAX_ADDRESS_LENGTH:
            raise R4Error(f"{error or 'The form is too long.'} Go back, and mend it there.")
        return self.go_to(target, str(error or ""), is_problem=True)

    def _signed(self, text: str) -> str:
        # What R4_OPEN_ACCESS hands to everyone must not outlast it.
        key = f"dashboard {'' if is_open(self.settings) else self.settings.token}".encode(errors="replace")
        return hmac.new(key, text.encode(errors="replace"), "sha256").hexdigest()

    def _with_session(self, response: Response) -> Response:
        if self._session != self.request.cookies.get(_SESSION, ""):
            is_https = "https" in (self.request.url.scheme, self.request.headers.get("x-forwarded-proto"))
            seconds = SESSION_SECONDS if self._session else 0
            response.set_cookie(_SESSION, self._session, seconds, path=ROOT, secure=is_https, httponly=True)
        return response


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


async def _viewer(request: Request) -> Visit:
    if not (visit := Visit(request)).is_admitted:
        raise SignInNeededError
    return visit


async def _poster(visit: "Viewer") -> Visit:
    visit.form = await visit.request.form(max_files=0)
    if is_from_another_site(visit.request.headers) or not _is_same(visit.text("csrf"), visit.csrf):
        raise HTTPException(403, "This form is out of date, or came from another site. Reload the page and try again.")
    return visit


Viewer = Annotated[Visit, Depends(_viewer)]
Poster = Annotated[Visit, Depends(_poster)]
"""Has sent one of our own forms."""
