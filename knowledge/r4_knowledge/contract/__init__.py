"""Upstream R4's routes, below `/knowledge`, so that its stages and the Wise reader work unchanged."""

from collections.abc import AsyncIterator

from fastapi import APIRouter, Depends, HTTPException, Request

from r4_common.errors import NotFoundError
from r4_knowledge.contract import algorithms, entries, impressions, sources, traces


async def _missing_rows_for_upstreams_rank(request: Request) -> AsyncIterator[None]:
    """Its C++ client aborts on any status but 200, and looks for a missing row in the envelope's code."""
    try:
        yield
    except NotFoundError as error:
        if request.headers.get("user-agent", "").startswith("cpprestsdk/"):
            raise HTTPException(200, str(error)) from error
        raise


router = APIRouter(dependencies=[Depends(_missing_rows_for_upstreams_rank)])
for module in (sources, entries, algorithms, impressions, traces):
    router.include_router(module.router)
