"""The list as a feed, since apps file each item under one feed and sort by date themselves.

A pick is a copy of an article, dated so that the best comes first. An app never drops an item, so a pick that has sunk
on the list is withdrawn by showing it as read. Its article stays unread.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby, islice

from r4_common import clock
from r4_knowledge.rules import config, listing
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, one_of
from r4_knowledge.tables import CANDIDATES, INBOX, PICKS

OFFERED_FROM_TOP = 50
WITHDRAWN_BELOW = 100
"""Lower than where they are offered, or each new ranking would take some away under the reader's eyes."""
_REMEMBERED_SECONDS = 30 * clock.DAY
_SECONDS_APART = 120
_TURNED_OFF = "r4_no_picks_in_apps"


def are_offered(scope: Scope) -> bool:
    return not config.read(scope, scope.source, [_TURNED_OFF])


def switch(scope: Scope, on: bool) -> None:
    config.write(scope, scope.source, {_TURNED_OFF: "" if on else "1"})


def renew(scope: Scope, feed_urls: Collection[str]) -> list[str]:
    """Brings the picks in line with the list, and returns the offered entries, best first. Not within a snapshot."""
    listing.fresh(scope)
    store, now = scope.store, clock.now()
    top = list(islice(listing.order(scope), WITHDRAWN_BELOW))
    filed = store.find(INBOX, scope.own | {"entry": one_of(top)}, ["entry", "feed_url", "number"])
    number_of = {row["entry"]: row["number"] for row in filed if row["feed_url"] in feed_urls}
    before = store.values(PICKS, "entry", scope.own | {"offered": True})
    offered = [
        entry for place, entry in enumerate(top) if entry in number_of and (place < OFFERED_FROM_TOP or entry in before)
    ]
    if before == set(offered):
        return offered
    with store.transaction():
        sunk = scope.own | {"entry": one_of(before - set(offered))}
        store.update(PICKS, sunk, {"offered": False, "changed_at": now})
        risen = scope.own | {"entry": one_of(set(offered) - before)}
        # One that comes back keeps its date, as it does in the apps that have it.
        store.update(PICKS, risen, {"offered": True, "changed_at": now})
        new = store.by(CANDIDATES, "entry", risen, ["reason"])
        known = store.by(PICKS, "entry", scope.own | {"entry": one_of(offered)}, ["published_at"])
        rows = (
            scope.own
            | {"entry": entry, "number": number_of[entry], "reason": new[entry]["reason"].get("text", "")}
            | {"published_at": date, "arrived_at": now, "changed_at": now, "offered": True}
            for entry, date in _dates(offered, known, now)
            if entry in new
        )
        store.put(PICKS, rows)
        old = {"changed_at": Is("<", now - _REMEMBERED_SECONDS), "offered": False, "kept": False, "starred": False}
        store.delete(PICKS, scope.own | old)
    return offered


def change(scope: Scope, entries: Collection[str], changes: Row) -> None:
    if entries:
        scope.store.update(PICKS, scope.own | {"entry": one_of(entries)}, changes | {"changed_at": clock.now()})


def _dates(offered: Sequence[str], known: Mapping[str, Row], now: int) -> Iterator[tuple[str, int]]:
    """Dates that put each new pick at its place among the known ones.

    Dated now, the one that moves up to place 50 after each read would come first.
    """
    taken = [now, *sorted((row["published_at"] for row in known.values()), reverse=True), 0]
    above = 0
    for is_known, entries in groupby(offered, known.__contains__):
        run = list(entries)
        if is_known:
            above += len(run)
            continue
        step = min((taken[above] - taken[above + 1]) / (len(run) + 1), _SECONDS_APART)
        yield from ((entry, round(taken[above] - step * at)) for at, entry in enumerate(run, 1))
