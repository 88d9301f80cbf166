"""The web reader."""

from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from r4_common.errors import R4Error
from r4_common.knowledge import RefusedError, UnavailableError
from r4_reader.apps import routes as apps
from r4_reader.look import STATIC_FOLDER
from r4_reader.once import RepeatedError
from r4_reader.pages import (
    account,
    actions,
    articles,
    browse,
    feeds,
    interests,
    outgoing,
    playing,
    settings,
    sign_in,
    status,
    welcome,
)
from r4_reader.protection import Protection
from r4_reader.services import Services
from r4_reader.site import Notice, Site
from r4_reader.visit import SignInNeededError, Visit

__all__ = ["Services", "create_app"]

_HEADINGS = {403: "That was refused", 404: "Nothing is here", 503: "R4 cannot reach its store"}


def create_app(services: Services) -> FastAPI:
    """Mount it inside the knowledge application, whose guard checks the Host in token-free mode."""
    app = FastAPI(openapi_url=None)
    app.state.site = site = Site(services)
    for page in (
        articles,
        browse,
        actions,
        welcome,
        interests,
        feeds,
        status,
        settings,
        sign_in,
        account,
        outgoing,
        playing,
        apps,
    ):
        app.include_router(page.router)
    app.mount(site.static_path, StaticFiles(directory=STATIC_FOLDER))
    app.add_middleware(Protection, pictures=site.pictures)
    app.add_exception_handler(SignInNeededError, _ask_to_sign_in)
    app.add_exception_handler(RepeatedError, _answer_again)
    for kind in (HTTPException, RequestValidationError, R4Error):
        app.add_exception_handler(kind, _explain)
    return app


def _ask_to_sign_in(request: Request, _: Exception) -> Response:
    visit: Visit = request.state.visit
    if visit.wants_json:
        return JSONResponse({"message": "You are signed out. Reload the page to sign in."}, 401)
    return visit.go_to("/sign-in" + ("" if visit.here == "/" else f"?{urlencode({'back': visit.here})}"))


def _answer_again(request: Request, error: Exception) -> Response:
    assert isinstance(error, RepeatedError)
    visit: Visit = request.state.visit
    return visit.tell(error.notice)


def _explain(request: Request, error: Exception) -> Response:
    visit: Visit = getattr(request.state, "visit", None) or Visit(request)
    match error:
        case HTTPException():
            code, message = error.status_code, error.detail.replace("Not Found", "There is no page at this address.")
        case RequestValidationError():
            problem = error.errors()[0]
            code, message = 400, f"The value of “{problem['loc'][-1]}” is not valid. {problem['msg']}."
        case RefusedError() if error.is_missing:
            code, message = 404, str(error)
        case _:
            code, message = 503 if isinstance(error, UnavailableError) else 400, str(error)
    if visit.wants_json:
        return JSONResponse({"message": message}, code)
    if visit.back and code in (400, 404):
        return visit.tell(Notice(message, problem=True))
    heading = _HEADINGS.get(code, "That did not work")
    return visit.page("message", code, heading=heading, message=message)
