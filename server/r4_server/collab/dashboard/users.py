"""A user's history beside their list. Looking records no list, and so is in no figure."""

from functools import partial
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Query, Response

from r4_collab.experiments import experiment_file, taking_part
from r4_collab.service import Service
from r4_collab.upkeep.schedule import read_built
from r4_server.collab.dashboard.lists import named, ready_models, shown
from r4_server.collab.dashboard.visit import Viewer

router = APIRouter()

_EVENTS_A_PAGE, _LISTED = 25, 15
_EVENTS_LOOKED_AT = 500


@router.get("/users")
def users(visit: Viewer, user: str = "", model: str = "", page: Annotated[int, Query(ge=1)] = 1) -> Response:
    service, recommender = visit.service, visit.service.recommender
    if not (user := user.strip()):
        newcomers = shown(service, partial(recommender.recommend, n=_LISTED))
        return visit.page("users", latest=_latest_users(service), newcomers=newcomers)
    history = recommender.history(user)[::-1]
    runs = [list(run) for _, run in groupby(history, lambda event: (event.item, event.action, event.score))]
    events = runs[(page - 1) * _EVENTS_A_PAGE : page * _EVENTS_A_PAGE]
    running = taking_part(experiment_file(visit.settings).all().values(), "recommend", user, model or None)
    arms = {experiment.name: experiment.arm_of(user) for experiment in running}
    chosen = next((arm.model for arm in arms.values() if arm.model), model or None)
    rules = [rule for arm in arms.values() for rule in arm.rules]
    ask = partial(recommender.recommend, user, model=chosen, n=_LISTED, rules=rules)
    return visit.page(
        "user",
        user=user,
        attributes=service.user(user),
        events=list(zip(named(service, (run[0].item for run in events)), events, strict=True)),
        count=len(history),
        page=page,
        has_older=len(runs) > page * _EVENTS_A_PAGE,
        arms=arms,
        model=model,
        models=ready_models(service),
        listed=shown(service, ask, {event.item for event in history}),
    )


def _latest_users(service: Service) -> list[tuple[str, int]]:
    """Each with the time of their latest event. It reads only what is newer than the build."""
    with service.recommender.current() as live:
        data, end = live.build.data, live.revision.end
    built = read_built(service.settings)
    newer = service.events.follow(max(built.marks.end if built else 0, end - _EVENTS_LOOKED_AT))[0]
    latest = data.times[data.offsets[1:] - 1].argsort()[::-1][: 2 * _LISTED].tolist()
    candidates = [*newer["user"].to_pylist()[::-1], *(data.user_ids[number].as_py() for number in latest)]
    # Asking for the history leaves out whoever was erased since the build.
    histories = ((user, service.recommender.history(user)) for user in list(dict.fromkeys(candidates))[: 2 * _LISTED])
    found = [(user, history[-1].timestamp) for user, history in histories if history]
    return sorted(found, key=lambda pair: -pair[1])[:_LISTED]
