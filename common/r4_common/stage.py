"""The shell around every stage: lock, gate, watermark, summary line and exit code."""

import argparse
import gc
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field

from filelock import FileLock, Timeout

from r4_common import clock, keys
from r4_common.batches import batches
from r4_common.console import configure_logging, log, printable
from r4_common.errors import R4Error, describe
from r4_common.gate import Gate, read_gate
from r4_common.knowledge import Knowledge, KnowledgeError, UnavailableError, connect
from r4_common.records import StageReport
from r4_common.run_reports import collecting_warnings, signs_of_life
from r4_common.settings import Settings
from r4_common.storage import LOCKS, refuse_half_restored

_READERS_PER_LOOK = 200
_USUAL_COLLECTING = gc.get_threshold()


@dataclass(frozen=True)
class Run:
    settings: Settings
    readers: list[Knowledge]
    """Those whose gate is open. A stage that works once for everyone gets one."""
    started_at: int
    force: bool


@dataclass
class Outcome:
    came_in: int = 0
    went_out: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    """Counts by cause, in a few words each."""
    note: str = ""
    configs: Mapping[str, str | int] = field(default_factory=dict)
    """Stored with the watermark."""
    failure: str = ""
    """Fails the stage for this reader alone."""


Work = Callable[[Run], Iterable[Outcome]]


@dataclass(frozen=True)
class Stage:
    name: str
    gate: Gate
    work: Work
    """Gives one outcome for each of the run's readers, in their order. It imports what is heavy when called."""
    units: tuple[str, str] = ("in", "out")
    """Follow the two counts in the summary, as in "12 feeds polled, 40 articles packaged". A noun stands first."""


def one_by_one(work: Callable[[Run, Knowledge], Outcome]) -> Work:
    """Works on each reader in turn, so that one reader's trouble does not hold up the rest."""

    def for_each(run: Run) -> Iterator[Outcome]:
        for knowledge in run.readers:
            try:
                yield work(run, knowledge)
            except UnavailableError:
                raise
            except R4Error as error:
                yield Outcome(failure=str(error))

    return for_each


def run_stage(stage: Stage, knowledge: Knowledge, force: bool = False) -> StageReport:
    """Runs a stage for all the readers of this shard. A failure that a user can mend is reported, not raised."""
    report = StageReport(
        stage.name,
        "failed",
        "It crashed, which is a fault in R4. Its log has the details.",
        clock.now(),
        shard=knowledge.settings.shard[0],
    )
    began = time.monotonic()
    try:
        with stage_lock(stage.name, knowledge.settings, knowledge.settings.shard[0]):
            refuse_half_restored(knowledge.settings)
            report.started_at = clock.now()
            with collecting_warnings(report), _collecting_seldom(stage):
                _summarise(report, stage, _run_where_open(stage, knowledge, report, force))
    except Exception as error:
        if (message := describe(error)) is None:
            raise
        report.summary = message
    finally:
        report.seconds = round(time.monotonic() - began, 3)
        # The report only describes the run: losing it must not hide how the run ended.
        with suppress(KnowledgeError):
            knowledge.report(report)
    return report


def print_report(report: StageReport, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(asdict(report)), flush=True)
    elif report.outcome == "failed":
        log.error("%s failed: %s", report.stage, report.summary)
    else:
        skipped = "skipped, " if report.outcome == "skipped" else ""
        print(printable(f"{report.stage}: {skipped}{report.summary}"), flush=True)


def main(stage: Stage, arguments: list[str] | None = None) -> None:
    """`python -m r4_<stage>`: one run, configured by the environment."""
    parser = argparse.ArgumentParser(
        prog=f"python -m r4_{stage.name}", description=f"Runs the {stage.name} stage once."
    )
    parser.add_argument("--force", action="store_true", help="run even if the gate is shut")
    force = parser.parse_args(arguments).force
    configure_logging()
    try:
        settings = Settings.from_environment()
        report = run_stage(stage, connect(settings), force)
    except R4Error as error:
        log.error("%s failed: %s", stage.name, error)
        sys.exit(1)
    print_report(report, as_json=settings.log_format.lower() == "json")
    sys.exit(int(report.outcome == "failed"))


