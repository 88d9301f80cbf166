"""`r4 collab experiments`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from r4_cli.collab.traffic import ConvertsOption, NamedOnlyOption, percent
from r4_cli.output import age, print_json, print_table
from r4_cli.session import JsonOption
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_server.extra_models import extra_models

if TYPE_CHECKING:
    from r4_collab.experiments import Arm
    from r4_collab.outcomes import Measure

app = typer.Typer(no_args_is_help=True, help="A/B tests between models, rules on trial, or both.")


@app.command()
def start(
    name: str,
    arms: Annotated[
        list[str],
        typer.Argument(
            metavar="ARM...", help="NAME[,model=M][,rule=R]...[,weight=W]. The others are compared with the first."
        ),
    ],
    lists: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="recommend (the default), similar or rerank.")
    ] = None,
    converts: ConvertsOption = None,
    named_only: NamedOnlyOption = False,
    salt: Annotated[str | None, typer.Option(help="Fixes who is in which arm. Default: a random one.")] = None,
) -> None:
    """Split users among arms, on every server. Such as: start spring usual hot,model=trending"""
    from r4_collab import experiments
    from r4_collab.bodies import validated

    given = {"name": name, "arms": list(map(_arm, arms)), "lists": lists or ["recommend"], "salt": salt}
    experiment = validated(experiments.Experiment, given | {"converts": converts or [], "named_only": named_only})
    settings = Settings.from_environment()
    started = experiments.start(settings, experiment, extra_models(settings))
    print(f"The experiment {name} is running: {'; '.join(map(_described, started.arms))}.")
    print(f"The actions that convert are: {', '.join(started.converts)}.")


@app.command("list")
def list_experiments(as_json: JsonOption = False) -> None:
    """Show the experiments."""
    from r4_collab.experiments import experiment_file

    held = list(experiment_file(Settings.from_environment()).all().values())
    if as_json:
        print_json([one.shown() for one in held])
    elif not held:
        print("There are no experiments. Start one with `r4 collab experiments start`.")
    else:
        times = ((age(one.started_at), age(one.stopped_at) if one.stopped_at else "") for one in held)
        rows = (
            [one.name, *when, ", ".join(one.lists), "; ".join(map(_described, one.arms))]
            for one, when in zip(held, times, strict=True)
        )
        print_table(["Name", "Started", "Stopped", "Lists", "Arms"], rows)


@app.command()
def report(name: str, as_json: JsonOption = False) -> None:
    """Show each arm's click-through and conversion, and what can be concluded. You may look every day."""
    from r4_collab import outcomes

    found = outcomes.report(Settings.from_environment(), name)
    if as_json:
        print_json(found)
        return
    print(f"{name}: {'stopped on' if found.stopped_at else 'running,'} day {found.day}\n")
    rows = ([arm.name, arm.users, arm.lists, *_cells(arm.click_through), *_cells(arm.conversion)] for arm in found.arms)
    print_table(["Arm", "Users", "Lists", "Click-through", "Difference", "Conversion", "Difference"], rows)
    print("", *(f"Warning: {warning}" for warning in found.warnings), *found.conclusions, sep="\n")
    print(f"Differences are in points. The intervals hold together with {1 - found.level:.0%} confidence, on all days.")


@app.command()
def stop(name: str) -> None:
    """End an experiment for good. Its report stays."""
    from r4_collab import experiments

    experiments.stop(Settings.from_environment(), name)
    print(f"Stopped the experiment {name}.")


@app.command()
def remove(name: str) -> None:
    """Delete a stopped experiment, with its report."""
    from r4_collab import experiments

    experiments.delete(Settings.from_environment(), name)
    print(f"Removed the experiment {name}.")


def _arm(text: str) -> dict[str, Any]:
    name, *settings = (part.strip() for part in text.split(","))
    arm: dict[str, Any] = {"name": name, "rules": []}
    no_arm = R4Error(f"{text!r} is no arm. Write a name and its settings, such as b,model=llr,rule=sale,weight=2.")
    if "=" in name:
        raise no_arm
    for key, _, value in (setting.partition("=") for setting in settings):
        if key == "rule":
            arm["rules"].append(value)
        elif key in ("model", "weight") and key not in arm:
            arm[key] = value
        else:
            raise no_arm
    return arm


def _described(arm: "Arm") -> str:
    parts = [arm.model or "default model", *(f"rule {rule}" for rule in arm.rules), f"weight {arm.weight:g}"]
    return f"{arm.name} ({', '.join(parts)})"


def _cells(measure: "Measure") -> tuple[str, str]:
    if not (found := measure.difference):
        return percent(measure.rate), ""
    return percent(measure.rate), f"{100 * found.estimate:+.2f} ({100 * found.low:+.2f} to {100 * found.high:+.2f})"
