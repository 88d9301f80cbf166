"""When each flow is next due on this machine."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from croniter import CroniterError, croniter

from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_workflows.flows import FLOWS, MINUTE, Flow

NextTime = Callable[[], float]

_PREFIX = "R4_SCHEDULE_"


def schedules(settings: Settings) -> dict[Flow, NextTime]:
    """Those of the flows that are not switched off, in the declared order."""
    flows = {_PREFIX + flow.name.upper(): flow for flow in FLOWS}
    for variable in settings.environment:
        if variable.startswith(_PREFIX) and variable not in flows:
            raise R4Error(f"{variable} names no flow. Use one of {', '.join(flows)}.")
    return {flow: found for variable, flow in flows.items() if (found := _schedule(settings, variable, flow))}


def _schedule(settings: Settings, variable: str, flow: Flow) -> NextTime | None:
    expression = settings.environment.get(variable)
    # Upstream's sync and crawler are services that pause between passes.
    if not expression and flow.system and (pause := settings.whole_number(f"{flow.name.upper()}_TASK_FREQUENCY", 0)):
        return lambda: clock.now() + pause * MINUTE
    if expression and expression.lower() == "off":
        return None
    next_time = partial(_next_match, expression or flow.schedule)
    try:
        next_time()
    except CroniterError as error:
        raise R4Error(
            f"{variable} is {expression!r}. Set it to a cron expression, such as {flow.schedule!r}, or to off."
        ) from error
    return next_time


def _next_match(expression: str) -> float:
    """By this machine's time zone, as cron does it."""
    return croniter(expression, datetime.fromtimestamp(clock.now(), UTC).astimezone()).get_next(float)