@contextmanager
def stage_lock(stage: str, settings: Settings, shard: int) -> Iterator[None]:
    shard = 0 if stage in keys.SHARED_STAGES else shard
    folder = LOCKS.path(settings)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / f"{stage}-{shard}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("%s: waiting for another copy to finish", stage)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def stages_paused(settings: Settings, stages: Iterable[str]) -> Iterator[None]:
    """Waits for every shard of these stages to finish, and keeps them waiting."""
    with ExitStack() as exits:
        for stage in stages:
            shards = len(list(LOCKS.path(settings).glob(f"{stage}-*.lock")))
            for shard in range(max(shards, 1)):
                exits.enter_context(stage_lock(stage, settings, shard))
        yield


@contextmanager
def _collecting_seldom(stage: Stage) -> Iterator[None]:
    """A reader's rows come by the thousand with hardly a cycle, and looking for those takes a fifth of rank's time.

    The shared stages go on as usual, since their garbage holds whole pages.
    """
    if stage.name not in keys.SHARED_STAGES:
        gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*_USUAL_COLLECTING)


def _run_where_open(stage: Stage, knowledge: Knowledge, report: StageReport, force: bool) -> list[Outcome]:
    settings, started_at = knowledge.settings, report.started_at
    readers = [knowledge]
    if stage.name not in keys.SHARED_STAGES:
        readers = [client for client in knowledge.readers() if settings.in_shard(client.reader)]
    shared = stage.gate.shared_inputs(settings) if stage.gate.shared_inputs else None
    lookers = (client for batch in batches(readers, _READERS_PER_LOOK) for client in knowledge.together(batch))
    gates = {
        reader: read_gate(stage.name, stage.gate, own, shared) for reader, own in zip(readers, lookers, strict=True)
    }
    readers = [reader for reader in readers if force or gates[reader].is_open]
    if not readers:
        return []

    for reader in readers:
        # A run that is cut short may have used up its inputs without telling the later stages.
        reader.set_configs({keys.unfinished(stage.name): 1})
    outcomes = []
    with signs_of_life(knowledge, report):
        for reader, outcome in zip(readers, stage.work(Run(settings, readers, started_at, force)), strict=True):
            if not outcome.failure:
                reader.set_configs({**outcome.configs, **gates[reader].watermark(stage.name, started_at)})
            outcomes.append(outcome)
    return outcomes


def _summarise(report: StageReport, stage: Stage, outcomes: list[Outcome]) -> None:
    if not outcomes:
        report.outcome, report.summary = "skipped", stage.gate.shut_because
        return
    if failures := [outcome.failure for outcome in outcomes if outcome.failure]:
        share = f" ({len(failures)} of {len(outcomes)} readers)" if len(outcomes) > 1 else ""
        report.summary = failures[0] + share
        return
    dropped = sum((Counter(outcome.dropped) for outcome in outcomes), Counter[str]())
    report.outcome = "done"
    report.came_in = sum(outcome.came_in for outcome in outcomes)
    report.went_out = sum(outcome.went_out for outcome in outcomes)
    report.dropped = dict(dropped.most_common())
    causes = ", ".join(f"{count:,} {cause}" for cause, count in report.dropped.items())
    notes = list(dict.fromkeys(outcome.note for outcome in outcomes if outcome.note))[:3]
    came_in, went_out = _in_units(report.came_in, stage.units[0]), _in_units(report.went_out, stage.units[1])
    counts = f"{came_in}, {went_out}, {dropped.total():,} dropped"
    readers = [f"{len(outcomes)} readers"] if len(outcomes) > 1 else []
    report.summary = "; ".join([counts + (f" ({causes})" if causes else ""), *readers, *notes])


def _in_units(count: int, units: str) -> str:
    noun, space, rest = units.partition(" ")
    return f"{count:,} {noun.removesuffix('s') if count == 1 else noun}{space}{rest}"
