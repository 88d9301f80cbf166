"""Every reply, good or bad, is `{"code", "message", "data"}`. An error's code is its HTTP status."""

from starlette.responses import Response

from r4_common import wire


def ok(data: object = None) -> Response:
    """`data` is made of JSON values and dataclasses."""
    return _reply(200, {"code": 0, "message": None, "data": data})


def ok_in_bulk(records: object) -> Response:
    """The same for thousands of stored records, by a faster encoder."""
    return Response(wire.encode_stored({"code": 0, "message": None, "data": records}), media_type="application/json")


def refusal(status: int, message: str) -> Response:
    reply = _reply(status, {"code": status, "message": message, "data": None})
    if status == 401:
        reply.headers["WWW-Authenticate"] = "Bearer"
    return reply


def _reply(status: int, envelope: dict[str, object]) -> Response:
    return Response(wire.encode(envelope), status, media_type="application/json")
