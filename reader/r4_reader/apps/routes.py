"""The addresses of the API. Apps differ in method, in where they put values and in what they put before the path."""

import gzip
from collections.abc import Callable
from typing import Annotated
from urllib.parse import unquote_plus

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from r4_common.errors import R4Error
from r4_common.knowledge import RefusedError, UnavailableError
from r4_common.urls import hide_logins
from r4_reader.apps import feeds, items, login, marking
from r4_reader.apps.call import Call
from r4_reader.apps.client import AppsClient
from r4_reader.visit import Poster, Visit

router = APIRouter()

# After an address typed with a slash at its end, and after FreshRSS's path, which some apps add themselves.
_ROOTS = ("", "/", "/api/greader.php")
_FIELDS_OF_A_LOGIN = 20
_SMALLEST_COMPRESSED = 2000
Answer = Response | dict[str, object] | None
"""None is answered with "OK"."""


def _log_in(call: Call) -> Answer:
    secret = login.log_in(call.visit, call.text("Email"), call.text("Passwd"))
    given: dict[str, object] = dict.fromkeys(("SID", "LSID", "Auth"), secret)
    if call.text("output") == "json":
        return given
    return PlainTextResponse("".join(f"{name}={secret}\n" for name in given))


def _user_info(call: Call) -> Answer:
    return dict.fromkeys(("userId", "userName", "userProfileId"), call.visit.reader) | {"userEmail": ""}


def _write_token(_: Call) -> Answer:
    """It is never checked; `login.identify` says why. Some apps expect the length that Google's had."""
    return PlainTextResponse("R4".ljust(57, "Z"))


_READING: dict[str, Callable[[Call], Answer]] = {
    "token": _write_token,
    "user-info": _user_info,
    "subscription/list": feeds.subscriptions,
    "subscription/export": feeds.export_opml,
    "tag/list": feeds.tags,
    "unread-count": items.unread_counts,
    "stream/items/ids": items.ids,
    "stream/items/contents": items.by_id,
    "stream/contents": items.of_stream,
}
_WRITING: dict[str, Callable[[Call], Answer]] = {
    "subscription/quickadd": feeds.quick_add,
    "subscription/edit": feeds.edit,
    "subscription/import": feeds.import_opml,
    "rename-tag": feeds.rename_tag,
    "disable-tag": feeds.disable_tag,
    "edit-tag": marking.edit_tags,
    "mark-all-as-read": marking.mark_all,
}


async def _client_login(request: Request) -> Response:
    return await _answer(request, _log_in)


async def _api(request: Request) -> Response:
    name = request.path_params["name"].removesuffix("/")
    if name.startswith("stream/contents/"):
        return await _answer(request, items.of_stream, _after(request, "/stream/contents/"))
    if not (act := _READING.get(name) or _WRITING.get(name)):
        return PlainTextResponse("R4 does not have this part of the Google Reader API.", 404)
    return await _answer(request, act)


async def _atom(request: Request) -> Response:
    return await _answer(request, items.as_atom, _after(request, "/reader/atom/"))


def _after(request: Request, start: str) -> str:
    """Apps encode a stream's id in the path as they would in a form, with + for a space."""
    return unquote_plus(request.scope["raw_path"].decode(errors="replace").partition(start)[2])


async def _answer(request: Request, act: Callable[[Call], Answer], stream_id: str = "") -> Response:
    """Errors are plain text, which some apps show."""
    call = Call(Visit(request))
    try:
        if act is not _log_in:
            await run_in_threadpool(login.identify, call.visit)
        await _take_values(request, call, act)
        if stream_id:
            call.values["s"] = stream_id
        return await run_in_threadpool(lambda: _as_response(request, act(call)))
    except HTTPException as refusal:
        return PlainTextResponse(refusal.detail, refusal.status_code, refusal.headers)
    except RefusedError as refusal:
        return PlainTextResponse(hide_logins(str(refusal)), refusal.status)
    except R4Error as error:
        return PlainTextResponse(hide_logins(str(error)), 503 if isinstance(error, UnavailableError) else 400)


async def _take_values(request: Request, call: Call, act: Callable[[Call], Answer]) -> None:
    # OPML comes as the body, often under a form's content type, or as a form's file.
    if act is feeds.import_opml and not request.headers.get("content-type", "").startswith("multipart/"):
        call.upload = await request.body()
        return
    async with request.form(
        max_files=1, max_fields=_FIELDS_OF_A_LOGIN + (act is not _log_in) * marking.MAX_TAGGED
    ) as form:
        for name, value in form.multi_items():
            if isinstance(value, UploadFile):
                call.upload = await value.read()
            else:
                call.values.append(name, value)
    # ReadYou sends some values twice, and only the form's are encoded.
    for name, value in request.query_params.multi_items():
        if name not in form:
            call.values.append(name, value)


def _as_response(request: Request, answer: Answer) -> Response:
    if answer is None:
        return PlainTextResponse("OK")
    response = answer if isinstance(answer, Response) else JSONResponse(answer)
    if len(response.body) >= _SMALLEST_COMPRESSED and "gzip" in request.headers.get("accept-encoding", ""):
        response.body = gzip.compress(response.body, 1)
        response.headers.update({"Content-Encoding": "gzip", "Content-Length": str(len(response.body))})
    return response


for _root in _ROOTS:
    router.add_route(f"{_root}/accounts/ClientLogin", _client_login, ["GET", "POST"])
    router.add_route(f"{_root}/reader/api/0/{{name:path}}", _api, ["GET", "POST"])
    router.add_route(f"{_root}/reader/atom/{{stream:path}}", _atom, ["GET"])


@router.post("/settings/apps")
def switch_picks(visit: Poster, on: Annotated[bool, Form()]) -> Response:
    AppsClient(visit.knowledge).switch_picks(on)
    return visit.done(f"Your apps {'get' if on else 'lose'} the folder For you at their next refresh.")
