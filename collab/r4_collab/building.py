"""From the event log to a published build."""

import os
import time
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import mkdtemp

from r4_collab.build_files import BUILDS, write_checksums
from r4_collab.builds import Manifest, publish
from r4_collab.dataset import Dataset
from r4_collab.descriptions import ItemLog, UserLog, described_revision, read_descriptions
from r4_collab.encoding import Encoding
from r4_collab.engine import Engine, open_engine
from r4_collab.fitting import fit_models
from r4_collab.log import EventLog, Revision
from r4_collab.model import DISLIKES, IMPRESSIONS
from r4_collab.models.base import Training
from r4_collab.numbering import number_events, require_actions
from r4_collab.options import BuildOptions
from r4_collab.shelf import save_shelf
from r4_collab.storage import emptied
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
    with workspace(settings) as scratch, open_engine(options.engine, settings, scratch) as engine:
        ItemLog(settings).take_in_first_format()
        began, described = time.monotonic(), described_revision(settings)
        revision, data = read_log(settings, options, engine, scratch / "build", is_again)
        notes, verdict = fit_into(scratch / "build", settings, data, engine, options.narrowed_to(data.catalog.actions))
        write_checksums(scratch / "build")
        name = f"{clock.now()}-{os.urandom(3).hex()}"
        (scratch / "build").rename(BUILDS.path(settings) / name)
        counts = len(data), len(data.user_ids), data.catalog.size
        seconds = round(time.monotonic() - began, 1)
        manifest = Manifest(name, clock.now(), revision, options, *counts, notes, *verdict, seconds, described)
        publish(settings, manifest)
        EventLog(settings).forget_erased(revision)
    return manifest


def workspace(settings: Settings) -> AbstractContextManager[Path]:
    BUILDS.path(settings).mkdir(parents=True, exist_ok=True)
    return emptied(settings, "build", "scratch")


def read_log(
    settings: Settings, options: BuildOptions, engine: Engine, folder: Path, is_again: bool = False
) -> tuple[Revision, Dataset]:
    """Saves the events in a build's folder, which lies in the workspace."""
    EventLog(settings).check(thorough=True)
    revision = EventLog(settings).snapshot(folder.parent / "log")
    if not revision.end:
        raise EmptyLogError
    engine.read("log", list((folder.parent / "log").glob("*.parquet")), f"action NOT IN {IMPRESSIONS}")
    if is_again:
        batches = engine.stream("SELECT DISTINCT action FROM log")
        options = options.narrowed_to([action for batch in batches for action in batch["action"].to_pylist()])
    data = number_events(engine, options.primary, folder / "events")
    if set(data.catalog.actions) <= set(DISLIKES):
        raise EmptyLogError
    if options.primary in DISLIKES:
        raise R4Error(f"{options.primary!r} marks what users do not want. Choose another primary action.")
    if options.primary in IMPRESSIONS:
        raise R4Error(f"{options.primary!r} marks what was shown, not what was chosen. Choose another primary action.")
    require_actions(data.catalog, [options.primary, options.view_action, *(options.secondary or ()), *options.weights])
    return revision, data


def fit_into(
    folder: Path, settings: Settings, data: Dataset, engine: Engine, options: BuildOptions
) -> tuple[dict[str, str], Verdict]:
    """`folder` holds `data` already."""
    items = read_descriptions(ItemLog(settings))
    users = read_descriptions(UserLog(settings)) if "segment" in options.wanted else {}
    save_shelf(items, folder / "shelf")
    encoding = Encoding(settings) if options.encode else None
    training = Training(data, engine, folder.parent, options, items, users, list(items.held), encoding)
    # Trials are small, and a cluster would spend longer starting their joins than running them.
    with open_engine("duckdb", settings, Path(mkdtemp(dir=folder.parent))) as local:
        return fit_models(training, folder, local)
