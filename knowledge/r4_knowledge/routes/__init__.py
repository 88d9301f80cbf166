"""R4's own routes, below `/knowledge/v1`."""

from fastapi import APIRouter

from r4_knowledge.caller import SERVICE_ONLY
from r4_knowledge.routes import fetching, following, ranking, reader, running

router = APIRouter()
for own_routes in (reader, following):
    router.include_router(own_routes.router, tags=["a reader's own"])
for stage_routes in (running, fetching, ranking):
    router.include_router(stage_routes.router, tags=["for stages"], dependencies=SERVICE_ONLY)
