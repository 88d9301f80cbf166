"""Signing in, with a token, an OpenID provider or a proxy, and out again."""

import hashlib
import secrets
from urllib.parse import quote, unquote, urlencode

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from r4_common import clock
from r4_common.console import log
from r4_common.knowledge import RefusedError
from r4_common.urls import host_of
from r4_common.web_records import Identity
from r4_reader.access import openid, proxy
from r4_reader.client import ReaderClient
from r4_reader.site import Notice
from r4_reader.visit import SESSION_SECONDS, Anyone, Poster, Text, Visit, check_csrf, guest_secret

router = APIRouter()

_MAX_TOKEN_LENGTH = 1000
# R4 does not hear when the provider closes an account, so it asks again this often.
_PROVIDER_SESSION_SECONDS = 7 * clock.DAY
_ATTEMPT_SECONDS = 900
_ATTEMPT_COOKIE = "r4_attempt_"
# A browser drops a cookie of over 4,096 bytes.
_MAX_BACK_LENGTH = 3000


@router.get("/sign-in")
def form(visit: Anyone, back: str = "/") -> Response:
    settings = visit.services.settings
    if identity := proxy.identity_in(visit.request, settings):
        if _accounts(visit).reader_with(identity):
            return visit.go_to(back)
    elif settings.proxy_header:
        log.warning("A visitor was not signed in by the proxy: %s.", proxy.doubt_about(visit.request, settings))
    return _form(visit, back)


@router.post("/sign-in")
def sign_in(visit: Anyone, token: Text = "", csrf: Text = "", back: Text = "/") -> Response:
    """Also links the token's reader to the provider's or proxy's newcomer, if the form was shown to one."""
    accounts, token = _accounts(visit), token.strip()[:_MAX_TOKEN_LENGTH]
    # The second click of a double click brings the first one's new cookie with the old form.
    signed_in = accounts.session_holder(visit.secret)
    if not signed_in:
        check_csrf(visit, csrf)
    try:
        reader = accounts.token_holder(token, visit.request.client.host if visit.request.client else "")
        if reader and reader == signed_in and csrf != visit.csrf:
            return visit.go_to(back)
        check_csrf(visit, csrf)
        if not reader:
            return _form(visit, back, 401, "That is not a reader’s token.")
        if newcomer := _newcomer(visit):
            ReaderClient(accounts.knowledge.as_reader(reader)).link(newcomer)
    except RefusedError as refusal:
        return _form(visit, back, refusal.status, str(refusal))
    return _enter(visit, reader, back, token="" if newcomer else token)


@router.get("/sign-in/provider")
def go_to_provider(visit: Anyone, back: str = "/") -> Response:
    """Reached by a link, since the policy's `form-action` would stop a form's redirect to another site."""
    settings = visit.services.settings
    if not settings.oidc_issuer:
        raise HTTPException(404)
    try:
        url, attempt = openid.start(settings)
    except openid.ProviderError as error:
        return _form(visit, back, 502, str(error))
    response, back = RedirectResponse(url, 303), quote(back, safe="")
    # A cookie for each attempt, so that tabs do not spoil each other's.
    response.set_cookie(
        _ATTEMPT_COOKIE + attempt.state,
        f"{attempt.nonce}.{attempt.code_verifier}.{back if len(back) <= _MAX_BACK_LENGTH else ''}",
        _ATTEMPT_SECONDS,
        path=openid.CALLBACK,
        secure=settings.public_url.startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response


@router.get(openid.CALLBACK)
def return_from_provider(visit: Anyone, state: str = "") -> Response:
    nonce, verifier, back, *_ = *visit.request.cookies.get(_ATTEMPT_COOKIE + state, "").split(".", 2), "", ""
    if not (nonce and verifier and state.isalnum() and visit.services.settings.oidc_issuer):
        if _accounts(visit).session_holder(visit.secret):
            return visit.go_to("/")
        return _form(visit, "/", 400, "That sign-in took too long, or began in another browser. Start again.")
    response = _finish(visit, openid.Attempt(state, nonce, verifier), unquote(back))
    response.delete_cookie(_ATTEMPT_COOKIE + state, openid.CALLBACK)
    return response


@router.post("/sign-in/new")
def sign_up(visit: Anyone, csrf: Text = "", back: Text = "/") -> Response:
    if not (newcomer := _newcomer(visit)):
        # As after a double click. If they are not signed in after all, that page asks them to.
        return visit.go_to(back)
    check_csrf(visit, csrf)
    try:
        return _enter(visit, _accounts(visit).sign_up(newcomer), back)
    except RefusedError as refusal:
        return _form(visit, back, refusal.status, str(refusal))


@router.post("/sign-in/cancel")
def leave_unlinked(visit: Anyone, csrf: Text = "", back: Text = "/") -> Response:
    check_csrf(visit, csrf)
    _accounts(visit).drop_memo(_newcomer_key(visit))
    return visit.go_to(f"/sign-in?{urlencode({'back': back})}")


@router.post("/sign-out")
def sign_out(visit: Poster) -> Response:
    visit.client.end_session(visit.secret)
    visit.secret = guest_secret()
    response = visit.go_to("/sign-in")
    response.headers["Clear-Site-Data"] = '"cache"'
    return response


def _finish(visit: Visit, attempt: openid.Attempt, back: str) -> Response:
    accounts = _accounts(visit)
    try:
        identity = openid.finish(visit.services.settings, attempt, visit.request.query_params)
    except openid.ProviderError as error:
        return _form(visit, back, 401, str(error))
    if reader := accounts.reader_with(identity):
        return _enter(visit, reader, back)
    accounts.end_session(visit.secret)
    visit.secret = guest_secret()
    accounts.save_memo(_newcomer_key(visit), identity, _ATTEMPT_SECONDS)
    return visit.go_to(f"/sign-in?{urlencode({'back': back})}")


def _enter(visit: Visit, reader: str, back: str, token: str = "") -> Response:
    """Without a token, on the word of the provider or proxy. A proxy repeats its word, so it needs no session."""
    if token or not visit.services.settings.proxy_header:
        client, secret = ReaderClient(visit.services.knowledge.as_reader(reader)), secrets.token_hex(32)
        client.begin_session(secret, SESSION_SECONDS if token else _PROVIDER_SESSION_SECONDS, token)
        client.end_session(visit.secret)
        _accounts(visit).drop_memo(_newcomer_key(visit))
        visit.secret = secret
    return visit.go_to(back)


def _form(visit: Visit, back: str, status: int = 200, problem: str = "") -> Response:
    settings = visit.services.settings
    return visit.page(
        "sign_in",
        status,
        Notice(problem, problem=True) if problem else None,
        here=back,
        provider=host_of(settings.oidc_issuer),
        # At the public address, to which the provider returns: the attempt's cookie must be there.
        provider_link=f"{visit.origin}/sign-in/provider?{urlencode({'back': back})}",
        newcomer=_newcomer(visit),
        may_sign_up=settings.sign_up,
    )


def _newcomer(visit: Visit) -> Identity | None:
    """Someone for whom the provider or proxy vouches, and who has yet to be linked to a reader."""
    if visit.services.settings.oidc_issuer:
        return _accounts(visit).memo(_newcomer_key(visit), Identity)
    return proxy.identity_in(visit.request, visit.services.settings)


def _newcomer_key(visit: Visit) -> str:
    return f"newcomer {hashlib.sha256(visit.secret.encode()).hexdigest()}"


def _accounts(visit: Visit) -> ReaderClient:
    return ReaderClient(visit.services.knowledge)
