"""A whole replay, from a log or a reader to the report."""

from dataclasses import dataclass, field
from pathlib import Path

from r4_common import console
from r4_common.errors import R4Error
from r4_common.knowledge import Knowledge
from r4_common.settings import Settings
from r4_common.text import counted
from r4_replay.baselines import NEWEST
from r4_replay.engine import Engine, Replayed
from r4_replay.funnel import Funnel, measure_funnel
from r4_replay.layouts import read_log
from r4_replay.log import EventOptions
from r4_replay.own import replay_own
from r4_replay.score_file import write_scores
from r4_replay.scored import R4, Band
from r4_replay.vectors import add_vectors
from r4_replay.world import World
from r4_train.metrics import Estimate
from r4_train.report import verdict

_FUNNEL_VISITS, _FEWEST_FUNNEL_VISITS = 1000, 100
_ARTICLES_IN_ALL_POOLS = 2_000_000


@dataclass(frozen=True)
class Options:
    is_crowd: bool
    scores: Path | None
    most_readers: int | None
    funnel_visits: int | None
    neighbour_hours: int
    window: int | None = None
    events: EventOptions = field(default_factory=EventOptions)


@dataclass
class Report:
    summary: str
    figures: dict[str, dict[str, Estimate]]
    """By ranking and measure."""
    by_clicks: list[Band]
    funnel: Funnel | None = None
    neighbours: dict[str, Estimate] = field(default_factory=dict)


def replay_log(folder: Path, options: Options, settings: Settings) -> Report:
    log = read_log(folder, options.most_readers, options.window, options.events)
    if log.notes:
        console.log.info("Read with %s.", "; ".join(log.notes))
    if log.warnings:
        console.log.warning("%s", "\n".join(log.warnings))
    add_vectors(log.articles.values(), settings)
    engine = Engine(World(log), options.is_crowd)
    replayed = engine.run()
    scored = replayed.scored
    if options.scores:
        write_scores(replayed, options.scores)
    if not scored.is_judged.any() and not log.periods[-1].visits[0].shown:
        raise R4Error(
            f"No later read in {folder} is of a titled item that had several unread ones beside it, so nothing can be"
            " measured. Give a longer log, or more items' titles."
        )
    if not scored.is_judged.any():
        raise R4Error(
            f"No later impression in {folder} has a click, a skip and a title for each article, so nothing can be"
            " measured. Check that the articles' ids are those of the impressions."
        )
    schedules = {id(schedule): schedule for schedule in replayed.schedules.values()}.values()
    fitted, promoted = sum(each.fits for each in schedules), sum(len(each.scorers) - 1 for each in schedules)
    summary = (
        f"{scored.is_judged.sum():,} of the later {counted(len(replayed.visits), 'visit')} judged, from"
        f" {counted(len(replayed.schedules), 'reader')}; {counted(fitted, 'model')} fitted, {promoted:,} promoted."
    )
    visits = _funnel_visits(engine.world, replayed) if options.funnel_visits is None else options.funnel_visits
    report = Report(summary, scored.figures(), scored.bands(), measure_funnel(engine, replayed, visits))
    if visits and not report.funnel:
        console.log.warning("No sampled click fell within the window, so there is no hit rate. Try a longer --window.")
    if options.neighbour_hours:
        from r4_replay.neighbours import neighbour_gains

        report.neighbours = neighbour_gains(engine, replayed, options.neighbour_hours, settings)
    return report


def _funnel_visits(world: World, replayed: Replayed) -> int:
    """Fewer where the pool is large, since each visit scores all of it."""
    end = max(visit.at for visit in replayed.visits)
    pool = len(world.catalog.born_between(end - world.log.window, end))
    return min(max(_ARTICLES_IN_ALL_POOLS // max(pool, 1), _FEWEST_FUNNEL_VISITS), _FUNNEL_VISITS)


def replay_reader(knowledge: Knowledge) -> Report:
    scored, note = replay_own(knowledge)
    summary = verdict(scored.measures[R4]["auc"], scored.measures[NEWEST]["auc"])
    return Report(f"{summary} {note}".strip(), scored.figures(), scored.bands())
