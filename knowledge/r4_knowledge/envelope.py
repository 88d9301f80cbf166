"""Every reply, good or bad, is `{"code", "message", "data"}`. An error's code is its HTTP status."""

import json

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from r4_common.errors import R4Error
from r4_knowledge.scope import NotFoundError
from r4_knowledge.store.base import StoreError


def ok(data: object = None) -> Response:
    """`data` is made of JSON values and dataclasses."""
    return _reply(200, {"code": 0, "message": None, "data": data})


def refusal(status: int, message: str) -> Response:
    reply = _reply(status, {"code": status, "message": message, "data": None})
    if status == 401:
        reply.headers["WWW-Authenticate"] = "Bearer"
    return reply


def add_error_handlers(app: FastAPI) -> None:
    def handle(_: Request, error: Exception) -> Response:
        match error:
            case HTTPException():
                return refusal(error.status_code, error.detail)
            case RequestValidationError():
                problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:3])
                return refusal(422, "The request is not valid. " + "; ".join(problems))
            case UnicodeEncodeError() | OverflowError() | RecursionError():
                return refusal(422, f"The request holds a value that cannot be stored ({error}).")
        return refusal(
            404 if isinstance(error, NotFoundError) else 503 if isinstance(error, StoreError) else 400, str(error)
        )

    for kind in (HTTPException, RequestValidationError, UnicodeEncodeError, OverflowError, RecursionError, R4Error):
        app.add_exception_handler(kind, handle)


def _reply(status: int, envelope: dict[str, object]) -> Response:
    return Response(json.dumps(envelope, default=vars, separators=(",", ":")), status, media_type="application/json")
