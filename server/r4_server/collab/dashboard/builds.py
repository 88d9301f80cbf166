"""The builds, how their models did, and when the next is due."""

from fastapi import APIRouter, Response

from r4_collab.upkeep.rebuilding import is_building
from r4_collab.upkeep.schedule import next_build, read_standing
from r4_common import clock
from r4_common.errors import NotFoundError
from r4_server.collab.dashboard.visit import Viewer

router = APIRouter()


@router.get("/builds")
def builds(visit: Viewer, build: str = "") -> Response:
    from r4_collab.builds import current_manifest, earlier_manifests

    settings = visit.settings
    standing, history = read_standing(settings), earlier_manifests(settings)
    # A build of the first format is in no history.
    if standing.built and standing.build_name not in {one.name for one in history}:
        history = [*filter(None, [current_manifest(settings)]), *history]
    shown = next((one for one in history if one.name == (build or standing.build_name)), None)
    if build and not shown:
        raise NotFoundError("That build is no longer among the latest, whose figures are kept.")
    return visit.page(
        "builds",
        standing=standing,
        is_building=is_building(settings, standing),
        rebuilds=bool(settings.collab_rebuild_seconds),
        plan=next_build(settings, standing),
        now=clock.now(),
        shown=shown,
        history=history,
    )
