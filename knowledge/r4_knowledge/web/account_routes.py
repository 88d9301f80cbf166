"""Accounts and sessions. A reader's own token may only read their account."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import NonNegativeInt

from r4_common.envelope import ok
from r4_common.errors import R4Error
from r4_common.web_records import Identity
from r4_knowledge.caller import SERVICE_ONLY, ReaderScope
from r4_knowledge.rules import quota, readers
from r4_knowledge.web import accounts, personal_data, sessions

Seconds = Annotated[int, Query(ge=1)]
Secret = Annotated[str, Body(embed=True, max_length=1000)]
Subject = Annotated[str, Body(embed=True, min_length=1, max_length=1000)]

router = APIRouter()
_service = APIRouter(dependencies=SERVICE_ONLY)


@router.get("/account")
def read_account(caller: ReaderScope) -> Response:
    return ok(accounts.describe(caller))


@_service.get("/accounts")
def list_accounts(caller: ReaderScope) -> Response:
    return ok([accounts.describe(caller.of(name, caller.source)) for name in readers.names(caller)])


@_service.put("/account")
def set_token(
    caller: ReaderScope,
    token: Annotated[str, Body(embed=True, min_length=32)],
    secret: Secret = "",
    replace: bool = False,
) -> Response:
    """The session with `secret` goes on. Others that began with the old token end."""
    with caller.store.transaction():
        sessions.carry_over(caller, secret, token)
        accounts.set_token(caller, token, replace)
    return ok()


@_service.delete("/account")
def remove_account(caller: ReaderScope) -> Response:
    personal_data.remove_account(caller)
    caller.store.scrub()
    return ok()


@_service.patch("/account/quota")
def change_quota(caller: ReaderScope, limits: dict[Literal["feeds", "imports"], NonNegativeInt | None]) -> Response:
    """Null brings back the server's default."""
    accounts.require_known(caller)
    quota.change(caller, {str(name): limit for name, limit in limits.items()})
    return ok()


@_service.put("/account/identity")
def link_identity(caller: ReaderScope, subject: Subject, known_as: Secret) -> Response:
    accounts.link(caller, _identity(caller, subject, known_as))
    return ok()


@_service.delete("/account/identity")
def unlink_identity(caller: ReaderScope) -> Response:
    accounts.unlink(caller)
    return ok()


@_service.post("/identity")
def find_linked_reader(caller: ReaderScope, subject: Subject) -> Response:
    return ok(accounts.reader_with(caller, _identity(caller, subject, "")))


@_service.put("/identity")
def sign_up(caller: ReaderScope, subject: Subject, known_as: Secret) -> Response:
    """Returns the reader."""
    return ok(accounts.sign_up(caller, _identity(caller, subject, known_as)))


@_service.post("/token")
def find_token_holder(caller: ReaderScope, token: Secret, address: str = "") -> Response:
    """Returns the token's reader, or null. Wrong tokens are counted for each network `address`."""
    return ok(accounts.check_token(caller, token, address))


@_service.put("/session")
def begin_session(caller: ReaderScope, token: Secret, secret: Secret, seconds: Seconds) -> Response:
    """An empty token stands for the reader's linked identity."""
    sessions.begin(caller, secret, seconds, token)
    return ok()


@_service.post("/session")
def find_session_holder(caller: ReaderScope, secret: Secret) -> Response:
    return ok(sessions.holder(caller, secret))


@_service.delete("/session")
def end_session(caller: ReaderScope, secret: Secret) -> Response:
    sessions.end(caller, secret)
    return ok()


def _identity(caller: ReaderScope, subject: str, known_as: str) -> Identity:
    if not caller.settings.issuer:
        raise R4Error("There is nothing to link to. Set R4_OIDC_ISSUER or R4_PROXY_HEADER as the server has it.")
    return Identity(caller.settings.issuer, subject, known_as)


router.include_router(_service)
