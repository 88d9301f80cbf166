"""From the event log to a published build."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from r4_collab.build_files import BUILDS, write_checksums
from r4_collab.builds import Manifest, publish
from r4_collab.database import spilling_database
from r4_collab.dataset import Dataset
from r4_collab.descriptions import ItemLog, UserLog, described_revision, read_descriptions
from r4_collab.encoding import Encoding
from r4_collab.engine import open_engine
from r4_collab.fitting import fit_models
from r4_collab.log import EventLog, Revision
from r4_collab.model import DISLIKES, IMPRESSIONS
from r4_collab.models.base import Training
from r4_collab.numbering import number_events, require_actions
from r4_collab.options import BuildOptions
from r4_collab.shelf import save_shelf
from r4_collab.storage import WORK, locked
from r4_collab.verdict import Verdict
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings


class EmptyLogError(R4Error):
    def __init__(self) -> None:
        super().__init__("The event log holds nothing to learn from. Add events with `r4 collab import LOG`.")


def build(settings: Settings, options: BuildOptions | None = None) -> Manifest:
    """Builds the models from the log as it is now. The build in use answers until this one is whole."""
    return _build(settings, options or BuildOptions(), is_again=False)


def build_again(settings: Settings, options: BuildOptions) -> Manifest:
    """With an earlier build's options. An action that has left the log since is passed over until it returns."""
    return _build(settings, options, is_again=True)


def _build(settings: Settings, options: BuildOptions, is_again: bool) -> Manifest:
    with workspace(settings) as scratch:
        ItemLog(settings).take_in_first_format()
        began, described = time.monotonic(), described_revision(settings)
        revision, data = read_log(settings, options, scratch, is_again)
        notes, verdict = fit_into(scratch / "build", settings, data, options.narrowed_to(data.catalog.actions))
        write_checksums(scratch / "build")
        name = f"{clock.now()}-{os.urandom(3).hex()}"
        (scratch / "build").rename(BUILDS.path(settings) / name)
        counts = len(data), len(data.user_ids), data.catalog.size
        seconds = round(time.monotonic() - began, 1)
        manifest = Manifest(name, clock.now(), revision, options, *counts, notes, *verdict, seconds, described)
        publish(settings, manifest)
        EventLog(settings).forget_erased(revision)
    return manifest


@contextmanager
def workspace(settings: Settings) -> Iterator[Path]:
    """An empty folder beside the builds, for one process at a time."""
    scratch = WORK.path(settings) / "scratch"
    with locked(settings, "build"):
        BUILDS.path(settings).mkdir(exist_ok=True)
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def read_log(
    settings: Settings, options: BuildOptions, scratch: Path, is_again: bool = False
) -> tuple[Revision, Dataset]:
    EventLog(settings).check(thorough=True)
    revision = EventLog(settings).snapshot(scratch / "log")
    if not revision.end:
        raise EmptyLogError
    with spilling_database(settings, scratch) as database:
        files = [str(path) for path in (scratch / "log").glob("*.parquet")]
        events = database.read_parquet(files, hive_partitioning=False, union_by_name=True)
        events.filter(f"action NOT IN {IMPRESSIONS}").create_view("log")
        if is_again:
            options = options.narrowed_to([action for (action,) in events.select("action").distinct().fetchall()])
        data = number_events(database, options.primary)
    if set(data.catalog.actions) <= set(DISLIKES):
        raise EmptyLogError
    if options.primary in DISLIKES:
        raise R4Error(f"{options.primary!r} marks what users do not want. Choose another primary action.")
    if options.primary in IMPRESSIONS:
        raise R4Error(f"{options.primary!r} marks what was shown, not what was chosen. Choose another primary action.")
    require_actions(data.catalog, [options.primary, options.view_action, *(options.secondary or ()), *options.weights])
    return revision, data


def fit_into(folder: Path, settings: Settings, data: Dataset, options: BuildOptions) -> tuple[dict[str, str], Verdict]:
    data.save(folder / "events")
    items = read_descriptions(ItemLog(settings))
    users = read_descriptions(UserLog(settings)) if "segment" in options.wanted else {}
    save_shelf(items, folder / "shelf")
    encoding = Encoding(settings) if options.encode else None
    with open_engine(options.engine, settings, folder.parent) as engine:
        # Loaded again, the events are mapped from disk instead of held in memory.
        training = Training(Dataset.load(folder / "events"), engine, options, items, users, list(items.held), encoding)
        return fit_models(training, folder)
