"""Whose data a caller may reach: with the service token any reader's, and with a reader's token only theirs.

The server checks the token, and leaves its holder in `request.state`.
"""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Query, Request

from r4_common.settings import safe_name
from r4_knowledge.scope import Scope


async def _caller(
    request: Request,
    x_bfl_user: Annotated[str, Header(description="The reader; default: the server's default reader")] = "",
) -> Scope:
    settings, store = request.app.state.settings, request.app.state.store
    holder, refresher = request.state.token_holder, request.app.state.refresher
    if holder and x_bfl_user not in ("", holder):
        raise HTTPException(403, f"This token belongs to {holder}, and reaches no other reader.")
    reader = holder or safe_name(x_bfl_user or settings.default_reader, "The reader name")
    return Scope(store, settings, reader, settings.source, settings.model_name, not holder, refresher=refresher)


Caller = Annotated[Scope, Depends(_caller)]
"""Any valid caller, in the server's own source: for routes that name a source in another way."""


async def require_service(caller: Caller) -> None:
    if not caller.is_service:
        raise HTTPException(403, "This needs the service token, R4_TOKEN. A reader's token is not enough.")


async def _scoped(
    caller: Caller,
    source: Annotated[str, Query(description="Default: the server's source")] = "",
    model: Annotated[str, Query(max_length=200, description="Names the encoder; default: the server's")] = "",
    import_url: Annotated[str, Query(include_in_schema=False)] = "",
) -> Scope:
    source = safe_name(source or caller.source, "The source")
    return replace(caller, source=source, model=model or caller.model, import_url=import_url)


ReaderScope = Annotated[Scope, Depends(_scoped)]
"""Any valid caller, with the `source` and `model` of the query."""

SERVICE_ONLY = [Depends(require_service)]
