"""Finds out which layout a log is in, and reads it as an earlier period to learn from and a later one to score."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from r4_common.errors import R4Error
from r4_common.records import Article
from r4_replay import ebnerd, mind
from r4_replay.events import read_event_log
from r4_replay.log import SHARE_LEARNT_FROM, ClickLog, EventOptions, Period, some_readers
from r4_replay.window import suitable_window

_EARLIER_NAMES, _LATER_NAMES = ("train",), ("validation", "valid", "dev")
MOST_SHOWINGS = 10_000_000
_LATEST_TIME = 2**33


def read_log(
    place: Path, most_readers: int | None = None, window: int | None = None, options: EventOptions | None = None
) -> ClickLog:
    """Without a `window`, the log gets one that suits its earlier period."""
    if not place.exists():
        raise R4Error(f"{place} is not a folder or a file. Check the path.")
    for layout in (ebnerd, mind):
        if folders := _period_folders(place, layout.BEHAVIOURS):
            if options and options != EventOptions():
                raise R4Error(f"{place} is a log of impressions. Leave out the options for reading events and items.")
            return _read_impressions(place, layout, folders, most_readers, window)
    names = {path.name for path in place.rglob("*") if path.is_file()} if place.is_dir() else {place.name}
    if not names or names & {ebnerd.BEHAVIOURS, mind.BEHAVIOURS}:
        raise R4Error(
            f"{place} holds no log. Name a file or folder of events; or a folder with {ebnerd.BEHAVIOURS} (EB-NeRD)"
            f" or {mind.BEHAVIOURS} (MIND), in itself or in folders called train and validation (or dev)."
        )
    return read_event_log(place, options or EventOptions(), most_readers, window)


def _read_impressions(
    folder: Path, layout: ModuleType, folders: list[Path], most_readers: int | None, window: int | None
) -> ClickLog:
    periods = [_checked(layout.read_period(place), place / layout.BEHAVIOURS) for place in folders]
    if len(periods) == 1:
        periods = _split(periods[0])
    elif periods[0].visits[-1].at > periods[1].visits[0].at:
        raise R4Error(
            f"{folders[0]} ends after {folders[1]} begins, so they cannot be replayed in turn. Name one alone."
        )
    described = {key: article for place in folders for key, article in layout.read_articles(place).items()}
    born = _births(periods, described)
    ages = [visit.at - born[key] for visit in periods[0].visits for key in visit.clicked]
    window = window or suitable_window(np.array(ages, np.int64))
    if most_readers:
        periods = _of_some_readers(periods, most_readers)
    if (showings := sum(len(visit.shown) for period in periods for visit in period.visits)) > MOST_SHOWINGS:
        raise R4Error(f"{folder} shows articles {showings:,} times, of {MOST_SHOWINGS:,} at most. Use --readers N.")

    wanted = {key for key, article in described.items() if article.published_at}
    for period in periods:
        wanted.update(key for visit in period.visits for key in (*visit.shown, visit.reading) if key)
        wanted.update(read.article for reads in period.histories.values() for read in reads)
    articles = (
        replace(described.get(key) or Article(key, key), published_at=born.get(key, 0)) for key in sorted(wanted)
    )
    return ClickLog({article.url: article for article in articles}, periods, window)


def _period_folders(folder: Path, behaviours: str) -> list[Path]:
    if (folder / behaviours).exists():
        return [folder]
    inside = sorted(path.parent for path in folder.glob(f"*/{behaviours}"))
    found = []
    for names in (_EARLIER_NAMES, _LATER_NAMES):
        named = [place for place in inside if place.name.lower().endswith(names)]
        if len(named) > 1:
            raise R4Error(f"{folder} holds both {named[0].name} and {named[1].name}. Keep one log to a folder.")
        found += named
    return found


def _checked(period: Period, file: Path) -> Period:
    """In time order, with each article once in its visit, and only clicks on what was shown."""
    visits = [
        visit._replace(shown=shown, clicked=[key for key in shown if key in visit.clicked])
        for visit in period.visits
        if (shown := list(dict.fromkeys(filter(None, visit.shown))))
    ]
    if not visits:
        raise R4Error(f"{file} holds no impressions. Check that it was copied whole.")
    if odd := next((visit for visit in visits if not 1 < visit.at < _LATEST_TIME), None):
        raise R4Error(f"{file} dates impression {odd.id} before 1970 or after 2240. Correct its time.")
    key, count = Counter(visit.id for visit in visits).most_common(1)[0]
    if count > 1:
        raise R4Error(f"{file} has impression {key} {count} times. Give each row an id of its own.")
    return Period(sorted(visits, key=lambda visit: visit.at), period.histories)


def _split(period: Period) -> list[Period]:
    cut = period.visits[int(SHARE_LEARNT_FROM * len(period.visits))].at
    earlier, later = ([visit for visit in period.visits if (visit.at >= cut) == side] for side in (False, True))
    return [Period(earlier, period.histories), Period(later)]


def _births(periods: list[Period], described: dict[str, Article]) -> dict[str, int]:
    """The publication or the first showing. Never a click, which would reach other readers through the age."""
    born = {key: visit.at for period in reversed(periods) for visit in reversed(period.visits) for key in visit.shown}
    published = {key: article.published_at for key, article in described.items() if article.published_at}
    return born | {key: min(at, born.get(key, at)) for key, at in published.items()}


def _of_some_readers(periods: list[Period], count: int) -> list[Period]:
    kept = some_readers({visit.reader for visit in periods[-1].visits}, count)
    return [
        Period(
            [visit for visit in period.visits if visit.reader in kept],
            {reader: reads for reader, reads in period.histories.items() if reader in kept},
        )
        for period in periods
    ]
