"""Tells reading from "mark all as read". Miniflux records neither, only when each entry last changed.

A phone app sends its reads together, so a shared time proves nothing. But a sweep leaves nothing unread behind.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from math import inf

from r4_common.clock import DAY, HOUR
from r4_reader.importing.remote import Backlog, Entry

SMALLEST_SWEEP = 3
LARGEST_SITTING = 20
LONGEST_UNBROKEN_SITTING = 5
SECONDS_PER_READ = 10
_SECONDS_BETWEEN_REQUESTS = 2
_SECONDS_OF_ONE_POLL = 60

Action = list[Entry]


def swept(entries: Sequence[Entry], remote: Backlog) -> set[str]:
    """The ids of the entries that were marked read without being read."""
    marked = sorted((entry for entry in entries if entry.read and entry.changed_at), key=lambda entry: entry.changed_at)
    leftovers = _Leftovers(marked, remote)
    found: set[str] = set()
    previous = -inf
    for sync in _syncs(marked):
        most = min((sync[0].changed_at - previous) / SECONDS_PER_READ, LARGEST_SITTING)
        previous = sync[-1].changed_at
        batches = [action for action in _actions(sync) if len(action) >= SMALLEST_SWEEP]
        sitting = [action for action in batches if len(action) <= most and leftovers.show_a_choice(action)]
        # An app may send one long sweep in short pieces.
        read = {entry.id for action in sitting for entry in action} if sum(map(len, sitting)) <= most else set()
        found |= {entry.id for action in batches for entry in action} - read
    return found


class _Leftovers:
    """What an action left unread: entries that were marked later, or are unread still."""

    def __init__(self, marked: Sequence[Entry], remote: Backlog) -> None:
        self._folder_of, self._unread_since = remote.folders(), cache(remote.unread_since)
        self._marked = defaultdict(list)
        for entry in marked:
            if not entry.starred:  # A star moves the time too, which then does not say when it was read.
                self._marked[entry.feed_url].append(entry)

    def show_a_choice(self, action: Action) -> bool:
        feeds, reach = _smallest_sweep_around(action, self._folder_of), _reach_of_a_sweep(action)
        # "Mark above as read" and a marked page do leave entries behind, but none between their own.
        dates = [entry.published_at for entry in action]
        between = (min(dates), max(dates)) if len(action) > LONGEST_UNBROKEN_SITTING else None
        marked_later = (
            entry
            for feed in feeds
            for entry in self._marked[feed]
            if entry.changed_at > action[-1].changed_at and entry.listed_at <= reach
        )
        return any(not between or between[0] <= entry.published_at <= between[1] for entry in marked_later) or any(
            self._unread_since(feed, None) <= reach and self._unread_since(feed, between) <= reach for feed in feeds
        )


def _syncs(marked: Sequence[Entry]) -> list[list[Entry]]:
    """Changes that follow each other faster than anyone reads."""
    syncs: list[list[Entry]] = []
    for entry in marked:
        if not syncs or entry.changed_at - syncs[-1][-1].changed_at > _SECONDS_BETWEEN_REQUESTS:
            syncs.append([])
        syncs[-1].append(entry)
    return syncs


def _actions(sync: list[Entry]) -> Iterator[Action]:
    """One sync may carry a few reads and then a sweep of the rest, which only exact times keep apart."""
    if all(entry.changed_at % 1 == 0 for entry in sync):
        yield sync
        return
    requests = [list(alike) for _, alike in groupby(sync, lambda entry: entry.changed_at)]
    yield from (request for request in requests if len(request) >= SMALLEST_SWEEP)
    # The Fever API takes one entry a request, for reading and sweeping alike.
    yield [entry for request in requests if len(request) < SMALLEST_SWEEP for entry in request]


def _smallest_sweep_around(action: Action, folder_of: Mapping[str, str]) -> list[str]:
    """The feeds that "mark all as read" would have had to empty to take in these entries."""
    feeds = {entry.feed_url for entry in action}
    folders = {folder_of[feed] for feed in feeds & folder_of.keys()} if len(feeds) > 1 else set()
    return sorted(feeds | {feed for feed, folder in folder_of.items() if folder in folders})


def _reach_of_a_sweep(action: Action) -> float:
    """A sweep that took these entries would have taken all that was listed by this time."""
    at, newest = action[-1].changed_at, max(entry.listed_at for entry in action) + _SECONDS_OF_ONE_POLL
    if newest < at - DAY:  # Apps offer to sweep only what is older than a day, or a week.
        return newest
    # An app sweeps what it has fetched, which may lack the latest arrivals.
    return min(max(newest, at - HOUR), at)
