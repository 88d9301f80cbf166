"""The news pipeline's side: readers' impressions go into the log, and their articles' neighbours come out."""

import hashlib
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from r4_collab.arrays import Ints, offsets_of
from r4_collab.build import Build
from r4_collab.catalog import Catalog
from r4_collab.events import from_table, to_table
from r4_collab.formats import JSON
from r4_collab.links import Links
from r4_collab.log import EventLog
from r4_collab.model import DISLIKES, MAX_ID_LENGTH, Event
from r4_collab.models.llr import Llr
from r4_collab.models.vav import Vav
from r4_common.formats.neighbours import LEAST_READERS, LinkKind, LinkLists, Neighbours
from r4_common.records import Activity

_ACTIONS = ("open", "finish", "star", "less")
_LINKS_PUBLISHED = 50
_LINKS_AT_ONCE = 10_000


def events_of(activity: Sequence[Activity]) -> list[Event]:
    """Turning an article down cancels the rest of what was done with it."""
    events: list[Event] = []
    for seen in activity:
        times = (0, 0, 0, seen.less_at) if seen.less_at else (seen.opened_at, seen.finished_at, seen.starred_at, 0)
        if len(seen.url) <= MAX_ID_LENGTH:
            events += (
                Event(seen.reader, act, seen.url, time) for act, time in zip(_ACTIONS, times, strict=True) if time
            )
    return sorted(events, key=lambda event: event.timestamp)


def mirror(log: EventLog, events: Sequence[Event]) -> tuple[int, int]:
    """Makes the log hold these events of readers, and none that they have taken back. Returns (added, removed).

    Digests record which events came from here, so that imported ones are never taken for a reader's.
    """
    path = log.folder / "mirrored.json"
    before, wanted = set(JSON.read(path).get("digests", ())), {_digest(event): event for event in events}
    withdrawn: dict[str, set[str]] = {}
    if gone := before - wanted.keys():
        for event in from_table(log.with_actions(_ACTIONS)):
            if _digest(event) in gone:
                withdrawn.setdefault(event.user, set()).add(event.item)
    # Erasing takes all of a reader's events on an article, so those that still stand are added again.
    new = [
        event for digest, event in wanted.items() if digest not in before or event.item in withdrawn.get(event.user, ())
    ]
    if not (new or gone):
        return 0, 0
    JSON.write(path, {"digests": sorted(before.difference(map(_digest, new)))})
    for user, items in withdrawn.items():
        log.erase(user, frozenset(items))
    log.append(to_table(new), skip_known=True)
    JSON.write(path, {"digests": sorted(wanted)})
    return len(wanted.keys() - before), len(gone)


def neighbours_of(build: Build, events: Sequence[Event]) -> Neighbours:
    """The links that several of these readers bear out. The log may hold a shop's users and items too."""
    read = _read_by(build.data.catalog, events)
    kept = np.flatnonzero(np.diff(read.indptr) >= LEAST_READERS)
    found: dict[LinkKind, Links] = {"llr": build.typed(Llr).links[0], "vav": build.typed(Vav).links}
    names = [build.data.catalog.items[number] for number in kept.tolist()]
    return Neighbours(names, {kind: _published(_shared(links, kept, read)) for kind, links in found.items()})


def _read_by(catalog: Catalog, events: Sequence[Event]) -> csr_array:
    """Items by readers. However often someone acts on an article, they are one reader of it."""
    reads = [event for event in events if event.action not in DISLIKES]
    row_of = {catalog.items[number]: number for number in catalog.find({event.item for event in reads}).tolist()}
    column_of = {user: column for column, user in enumerate({event.user for event in reads})}
    cells = {(row_of[event.item], column_of[event.user]) for event in reads if event.item in row_of}
    rows, columns = np.array(list(cells), np.int64).reshape(-1, 2).T
    return csr_array((np.ones(len(cells), np.int32), (rows, columns)), (catalog.size, len(column_of)))


def _shared(links: Links, kept: Ints, read: csr_array) -> Links:
    """The links among `kept`, renumbered, whose two articles have enough readers in common."""
    renumbered = np.full(links.size, -1, np.int32)
    renumbered[kept] = np.arange(len(kept))
    places, counts = links.select(kept, links.size)
    sources, targets = np.repeat(kept, counts), links.targets[places]
    is_shared = np.zeros(len(places), bool)
    for start in range(0, len(places), _LINKS_AT_ONCE):
        batch = slice(start, start + _LINKS_AT_ONCE)
        is_shared[batch] = (read[sources[batch]] * read[targets[batch]]).sum(axis=1) >= LEAST_READERS
    offsets = offsets_of(np.bincount(renumbered[sources[is_shared]], minlength=len(kept)))
    return Links(offsets, renumbered[targets[is_shared]], links.strengths[places[is_shared]])


def _published(links: Links) -> LinkLists:
    votes = links.votes(np.arange(links.size), np.ones(links.size), _LINKS_PUBLISHED)
    offsets = offsets_of(np.bincount(votes.sources, minlength=links.size))
    return LinkLists(offsets.astype(np.int64), votes.targets.astype(np.int32), votes.amounts.astype(np.float32))


def _digest(event: Event) -> str:
    return hashlib.blake2b(repr(event[:4]).encode(), digest_size=8).hexdigest()
