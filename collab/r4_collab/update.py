"""The scheduled step. Each part looks at its own target, so a run that was cut short is finished by the next."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from r4_collab import readers
from r4_collab.build_files import build_damage, pointer_path, remove_builds
from r4_collab.building import EmptyLogError, build_again
from r4_collab.builds import current_build, current_manifest, last_manifest
from r4_collab.descriptions import ItemLog, UserLog, described_revision
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_collab.models.vav import Vav
from r4_collab.options import BuildOptions
from r4_collab.retention import expire_lists
from r4_collab.storage import locked
from r4_common import clock
from r4_common.formats.neighbours import (
    LEAST_READERS,
    NEIGHBOURS,
    neighbours_path,
    neighbours_revision,
    write_neighbours,
)
from r4_common.records import Activity
from r4_common.settings import Settings


def update(settings: Settings, activity: Sequence[Activity] | None, force: bool = False) -> Iterator[str]:
    """Yields what was done, or why nothing was. `activity` is all that readers did; None where there are no readers."""
    with locked(settings, "update"):
        log, events = EventLog(settings), readers.events_of(activity or ())
        log.check()
        if activity is not None and any(counts := readers.mirror(log, events)):
            yield "{:,} events of readers added, {:,} taken back".format(*counts)
        yield from expire_lists(settings)
        # By whole days, since each removal makes the models that follow the log start afresh.
        days = settings.collab_retention_days
        if days and (expired := log.expire((clock.now() // clock.DAY - days) * clock.DAY)):
            yield f"{expired:,} events removed that were over {days:,} days old"
        for described in (ItemLog(settings), UserLog(settings)):
            described.compact()
        # Enough to bear a link out, and one more to be told of it.
        is_crowd = len({event.user for event in events}) > LEAST_READERS
        if activity is not None and not is_crowd:
            neighbours_path(settings).unlink(missing_ok=True)
        # Before the last options are read, or a build by hand could be replaced by one with the options before it.
        with locked(settings, "build"):
            rebuilt = _rebuild(settings, log, is_crowd, force)
        yield rebuilt
        if current_manifest(settings):
            yield from _publish_neighbours(settings, events) if is_crowd else ()
            yield from _publish_to_redis(settings)


def _rebuild(settings: Settings, log: EventLog, is_crowd: bool, force: bool) -> str:
    before = last_manifest(settings)
    options = before.options if before else BuildOptions()
    if is_crowd and not {"llr", "vav"} <= set(options.wanted):
        options, force = replace(options, models=(*options.models, "llr", "vav")), True
    damage = next(build_damage(settings, thorough=True), None)
    is_current = before and (before.revision, before.described) == (log.revision(), described_revision(settings))
    if is_current and not force and not damage:
        return "no new events since the latest build"
    try:
        built = build_again(settings, options)
    except EmptyLogError:
        if before and before.revision.erasures != log.revision().erasures:
            remove_builds(settings)
        return "the event log holds nothing to learn from yet"
    cause = f", as {damage.path} was damaged" if damage else ""
    return f"models built from {built.events:,} events of {built.users:,} users{cause}"


def _publish_neighbours(settings: Settings, events: Sequence[Event]) -> Iterator[str]:
    is_old = (neighbours_revision(settings) or 0) <= pointer_path(settings).stat().st_mtime_ns
    if is_old or any(NEIGHBOURS.damage(settings)):
        neighbours = readers.neighbours_of(current_build(settings)[1], events)
        write_neighbours(settings, neighbours)
        yield f"neighbours of {len(neighbours.urls):,} articles published"


def _publish_to_redis(settings: Settings) -> Iterator[str]:
    if url := settings.redis_url:
        from r4_collab.exports.redis import export_to_redis, holds_build

        prefix = settings.redis_prefix
        manifest, built = current_build(settings)
        if not holds_build(manifest.name, url, prefix):
            yield f"{export_to_redis(built.typed(Vav), manifest.name, url, prefix):,} lists written to Redis"
