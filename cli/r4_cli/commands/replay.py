"""`r4 replay`: how well the ranking would have foreseen a log's clicks, or your own."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from r4_cli.output import print_json, print_table
from r4_cli.session import JsonOption, UserOption, open_knowledge
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_common.text import counted

if TYPE_CHECKING:
    from r4_replay.funnel import Funnel
    from r4_replay.scored import Scored
    from r4_train.metrics import Estimate

app = typer.Typer()

_PLOT_KINDS = (".png", ".svg", ".pdf")


class Mode(StrEnum):
    SOLO = "solo"
    CROWD = "crowd"


@app.command()
def replay(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A click log in EB-NeRD's or MIND's layout. Default: your own."),
    ] = None,
    mode: Annotated[Mode, typer.Option(help="solo: each reader as if alone. crowd: all on one server.")] = Mode.SOLO,
    scores: Annotated[Path | None, typer.Option(metavar="FILE", help="Write impression_id,article_id,score.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="PNG, SVG or PDF. Default: in R4_HOME.")] = None,
    funnel: Annotated[int, typer.Option(min=0, metavar="N", help="Visits to run the whole funnel on.")] = 1000,
    readers: Annotated[int | None, typer.Option(min=1, metavar="N", help="Replay a sample of N readers.")] = None,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replay a click log, or your own history, through the ranking in time order."""
    settings = Settings.from_environment()
    if plot and plot.suffix.lower() not in _PLOT_KINDS:
        raise R4Error(f"--plot is {plot}. End its name in {', '.join(_PLOT_KINDS)}.")
    for file in filter(None, (scores, plot)):
        if file.is_dir():
            raise R4Error(f"{file} is a folder. Name a file to write.")
    if not folder and (scores or readers or mode != Mode.SOLO):
        raise R4Error("--mode crowd, --scores and --readers are for a click log. Name its folder: `r4 replay DIR`.")

    from r4_replay.plot import draw

    result, summary, through_funnel = (
        _of_log(folder, mode, scores, funnel, readers, settings) if folder else _of_own(user)
    )
    if not result.is_judged.any():
        raise R4Error(
            "No visit has a click, a skip and text for its articles, so nothing can be measured. Check the log."
        )
    plot = plot or settings.home / "replay" / f"{mode if folder else 'own'}.png"
    draw(result.bands(), f"{folder.absolute().name}, {mode}" if folder else "Your reading", plot)
    if as_json:
        report = {
            "summary": summary,
            "figures": result.figures(),
            "by_clicks": result.bands(),
            "funnel": through_funnel,
        }
        print_json(_plain(report | {"plot": str(plot)}))
        return
    print(summary, end="\n\n")
    rows = ([name, *map(_with_margin, found.values())] for name, found in result.figures().items())
    print_table(["± is a 95% interval", "AUC", "MRR", "nDCG@5", "nDCG@10"], rows)
    if through_funnel:
        _print_funnel(through_funnel)
    log.info("Quality against clicks so far is drawn in %s", plot)


def _of_log(
    folder: Path, mode: Mode, scores: Path | None, funnel_visits: int, readers: int | None, settings: Settings
) -> tuple["Scored", str, "Funnel | None"]:
    from r4_replay.engine import Engine
    from r4_replay.funnel import measure_funnel
    from r4_replay.layouts import read_log
    from r4_replay.score_file import write_scores
    from r4_replay.vectors import add_vectors
    from r4_replay.world import World

    click_log = read_log(folder, readers)
    add_vectors(click_log.articles.values(), settings)
    engine = Engine(World(click_log), mode == Mode.CROWD)
    replayed = engine.run()
    if scores:
        write_scores(replayed, scores)
    schedules = {id(schedule): schedule for schedule in replayed.schedules.values()}.values()
    summary = (
        f"{mode.capitalize()}: {replayed.scored.is_judged.sum():,} of the later {counted(len(replayed.visits), 'visit')}"
        f" judged, from {counted(len(replayed.schedules), 'reader')};"
        f" {counted(sum(schedule.fits for schedule in schedules), 'model')} fitted,"
        f" {sum(len(schedule.scorers) - 1 for schedule in schedules):,} promoted."
    )
    return replayed.scored, summary, measure_funnel(engine, replayed, funnel_visits)


def _of_own(user: str | None) -> tuple["Scored", str, None]:
    from r4_replay.baselines import NEWEST
    from r4_replay.own import replay_own
    from r4_replay.scored import R4
    from r4_train.report import verdict

    with open_knowledge(user) as knowledge:
        result, note = replay_own(knowledge)
    return result, f"{verdict(result.measures[R4]['auc'], result.measures[NEWEST]['auc'])} {note}".strip(), None


def _print_funnel(funnel: "Funnel") -> None:
    print(
        f"\nThe funnel, in {counted(funnel.visits, 'visit')}: 20 chosen from {funnel.pool:,.0f} unread articles of"
        f" the last 48 hours, on which {funnel.clicks_in_pool:.0%} of clicks fell.\n"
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
