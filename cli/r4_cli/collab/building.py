"""Building the models, keeping them fresh, and comparing them."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from r4_cli.flags import shared_flags
from r4_cli.output import age, print_json, print_table
from r4_cli.session import JsonOption, open_any_knowledge
from r4_collab.model import MODELS
from r4_collab.options import ActionWeights, BuildOptions, EngineName, Split
from r4_common.console import log, printable
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_knowledge.storage import has_store

if TYPE_CHECKING:
    from r4_collab.builds import Manifest

app = typer.Typer()

_DEFAULTS = BuildOptions()


def _flag(purpose: str, metavar: str | None = None) -> Any:
    return typer.Option(help=purpose, metavar=metavar, rich_help_panel="Building")


def _build_options(
    primary: Annotated[str | None, _flag("The action to predict, such as purchase. Default: any.", "ACTION")] = None,
    secondary: Annotated[str | None, _flag("llr's other actions, or none. Default: all.", "A,B")] = None,
    models: Annotated[str, _flag("The models to build.", "A,B")] = ",".join(MODELS),
    view_action: Annotated[str | None, _flag("What vav counts. Default: view, else the commonest.", "ACTION")] = None,
    interval: Annotated[int, _flag("How close two views must be for vav.", "SECONDS")] = _DEFAULTS.interval,
    weight: Annotated[list[str] | None, _flag("An action's weights in graph.", "ACTION=SPECIFIC,GENERAL,GRAPH")] = None,
    max_items_per_user: Annotated[int, _flag("Caps heavy users in llr, next, graph.")] = _DEFAULTS.max_items_per_user,
    max_users_per_item: Annotated[int, _flag("Caps heavy items in llr and graph.")] = _DEFAULTS.max_users_per_item,
    engine: Annotated[EngineName, _flag("What runs the joins.")] = _DEFAULTS.engine,
    encode: Annotated[bool, _flag("Compare items' texts by R4's encoder too, where it is installed.")] = True,
) -> BuildOptions:
    return BuildOptions(
        primary=primary.strip().lower() if primary else None,
        secondary=None if secondary is None else tuple(name for name in _names(secondary) if name != "none"),
        models=_names(models),
        view_action=view_action.strip().lower() if view_action else None,
        interval=interval,
        weights=dict(map(_weights, weight or ())),
        max_items_per_user=max_items_per_user,
        max_users_per_item=max_users_per_item,
        engine=engine,
        encode=encode,
    )


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip().lower() for name in text.split(",") if name.strip())


def _weights(text: str) -> tuple[str, ActionWeights]:
    action, _, numbers = text.rpartition("=")
    try:
        weights = ActionWeights(*map(float, numbers.split(",")))
    except (TypeError, ValueError):
        weights = None
    if not (action and weights and all(0 <= weight < math.inf for weight in weights)):
        raise R4Error(f"--weight is {text!r}. Give an action and three numbers of 0 or more, such as fork=0,1,0.5.")
    return action.strip().lower(), weights


_with_build_options = shared_flags("options", _build_options)


@app.command()
@_with_build_options
def build(*, options: BuildOptions) -> None:
    """Build the models from the event log. The build before answers until this one is whole."""
    from r4_collab import building

    _describe(building.build(Settings.from_environment(), options))


@app.command()
def update(force: Annotated[bool, typer.Option("--force", help="Build even if the log is unchanged.")] = False) -> None:
    """The scheduled step: take in readers' impressions, build again if the log changed, and publish."""
    from r4_collab import update

    settings, activity = Settings.from_environment(), None
    if settings.knowledge_url or has_store(settings):
        with open_any_knowledge(settings=settings) as knowledge:
            activity = knowledge.activity()
    print(f"collab: {'; '.join(update.update(settings, activity, force))}")


@app.command()
def status(as_json: JsonOption = False) -> None:
    """Show the build in use, and how far the log has moved on."""
    from r4_collab.builds import current_status

    found = current_status(Settings.from_environment())
    if as_json:
        print_json(asdict(found))
        return
    if found.build:
        _describe(found.build)
    print(f"Built: {age(found.build.built_at if found.build else 0)}. Newer events: {found.newer_events:,}.")


@app.command()
@_with_build_options
def evaluate(
    split: Annotated[Split, typer.Option(help="Hold out the log's latest fifth, or each user's.")] = "time",
    n: Annotated[int, typer.Option("-n", min=1, max=1000, help="The length of the lists.")] = 10,
    plot: Annotated[Path, typer.Option(metavar="FILE", help="A .png, .svg or .pdf.")] = Path("collab-evaluation.png"),
    as_json: JsonOption = False,
    *,
    options: BuildOptions,
) -> None:
    """Compare the models on your own log, as a table and a plot."""
    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise R4Error(f"--plot is {plot}. Give a name that ends in .png, .svg or .pdf.")
    from r4_collab import evaluation

    found = evaluation.evaluate(Settings.from_environment(), options, split, n)
    if as_json:
        print_json(found)
    else:
        headers = ["Model", f"nDCG@{n}", "± (95%)", f"Recall@{n}", "Hit rate", "Coverage", "Fallback"]
        rows = (asdict(model).values() for model in found.models)
        print_table(headers, ([name, *(f"{figure:.3f}" for figure in figures)] for name, *figures in rows))
    evaluation.plot(found, plot)
    log.info("Judged on %s users. The plot is in %s.", f"{found.users:,}", plot)


def _describe(built: "Manifest") -> None:
    counts = f"{built.events:,} events, {built.users:,} users, {built.items:,} items"
    print(printable(f"{counts}; primary action: {built.options.primary or 'any'}"))
    for name, note in built.notes.items():
        print(printable(f"  {name:8}{note}"))
    if built.serves:
        print(f"Answers by default: {built.serves}")
