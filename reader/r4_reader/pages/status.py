"""How the stages and feeds fare, and how good the ranking is."""

from fastapi import APIRouter, Response

from r4_common import clock, keys
from r4_common.profile.quality import load_quality
from r4_common.stage_names import PURPOSES, method_in_words
from r4_reader.plot import lay_out
from r4_reader.subscribing import kept_left_out
from r4_reader.visit import Poster, Viewer

router = APIRouter()


@router.get("/status")
def status(visit: Viewer) -> Response:
    step = visit.services.current_step()
    state, quality = visit.knowledge.status(), load_quality(visit.knowledge)
    next_fetch = visit.services.next_fetch()
    return visit.page(
        "status",
        step=step or next((report.stage for report in state.stages if report.running_since), None),
        # One that is overdue waits for another flow to end.
        next_fetch=next_fetch and max(next_fetch, clock.now() + 1),
        state=state,
        stages=keys.STAGES,
        purposes=PURPOSES,
        left_out=kept_left_out(visit),
        quality=quality,
        method=method_in_words(quality.method) if quality else "",
        plot=lay_out(quality.points) if quality else None,
    )


@router.post("/run")
def run(visit: Poster) -> Response:
    visit.client.retry_feeds()
    visit.services.run_now()
    if visit.services.current_step():
        return visit.go_to("/status")
    return visit.done(
        "This server does not start runs itself: they follow their own schedule, or `r4 run`."
        " The next one also tries your failing feeds."
    )
