"""Upstream R4's routes, below `/knowledge`, so that its stages and the Wise reader work unchanged."""

from fastapi import APIRouter

from r4_knowledge.contract import algorithms, entries, impressions, sources, traces

router = APIRouter()
for module in (sources, entries, algorithms, impressions, traces):
    router.include_router(module.router)
