"""Who is calling. The service token acts for any reader; a reader's token reaches that reader's data only."""

import hmac
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from r4_common.settings import Settings, safe_name
from r4_knowledge.rules import readers
from r4_knowledge.scope import Scope

_bearer = HTTPBearer(auto_error=False, description="R4_TOKEN, or a reader's token")


def is_open(settings: Settings) -> bool:
    """Whether a request without a token has service rights."""
    return not settings.token or settings.flag("R4_OPEN_ACCESS")


async def token_holder(request: Request) -> str | None:
    """The reader whose token the request carries; None for service rights. A stranger is refused."""
    settings, credentials = request.app.state.settings, await _bearer(request)
    token = credentials.credentials if credentials else ""
    if hmac.compare_digest(token.encode(), (settings.token or "").encode()) or (not token and is_open(settings)):
        return None
    store = request.app.state.store  # None in `r4 collab serve`, which has no readers
    holder = await run_in_threadpool(readers.holder_of, store, token) if token and store is not None else None
    if not holder:
        raise HTTPException(401, "Knowledge needs a valid token. Set R4_TOKEN, or send `Authorization: Bearer TOKEN`.")
    return holder


async def _caller(
    request: Request,
    _shown_in_the_api_docs: Annotated[object, Depends(_bearer)],
    x_bfl_user: Annotated[str, Header(description="The reader; default: the server's default reader")] = "",
) -> Scope:
    settings, store = request.app.state.settings, request.app.state.store
    if not (holder := await token_holder(request)):
        reader = safe_name(x_bfl_user or settings.default_reader, "The reader name")
        return Scope(store, settings, reader, settings.source, settings.model_name, is_service=True)
    if x_bfl_user not in ("", holder):
        raise HTTPException(403, f"This token belongs to {holder}, and reaches no other reader.")
    return Scope(store, settings, holder, settings.source, settings.model_name, is_service=False)


Caller = Annotated[Scope, Depends(_caller)]
"""Any valid caller, in the server's own source: for routes that name a source in another way."""


async def require_service(caller: Caller) -> None:
    if not caller.is_service:
        raise HTTPException(403, "This needs the service token, R4_TOKEN. A reader's token is not enough.")


async def _scoped(
    caller: Caller,
    source: Annotated[str, Query(description="Default: the server's source")] = "",
    model: Annotated[str, Query(description="Names the encoder; default: the server's")] = "",
) -> Scope:
    source = safe_name(source or caller.source, "The source")
    return Scope(caller.store, caller.settings, caller.reader, source, model or caller.model, caller.is_service)


ReaderScope = Annotated[Scope, Depends(_scoped)]
"""Any valid caller, with the `source` and `model` of the query."""

SERVICE_ONLY = [Depends(require_service)]
