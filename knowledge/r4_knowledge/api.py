"""All of knowledge's routes. The server that mounts them checks the token."""

from fastapi import APIRouter, Request, Response

from r4_knowledge import contract, routes
from r4_knowledge.caller import SERVICE_ONLY, Caller
from r4_knowledge.web import routes as web_routes

router = APIRouter()
router.include_router(routes.router, prefix="/knowledge/v1")
router.include_router(web_routes.router, prefix="/knowledge/v1")
router.include_router(contract.router, prefix="/knowledge", tags=["upstream's contract"])


@router.get("/metrics", tags=["operation"], dependencies=SERVICE_ONLY)
def metrics(caller: Caller, request: Request) -> Response:
    from r4_knowledge.metrics import render

    return Response(render(caller.store) + request.app.state.more_metrics(), media_type="text/plain; version=0.0.4")
