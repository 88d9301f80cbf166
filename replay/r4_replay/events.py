"""A log of events, which tells what was read and nothing of what was shown."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from r4_collab.arrays import Mask
from r4_collab.events import Table
from r4_collab.importing import Imported
from r4_collab.model import DISLIKES
from r4_collab.parsing import read_file
from r4_collab.parsing.guesses import check_related
from r4_common.console import progress
from r4_common.errors import R4Error
from r4_common.records import Article
from r4_common.text import counted
from r4_rank.timeline import Ints
from r4_replay.event_files import EventFiles, find_files
from r4_replay.items import read_articles
from r4_replay.log import SHARE_LEARNT_FROM, ClickLog, EarlierRead, EventOptions, Period, Visit, some_readers
from r4_replay.window import suitable_window

MOST_READS = MOST_ITEMS = 500_000
_NOT_READING = (*DISLIKES, "impression", "show", "shown", "skip", "hide", "unlike", "unstar", "unfollow")


@dataclass(frozen=True)
class _Reads:
    """Each reader's first of each item, in time order. Readers and items are places in the lists of their ids."""

    reader_ids: list[str]
    item_ids: list[str]
    readers: Ints
    items: Ints
    times: Ints


def read_event_log(place: Path, options: EventOptions, most_readers: int | None, window: int | None) -> ClickLog:
    files, told = find_files(place, options.items, options.reading.name_contains), Imported()
    events, cut = _events(place, files, options, told)
    described = read_articles(files.items or files.events, options, told, are_events=not files.items)
    reads, first_events = _reads(events, options.read_actions, told)
    articles = _articles(described, first_events, int(reads.times[-1]), told)

    ages = reads.times - np.array([articles[key].published_at for key in reads.item_ids])[reads.items]
    is_later = reads.times >= (cut or reads.times[int(SHARE_LEARNT_FROM * len(ages))])
    # An item that its first event dates was on nobody's list before that.
    is_foreseeable = ages > 0
    _check_times(place, reads.times, is_later[is_foreseeable], window)
    if unforeseeable := np.count_nonzero(is_later & ~is_foreseeable):
        told.notes.append(f"{unforeseeable:,} of the later reads not scored, as nothing dates their item before them")

    wanted = {reads.reader_ids[reader] for reader in np.unique(reads.readers[is_later & is_foreseeable]).tolist()}
    kept = some_readers(wanted, most_readers) if most_readers else set(reads.reader_ids)
    is_kept = np.array([reader in kept for reader in reads.reader_ids])[reads.readers]
    if is_kept.sum() > MOST_READS:
        raise R4Error(f"{place} holds {is_kept.sum():,} reads, of {MOST_READS:,} at most. Use --readers N.")
    periods = [Period([]), Period([])]
    columns = (reads.readers, reads.items, reads.times, is_later, is_foreseeable)
    for user, item, at, later, foreseeable in zip(*(column[is_kept].tolist() for column in columns), strict=True):
        reader, key, period = reads.reader_ids[user], reads.item_ids[item], periods[later]
        if foreseeable:
            period.visits.append(Visit(f"{reader}/{key}", reader, at, [], [key]))
        else:
            period.histories.setdefault(reader, []).append(EarlierRead(key, at))
    window = window or suitable_window(ages[is_foreseeable & ~is_later])
    notes, warnings = (list(dict.fromkeys(lines)) for lines in (told.notes, told.warnings + told.rejected.lines()))
    return ClickLog(articles, periods, window, notes, warnings)


