"""Which files of an event log hold its periods, and which its items."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from r4_collab.parsing.files import File, list_files

_ITEM_NAMES = ("items", "articles", "movies")
_PERIOD_NAMES = ("train", "dev", "valid", "validation", "test")


@dataclass(frozen=True)
class EventFiles:
    events: list[File]
    later: File | None
    """The one among them that is meant to be scored."""
    items: list[File]
    """None, if the events have to bring their titles along."""


def find_files(place: Path, items: Path | None, name_contains: str) -> EventFiles:
    events = list_files(place, name_contains)
    beside = sorted(path for path in (place if place.is_dir() else place.parent).iterdir() if path.is_file())
    if not items:
        items = next((path for name in _ITEM_NAMES for path in beside if _stem(path) == name), None)
    described = list_files(items) if items else []
    if place.is_dir():
        events = [file for file in events if file not in described and _stem(file.path) not in _ITEM_NAMES]
    periods = _named(events, _PERIOD_NAMES)
    if len({_stem(file.path) for file in periods}) == len(periods) > 1:
        return EventFiles(periods, periods[-1], described)
    return EventFiles(_named(events, ["all"]) or events, None, described)


def _named(files: Sequence[File], names: Iterable[str]) -> list[File]:
    return [file for name in names for file in files if _stem(file.path) == name]


def _stem(path: Path | str) -> str:
    return Path(path).name.partition(".")[0].lower()
