"""When the servers on a volume build again, and what they note of their attempts."""

from dataclasses import asdict, dataclass

from r4_collab.build_files import POINTER, build_damage, pointer_path
from r4_collab.descriptions import described_revision
from r4_collab.formats import JSON
from r4_collab.log import EventLog
from r4_collab.places import REBUILDS
from r4_common import clock
from r4_common.settings import Settings

_LARGE_SHARE = 0.25
_RESTS_PER_BUILD = 3
"""So the servers build for a quarter of the time at most."""
_LEAST_REST, _LONGEST_BACK_OFF = 60, clock.HOUR


@dataclass(frozen=True)
class Marks:
    """How far the logs have come."""

    end: int = 0
    erasures: int = 0
    described: int = 0


@dataclass(frozen=True)
class Built:
    """The part of a manifest that can be read without the models' libraries."""

    name: str
    built_at: int
    seconds: float
    events: int
    items: int
    serves: str
    marks: Marks


@dataclass(frozen=True)
class Attempt:
    """The latest, by any server."""

    ended_at: int = 0
    seconds: int = 0
    failures: int = 0
    """In a row."""
    error: str = ""
    build: str = ""
    """The one in use afterwards."""
    log_end: int = 0
    """When it began."""
    running_since: int = 0
    """Of the attempt after it."""


@dataclass(frozen=True)
class Standing:
    marks: Marks
    built: Built | None
    attempt: Attempt
    is_damaged: bool = False

    @property
    def build_name(self) -> str:
        return self.built.name if self.built else ""

    @property
    def newer_events(self) -> int:
        return max(self.marks.end - (self.built.marks.end if self.built else 0), 0)

    @property
    def failures(self) -> int:
        """A build made in another way ends the row too."""
        return self.attempt.failures if self.attempt.build == self.build_name else 0


@dataclass(frozen=True, order=True)
class Plan:
    at: int
    cause: str


def read_built(settings: Settings) -> Built | None:
    if not (stored := POINTER.read_if_sound(pointer_path(settings))):
        return None
    marks = Marks(**stored["revision"], described=stored.get("described", 0))
    counts = stored.get("seconds", 0), stored["events"], stored["items"]
    return Built(stored["name"], stored["built_at"], *counts, stored.get("serves") or "", marks)


def read_standing(settings: Settings) -> Standing:
    marks = Marks(**asdict(EventLog(settings).revision()), described=described_revision(settings))
    attempt = Attempt(**JSON.read_if_sound(REBUILDS.file(settings)))
    return Standing(marks, read_built(settings), attempt, any(build_damage(settings)))


def note_attempt(settings: Settings, attempt: Attempt) -> None:
    JSON.write(REBUILDS.file(settings), asdict(attempt))


def next_build(settings: Settings, standing: Standing) -> Plan | None:
    """None while nothing calls for one."""
    if not (interval := settings.collab_rebuild_seconds):
        return None
    plan = min(_needs(standing, interval, bool(settings.collab_retention_days)), default=None)
    return plan and Plan(max(plan.at, _rested_at(standing, interval)), plan.cause)


def _needs(standing: Standing, interval: int, has_retention: bool) -> list[Plan]:
    now, built, attempt = standing.marks, standing.built, standing.attempt
    if standing.failures:
        return [Plan(0, "the last attempt failed")]
    if standing.is_damaged:
        return [Plan(0, "the build is damaged")]
    needs = [Plan(attempt.ended_at + clock.DAY, "old events expire")] if has_retention and now.end else []
    if not built:
        # A log of impressions alone gives no build, however often it is tried.
        was_tried = not attempt.build and attempt.log_end == now.end
        return [Plan(0, "there is no build yet")] if now.end and not was_tried else needs
    then = built.marks
    if now.erasures != then.erasures:
        return [Plan(0, "events were erased")]
    if now.end - then.end > _LARGE_SHARE * then.end:
        return [Plan(0, "the log has grown by over a quarter")]
    if now.described - then.described > _LARGE_SHARE * max(then.described, built.items):
        return [Plan(0, "many items or users were described")]
    return [*needs, Plan(built.built_at + interval, "there are newer events or descriptions")] if now != then else needs


def _rested_at(standing: Standing, interval: int) -> int:
    least, attempt, built = min(_LEAST_REST, interval), standing.attempt, standing.built
    back_off = min(least * 2 ** max(standing.failures - 1, 0), _LONGEST_BACK_OFF)
    after_attempt = attempt.ended_at + max(back_off, _RESTS_PER_BUILD * attempt.seconds) if attempt.ended_at else 0
    after_build = built.built_at + max(least, round(_RESTS_PER_BUILD * built.seconds)) if built else 0
    return max(after_attempt, after_build)