def _events(place: Path, files: EventFiles, options: EventOptions, told: Imported) -> tuple[Table, int]:
    """In time order, and the time at which the files begin the later period, or 0."""
    tables = []
    with progress("Reading files", len(files.events)) as advance:
        for file in files.events:
            parsed = read_file(file, options.reading, told.rejected)
            tables.append(parsed.events)
            told.notes += parsed.notes
            told.warnings += parsed.warnings
            advance(1)
    total = sum(map(len, tables))
    check_related(total, told.rejected)
    if not total:
        raise R4Error(f"{place} holds no events. Name a log with a user, an item and a time in each row.")
    events = pa.concat_tables(tables).filter(pc.field("timestamp") > 0).sort_by("timestamp")
    if not len(events):
        raise R4Error(
            f"The events of {place} have no times, and replay follows the clock. Name their column with --time-column."
            " `r4 collab evaluate --split user` needs none."
        )
    if len(events) < total:
        told.warnings.append(f"Left out {counted(total - len(events), 'event')} without a time.")
    if not files.later:
        return events, 0
    ends = [table["timestamp"][-1].as_py() for table in tables[:-1] if len(table)]
    if ends and len(tables[-1]) and max(ends) <= (begin := tables[-1]["timestamp"][0].as_py()):
        return events, begin
    told.warnings.append(f"{files.later.path} does not follow the other events, so all are split anew by time.")
    return events, 0


def _reads(events: Table, actions: tuple[str, ...], told: Imported) -> tuple[_Reads, dict[str, int]]:
    """Also gives the time of each item's first event, of whatever action."""
    present = Counter({row["values"]: row["counts"] for row in pc.value_counts(events["action"]).to_pylist()})
    names = [name for name, _ in present.most_common()]
    chosen = [name for name in names if (name in actions if actions else name not in _NOT_READING)]
    if not chosen or not present.keys() >= set(actions):
        raise R4Error(f"The log's actions are {', '.join(names)[:200]}. Choose among them with --read-actions A,B.")
    told.notes.append(f"{', '.join(chosen)[:200]} as reading")
    users, items = (events[name].combine_chunks().dictionary_encode() for name in ("user", "item"))
    user_of, item_of = (column.indices.to_numpy().astype(np.int64) for column in (users, items))
    times, item_ids = events["timestamp"].to_numpy(), items.dictionary.to_pylist()
    rows = np.flatnonzero(pc.is_in(events["action"], pa.array(chosen)).to_numpy())
    rows = np.sort(rows[np.unique(user_of[rows] * len(item_ids) + item_of[rows], return_index=True)[1]])
    first_events = dict(zip(item_ids, times[np.unique(item_of, return_index=True)[1]].tolist(), strict=True))
    return _Reads(users.dictionary.to_pylist(), item_ids, user_of[rows], item_of[rows], times[rows]), first_events


def _articles(
    described: dict[str, Article], first_events: dict[str, int], end: int, told: Imported
) -> dict[str, Article]:
    """Those that had appeared by the end, each dated by its publication or its first event, whichever came first."""
    untitled = [key for key in first_events if key not in described or not described[key].title]
    if len(untitled) == len(first_events):
        others = f", where the titles' are such as {next(iter(described))[:60]!r}" if described else ""
        raise R4Error(
            f"No item of the events has a title. Their ids are such as {untitled[0][:60]!r}{others}."
            " Give a file of these items and their titles with --items FILE."
        )
    if untitled:
        told.warnings.append(
            f"No title is given for {len(untitled):,} of {counted(len(first_events), 'item')}, such as"
            f" {untitled[0][:60]!r}. Their reads are not judged."
        )
    born = {key: article.published_at for key, article in described.items() if 0 < article.published_at <= end}
    born |= {key: min(at, born.get(key, at)) for key, at in first_events.items()}
    if len(born) > MOST_ITEMS:
        raise R4Error(f"The log has {len(born):,} items, of {MOST_ITEMS:,} at most. Replay a shorter stretch of it.")
    return {key: replace(described.get(key) or Article(key, key), published_at=born[key]) for key in sorted(born)}


def _check_times(place: Path, times: Ints, is_later: Mask, window: int | None) -> None:
    """`is_later` is of the reads that could have been foreseen."""
    if is_later.any() and (window or not is_later.all()):
        return
    cause = f"{place} has {counted(len(times), 'read')} at {counted(len(np.unique(times)), 'different time')}, and"
    if is_later.any():
        raise R4Error(
            f"{cause} no earlier one follows its item's publication or first event. That is too little to choose a"
            " window by: give the true times, or set --window, such as 30d."
        )
    raise R4Error(
        f"{cause} no later one follows its item's publication or first event, so none could be foreseen. Give a"
        " longer log with its true times, or the items' times of publication in a column published_at."
    )
