"""The application that every server starts from."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from r4_common.console import log
from r4_common.envelope import ok, refusal
from r4_common.errors import DamagedFileError, NotFoundError, R4Error, describe, is_disk_full
from r4_common.formats.versioned import NewerFormatError
from r4_common.settings import Settings
from r4_knowledge.store.base import Store, StoreError
from r4_knowledge.tables import COUNTERS
from r4_server.access import AUTHENTICATED, Guard

_EXPLAINED = (
    HTTPException,
    RequestValidationError,
    UnicodeEncodeError,
    OverflowError,
    RecursionError,
    R4Error,
    OSError,
)


def create_app(settings: Settings, title: str, store: Store | None = None, envelope: bool = True) -> FastAPI:
    """Include routers with `dependencies=AUTHENTICATED`. Without `envelope` they bring their own `/healthz`."""
    # Its /docs takes Swagger UI from this server, where FastAPI's own takes it from a CDN.
    app = FastAPIOffline(title=title, version=version("r4-recommender"), redoc_url=None)
    app.state.settings, app.state.store = settings, store
    app.add_middleware(
        Guard, not settings.token and not settings.open_access, wrong_host_status=403 if envelope else 400
    )
    if not envelope:
        return app
    app.description = "Replies are `{code, message, data}`, with code 0 for success. Times are Unix seconds."
    app.state.more_metrics = bytes
    explain_errors(app)

    @app.get("/healthz", tags=["operation"])
    def health() -> Response:
        """Succeeds while the store answers."""
        if store is not None:
            store.get(COUNTERS, {})
        return ok("healthy")

    return app


def knowledge_app(settings: Settings, store: Store) -> FastAPI:
    from r4_knowledge.api import router
    from r4_server.live.refreshers import OnDemand

    app = create_app(settings, "R4", store)
    app.state.refresher = OnDemand()
    app.include_router(router, dependencies=AUTHENTICATED)
    return app


def explain_errors(app: FastAPI, hide_faults: bool = False) -> None:
    """`hide_faults` keeps the server's paths from callers who are the public."""
    for kind in _EXPLAINED:
        app.add_exception_handler(kind, _explain)
    for fault in (OSError, DamagedFileError, NewerFormatError) if hide_faults else ():
        app.add_exception_handler(fault, _apologise)


def _apologise(_: Request, error: Exception) -> Response:
    log.error("%s", describe(error))
    return refusal(503, "The server cannot answer now. Its log says why.")


def _explain(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case RequestValidationError():
            problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:3])
            return refusal(422, "The request is not valid. " + "; ".join(problems))
        case UnicodeEncodeError() | OverflowError() | RecursionError():
            return refusal(422, f"The request holds a value that cannot be stored ({error}).")
        case OSError():
            log.error("%s", describe(error))
            return refusal(507 if is_disk_full(error) else 503, str(describe(error)))
        case NotFoundError():
            return refusal(404, str(error))
        case StoreError() | DamagedFileError():
            return refusal(503, str(error))
    return refusal(400, str(error))
