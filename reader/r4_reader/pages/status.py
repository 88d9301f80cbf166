"""How the stages fare, and how good the ranking is."""

from fastapi import APIRouter, Response

from r4_common.profile.quality import load_quality
from r4_reader.plot import lay_out
from r4_reader.visit import Poster, Viewer

router = APIRouter()

_PURPOSES = {
    "sync": "Fetch feeds",
    "embedding": "Learn your interests",
    "recall": "Find matches",
    "prerank": "Make a shortlist",
    "crawler": "Fetch pages",
    "extractor": "Extract the text",
    "train": "Train the ranking",
    "rank": "Order the list",
}


@router.get("/status")
def status(visit: Viewer) -> Response:
    step = visit.services.current_step()
    state, quality = visit.knowledge.status(), load_quality(visit.knowledge)
    return visit.page(
        "status",
        step=step,
        funnel=state.funnel,
        purposes=_PURPOSES,
        reports=state.stages,
        quality=quality,
        plot=lay_out(quality.points) if quality else None,
    )


@router.post("/run")
def run(visit: Poster) -> Response:
    visit.services.run_now()
    if visit.services.current_step():
        return visit.go_to("/status")
    return visit.done("This server does not run the stages itself. They run on their own schedule, or with `r4 run`.")
