"""The HTTP routes for traffic and experiments."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from r4_collab import experiments
from r4_collab.bodies import Name
from r4_collab.experiments import Counting, Experiment
from r4_collab.outcomes import report
from r4_collab.service import Service
from r4_collab.traffic import summary
from r4_common import clock
from r4_common.envelope import ok


class TrafficQuery(Counting):
    days: int = Field(7, ge=1, le=3660)
    step: int = Field(clock.DAY, ge=1, description="The length of a period, in seconds")


def measure_router(service: Service) -> APIRouter:
    router, settings = APIRouter(), service.settings

    @router.get("/collab/traffic")
    def show_traffic(asked: Annotated[TrafficQuery, Query()]) -> Response:
        """Lists, clicks and conversions: over time, by model and by position."""
        service.flush()
        return ok(summary(settings, asked.days, asked.step, asked))

    @router.get("/collab/experiments")
    def list_experiments() -> Response:
        return ok([experiment.shown() for experiment in experiments.experiment_file(settings).all().values()])

    @router.post("/collab/experiments")
    def start_an_experiment(experiment: Experiment) -> Response:
        """It holds on every server from the next request on, and cannot be changed."""
        return ok(experiments.start(settings, experiment, service.extra_models).shown())

    @router.get("/collab/experiments/report")
    def report_on_an_experiment(name: Name) -> Response:
        service.flush()
        return ok(report(settings, name))

    @router.post("/collab/experiments/stop")
    def stop_an_experiment(name: Name) -> Response:
        """For good. Its report stays."""
        return ok(experiments.stop(settings, name).shown())

    @router.delete("/collab/experiments")
    def delete_a_stopped_experiment(name: Name) -> Response:
        experiments.delete(settings, name)
        return ok({"deleted": name})

    return router
