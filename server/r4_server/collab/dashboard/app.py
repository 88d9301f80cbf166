"""The dashboard's application."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import ChoiceLoader, PackageLoader, PrefixLoader
from starlette.exceptions import HTTPException

from r4_collab.service import Service
from r4_common.errors import DamagedFileError, NotFoundError, R4Error, describe
from r4_reader.look import STATIC_FOLDER, static_path, template_environment
from r4_reader.protection import Protection
from r4_server.collab.dashboard import builds, experiments, figures, items, rules, sign_in, traffic, users
from r4_server.collab.dashboard.visit import ROOT, SignInNeededError, Visit, address

_HEADINGS = {403: "That was refused", 404: "Nothing is here", 503: "R4 cannot use its files"}


def mount_dashboard(app: FastAPI, service: Service) -> None:
    dashboard = FastAPI(openapi_url=None)
    loaders = [PackageLoader(__package__), PrefixLoader({"reader": PackageLoader("r4_reader")})]
    dashboard.state.service = service
    dashboard.state.templates = templates = template_environment(ChoiceLoader(loaders))
    templates.globals["address"] = address
    templates.filters |= figures.FILTERS
    for name, folder in (("static", STATIC_FOLDER), ("own_static", Path(__file__).with_name("static"))):
        dashboard.mount(path := static_path(folder), StaticFiles(directory=folder))
        templates.globals[name] = ROOT + path
    for page in (traffic, builds, users, items, rules, experiments, sign_in):
        dashboard.include_router(page.router)
    dashboard.add_middleware(Protection, pictures=False)
    dashboard.add_exception_handler(SignInNeededError, sign_in.ask)
    for kind in (HTTPException, RequestValidationError, R4Error, OSError):
        dashboard.add_exception_handler(kind, _explain)
    app.add_route(ROOT, to_dashboard, include_in_schema=False)
    app.mount(ROOT, dashboard)


def to_dashboard(_: Request) -> Response:
    return RedirectResponse(address("/"))


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            code, message = error.status_code, error.detail.replace("Not Found", "There is no page at this address.")
        case RequestValidationError():
            problem = error.errors()[0]
            code, message = 400, f"The value of “{problem['loc'][-1]}” is not valid. {problem['msg']}."
        case OSError() | DamagedFileError():
            code, message = 503, str(describe(error))
        case _:
            code, message = 404 if isinstance(error, NotFoundError) else 400, str(error)
    return Visit(request).page("message", code, heading=_HEADINGS.get(code, "That did not work"), message=message)
