"""`r4 replay`: how well the ranking would have foreseen a log's clicks, or your own."""

import math
import os
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from r4_cli.log_options import with_read_options
from r4_cli.output import print_json, print_table
from r4_cli.session import JsonOption, UserOption, open_knowledge
from r4_collab.read_options import ReadOptions
from r4_common.clock import DAY, HOUR
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_common.text import counted
from r4_replay.log import EventOptions
from r4_replay.storage import REPLAY

if TYPE_CHECKING:
    from r4_replay.funnel import Funnel
    from r4_replay.run import Report
    from r4_train.metrics import Estimate

app = typer.Typer()

_PLOT_KINDS = (".png", ".svg", ".pdf")
_SECONDS_OF = {"m": 60, "h": HOUR, "d": DAY}


class Mode(StrEnum):
    SOLO = "solo"
    CROWD = "crowd"


def _of_events(metavar: str, purpose: str) -> Any:
    return typer.Option(metavar=metavar, help=purpose, rich_help_panel="A log of events")


@app.command()
@with_read_options
def replay(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[LOG]",
            help="A file or folder of events, or a folder in EB-NeRD's or MIND's layout. Default: your own.",
        ),
    ] = None,
    mode: Annotated[Mode, typer.Option(help="solo: each reader as if alone. crowd: all on one server.")] = Mode.SOLO,
    scores: Annotated[Path | None, typer.Option(metavar="FILE", help="Write impression_id,article_id,score.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="PNG, SVG or PDF. Default: in R4_HOME.")] = None,
    funnel: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Visits to run the whole funnel on. Default: up to 1,000.")
    ] = None,
    window: Annotated[
        str | None, typer.Option(metavar="AGE", help="Of the funnel's articles: 48h, 30d. Default: to suit the log.")
    ] = None,
    readers: Annotated[int | None, typer.Option(min=1, metavar="N", help="Replay a sample of N readers.")] = None,
    neighbours: Annotated[int, typer.Option(min=0, max=1000, metavar="N", help="Hours to try collab's links on.")] = 0,
    user: UserOption = None,
    as_json: JsonOption = False,
    items: Annotated[
        Path | None, _of_events("FILE", "Ids and titles. Default: items.csv or the like, beside it.")
    ] = None,
    title_column: Annotated[str | None, _of_events("NAME", "Among the items.")] = None,
    published_column: Annotated[str | None, _of_events("NAME", "Among the items.")] = None,
    published_format: Annotated[str | None, _of_events("PATTERN", "As --time-format, for that column.")] = None,
    read_actions: Annotated[
        str, _of_events("A,B", "What is reading. Default: all but skips, dislikes and showings.")
    ] = "",
    *,
    read_options: ReadOptions,
) -> None:
    """Replay a click log, or your own history, through the ranking in time order."""
    settings = Settings.from_environment()
    if plot and plot.suffix.lower() not in _PLOT_KINDS:
        raise R4Error(f"--plot is {plot}. End its name in {', '.join(_PLOT_KINDS)}.")
    for file in filter(None, (scores, plot)):
        if file.is_dir():
            raise R4Error(f"{file} is a folder. Name a file to write.")
        # Found out now, and not after minutes of work.
        place = next(filter(Path.exists, file.absolute().parents))
        if not (place.is_dir() and os.access(place, os.W_OK)):
            raise R4Error(f"{file} cannot be written, as {place} is not a folder that you may write in. Name another.")
    actions = tuple(filter(None, map(str.strip, read_actions.lower().split(","))))
    events = EventOptions(read_options, actions, items, title_column, published_column, published_format)
    if not folder and (scores or readers or neighbours or window or mode != Mode.SOLO or events != EventOptions()):
        raise R4Error("All options but --plot, --user and --json need a click log: `r4 replay LOG`.")
    seconds = _seconds(window) if window else None

    from r4_replay.plot import draw
    from r4_replay.run import Options, replay_log, replay_reader

    if folder:
        options = Options(mode == Mode.CROWD, scores, readers, funnel, neighbours, seconds, events)
        report = replay_log(folder, options, settings)
    else:
        with open_knowledge(user) as knowledge:
            report = replay_reader(knowledge)
    if as_json:
        print_json(_plain(report))
    else:
        _print_report(report)
    plot = plot or REPLAY.path(settings) / f"{mode if folder else 'own'}.png"
    draw(report.by_clicks, f"{folder.absolute().name}, {mode}" if folder else "Your reading", plot)
    log.info("Quality against clicks so far is drawn in %s", plot)


def _seconds(age: str) -> int:
    found = re.fullmatch(r"([0-9]{1,5}(?:\.[0-9]+)?) ?(m|minutes?|h|hours?|d|days?)", age.strip().lower())
    if not (found and (seconds := round(float(found[1]) * _SECONDS_OF[found[2][0]]))):
        raise R4Error(f"--window is {age[:40]!r}. Give minutes, hours or days, such as 90m, 48h or 30d.")
    return seconds


def _print_report(report: "Report") -> None:
    print(report.summary, end="\n\n")
    rows = ([name, *map(_with_margin, found.values())] for name, found in report.figures.items())
    print_table(["± is a 95% interval", "AUC", "MRR", "nDCG@5", "nDCG@10"], rows)
    if report.funnel:
        _print_funnel(report.funnel)
    if report.neighbours:
        print()
        gains = ([name, f"{gain.mean:+.4f} ± {gain.margin:.4f}"] for name, gain in report.neighbours.items())
        print_table(["Neighbours added to the score", "Change in AUC"], gains)


def _print_funnel(funnel: "Funnel") -> None:
    window = f"{funnel.window / HOUR:g} hours" if funnel.window <= 2 * DAY else f"{funnel.window / DAY:g} days"
    print(
        f"\nThe funnel, in {counted(funnel.visits, 'visit')}: 20 chosen from {funnel.pool:,.0f} unread articles of"
        f" the last {window}, on which {funnel.clicks_in_pool:.0%} of clicks fell.\n"
    )
    rows = (
        [name, _with_margin(found), f"{funnel.feeds[name]:.1f}", f"{funnel.likeness[name]:.3f}"]
        for name, found in funnel.hit_rate.items()
    )
    print_table(["", "Hit rate", "Feeds", "Mean cosine"], rows)
    survival = ", ".join(f"{name} {found.mean:.1%}" for name, found in funnel.survival.items())
    print(f"\nClicks that survive: {survival}. Tight cuts keep 50% and 15% of the articles.")


def _with_margin(found: "Estimate") -> str:
    return f"{found.mean:.3f}" + ("" if math.isnan(found.margin) else f" ± {found.margin:.3f}")


def _plain(value: object) -> object:
    """For JSON, which has no NaN."""
    if hasattr(value, "_asdict") or hasattr(value, "__dataclass_fields__"):
        value = value._asdict() if hasattr(value, "_asdict") else vars(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
