"""Starting, reading and stopping experiments."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response

from r4_collab import experiments
from r4_collab.bodies import validated
from r4_collab.outcomes import report
from r4_collab.rules import rule_file
from r4_common.errors import NotFoundError, R4Error
from r4_server.collab.dashboard.lists import ready_models
from r4_server.collab.dashboard.visit import Poster, Viewer, Visit, address

router = APIRouter()

_MOST_ARMS = 10


@router.get("/experiments")
def show(visit: Viewer, name: str = "") -> Response:
    file = experiments.experiment_file(visit.settings)
    if not name:
        newest_first = reversed(file.all().values())
        return visit.page("experiments", experiments=sorted(newest_first, key=lambda one: not one.is_running))
    visit.service.flush()
    return visit.page("experiment", experiment=file.get(name), report=report(visit.settings, name))


@router.get("/experiments/new")
def form(visit: Viewer, arms: Annotated[int, Query(ge=2, le=_MOST_ARMS)] = 2) -> Response:
    on_trial = [rule.name for rule in rule_file(visit.settings).all().values() if rule.on_trial]
    models, typed = ready_models(visit.service), visit.request.query_params
    return visit.page("experiment_form", typed=typed, arms=arms, most=_MOST_ARMS, models=models, on_trial=on_trial)


@router.post("/experiments")
def start(visit: Poster) -> Response:
    numbers = [number for number in range(_MOST_ARMS) if f"name{number}" in visit.form]
    if "more" in visit.form:
        return visit.fill_in_again("/experiments/new", arms=min(len(numbers) + 1, _MOST_ARMS))
    given = {
        "name": visit.text("name"),
        "arms": [_arm(visit, number) for number in numbers if number < 2 or visit.text(f"name{number}")],
        "lists": visit.texts("lists"),
        "converts": [action for action in visit.text("converts").split(",") if action.strip()],
        "named_only": "named_only" in visit.form,
    }
    try:
        started = experiments.start(
            visit.settings, validated(experiments.Experiment, given), visit.service.extra_models
        )
    except R4Error as error:
        return visit.fill_in_again("/experiments/new", error)
    return visit.go_to(address("/experiments", name=started.name), f"Started the experiment {started.name}.")


@router.post("/experiments/stop")
def stop(visit: Poster) -> Response:
    name = experiments.stop(visit.settings, visit.text("name")).name
    return visit.go_to(address("/experiments", name=name), f"Stopped {name}. Everyone gets the usual lists again.")


@router.post("/experiments/delete")
def delete(visit: Poster) -> Response:
    with suppress(NotFoundError):  # as after a double click
        experiments.delete(visit.settings, visit.text("name"))
    return visit.go_to(address("/experiments"), f"Deleted the experiment {visit.text('name')}.")


def _arm(visit: Visit, number: int) -> dict[str, object]:
    name, model, weight = (visit.text(f"{field}{number}") for field in ("name", "model", "weight"))
    return {"name": name, "model": model or None, "rules": visit.texts(f"rules{number}"), "weight": weight or 1}
