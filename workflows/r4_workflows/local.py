"""Runs the declared steps on this machine, one at a time."""

from collections.abc import Callable, Iterable

from r4_workflows.flows import PIPELINE, Step

RunStep = Callable[[str], bool]
"""Runs the named step and says whether it succeeded."""


def run_all(run_step: RunStep, *, crawl: bool = True) -> bool:
    """The whole pipeline once. True if every step succeeded."""
    return run_steps((step for step in _whole_pipeline() if crawl or step.name != "crawler"), run_step)


def run_all_with_early_lists(run_step: RunStep) -> None:
    """After sync's first look. A list is made of that, another of all the feeds' text, and a third with the pages."""
    steps = _whole_pipeline()
    crawler = [step.name for step in steps].index("crawler")
    to_a_list = [*steps[1:crawler], steps[-1]]
    run_steps([*to_a_list, steps[0], *to_a_list, *steps[crawler:]], run_step)


def run_steps(steps: Iterable[Step], run_step: RunStep) -> bool:
    """Goes on after a failure, since later steps can still make a list of what is stored."""
    failed = [step for step in steps if not run_step(step.name)]
    return not failed


def _whole_pipeline() -> list[Step]:
    """The flows end to end. Where several end in the same step, only the last of them runs it."""
    last_to_end_in = {flow.steps[-1]: flow for flow in PIPELINE}
    return [step for flow in PIPELINE for step in flow.steps[: None if flow in last_to_end_in.values() else -1]]
