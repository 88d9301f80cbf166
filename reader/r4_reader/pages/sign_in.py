"""Signing in with a token, and out again."""

import secrets

from fastapi import APIRouter, Response

from r4_common import clock
from r4_reader.client import Reading
from r4_reader.site import Notice
from r4_reader.visit import SESSION_SECONDS, Anyone, Poster, Text, check_csrf, guest_secret

router = APIRouter()

MAX_FAILURES_PER_MINUTE = 10
_MAX_TOKEN_LENGTH = 1000


@router.get("/sign-in")
def form(visit: Anyone, back: str = "/") -> Response:
    return visit.page("sign_in", here=back)


@router.post("/sign-in")
def sign_in(visit: Anyone, token: Text = "", csrf: Text = "", back: Text = "/") -> Response:
    check_csrf(visit, csrf)
    client = visit.request.client.host if visit.request.client else ""
    # An attempt counts as failed until it has succeeded, or many sent at once would all be tried.
    with visit.site.failed_sign_ins.lock:
        failures = [moment for moment in visit.site.failed_sign_ins.get(client, "") or [] if moment > clock.now() - 60]
        if len(failures) >= MAX_FAILURES_PER_MINUTE:
            return visit.page("sign_in", 429, Notice("Too many wrong tokens. Wait a minute.", problem=True), here=back)
        visit.site.failed_sign_ins.put(client, "", [*failures, clock.now()])
    sessions, token, secret = Reading(visit.services.knowledge), token.strip(), secrets.token_hex(32)
    if not (0 < len(token) <= _MAX_TOKEN_LENGTH and sessions.begin_session(token, secret, SESSION_SECONDS)):
        return visit.page("sign_in", 401, Notice("That is not a reader’s token.", problem=True), here=back)
    visit.site.failed_sign_ins.put(client, "", failures)
    sessions.end_session(visit.secret)
    visit.secret = secret
    return visit.go_to(back)


@router.post("/sign-out")
def sign_out(visit: Poster) -> Response:
    visit.reading.end_session(visit.secret)
    visit.secret = guest_secret()
    response = visit.go_to("/sign-in")
    response.headers["Clear-Site-Data"] = '"cache"'
    return response
