"""The first page: lists, events and click-through over time."""

from datetime import UTC, datetime
from typing import Literal

from fastapi import APIRouter, Response

from r4_collab.bodies import validated
from r4_collab.experiments import Counting
from r4_collab.traffic import summary
from r4_collab.upkeep.schedule import read_standing
from r4_common import clock
from r4_server.collab.dashboard.charts import lay_out
from r4_server.collab.dashboard.figures import number, percent
from r4_server.collab.dashboard.visit import Viewer

router = APIRouter()

_SPANS = {"day": (1, clock.HOUR), "week": (7, 6 * clock.HOUR), "month": (30, clock.DAY), "quarter": (90, clock.DAY)}


@router.get("/")
def traffic(visit: Viewer, span: Literal["day", "week", "month", "quarter"] = "week", converts: str = "") -> Response:
    visit.service.flush()
    days, step = _SPANS[span]
    counting = validated(Counting, {"converts": [action for action in converts.split(",") if action.strip()]})
    found = summary(visit.settings, days, step, counting)
    starts = [datetime.fromtimestamp(period.start, UTC) for period in found.periods]
    names = [f"{start.day} {start:%b}" + (f", {start:%H:%M}" if step < clock.DAY else "") for start in starts]
    charts = {
        name: lay_out(names, [getattr(period, name) for period in found.periods], write, least)
        for name, write, least in (
            ("lists", number, 1),
            ("events", number, 1),
            ("click_through", percent, 0.001),
            ("conversion", percent, 0.001),
        )
    }
    standing = read_standing(visit.settings)
    origin = visit.settings.public_url.rstrip("/") or f"{visit.request.url.scheme}://{visit.request.url.netloc}"
    shown = {"span": span, "hours": step // clock.HOUR, "names": names, "charts": charts, "origin": origin}
    return visit.page("traffic", 200, traffic=found, standing=standing, converts=converts, **shown)
