"""Accounts and sessions, for callers with service rights."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from r4_common.envelope import ok
from r4_knowledge.caller import SERVICE_ONLY, ReaderScope
from r4_knowledge.web import accounts, personal_data

Seconds = Annotated[int, Query(ge=1)]
Secret = Annotated[str, Body(embed=True, max_length=1000)]

router = APIRouter(dependencies=SERVICE_ONLY)


@router.get("/accounts")
def list_accounts(caller: ReaderScope) -> Response:
    return ok(accounts.overview(caller))


@router.put("/account")
def set_token(
    caller: ReaderScope, token: Annotated[str, Body(embed=True, min_length=32)], replace: bool = False
) -> Response:
    accounts.set_token(caller, token, replace)
    return ok()


@router.delete("/account")
def remove_account(caller: ReaderScope) -> Response:
    personal_data.remove_account(caller)
    caller.store.scrub()
    return ok()


@router.put("/session")
def begin_session(caller: ReaderScope, token: Secret, secret: Secret, seconds: Seconds, address: str = "") -> Response:
    """Returns the token's reader, or null. Wrong tokens are counted for each network `address`."""
    return ok(accounts.begin_session(caller, token, secret, seconds, address))


@router.post("/session")
def find_session_holder(caller: ReaderScope, secret: Secret) -> Response:
    return ok(accounts.session_holder(caller, secret))


@router.delete("/session")
def end_session(caller: ReaderScope, secret: Secret) -> Response:
    accounts.end_session(caller, secret)
    return ok()
