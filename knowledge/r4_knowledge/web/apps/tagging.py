"""What apps change: read and starred states, labels and folders."""

from collections.abc import Collection
from math import inf

from r4_common import clock
from r4_common.app_records import FOR_YOU, FOR_YOU_FOLDER, PICK, Stream, StreamQuery, Tagging
from r4_common.errors import R4Error
from r4_common.records import Action, Feedback
from r4_knowledge.rules import articles, impressions, inbox, origins, subscriptions
from r4_knowledge.store.base import Is, one_of
from r4_knowledge.tables import INBOX, LABELS, PICKS
from r4_knowledge.web.apps import listing, picks
from r4_knowledge.web.apps.library import Library

MAX_LABELS = 200
MAX_LABEL_LENGTH = 200
_ACT = "app"
# A limit this old means "older than a day", or a week. A later one is the time of the app's last sync.
_SECONDS_OF_AN_AGE = 23 * clock.HOUR


def apply(library: Library, tagging: Tagging) -> None:
    """Apps send a state again when they are unsure, so only a change counts."""
    scope = library.scope
    with scope.store.transaction():
        items = library.items({id % PICK for id in tagging.ids})
        entries = {item.entry for item in items}
        unread = {item.entry for item in items if item.unread}
        copies = set(tagging.ids)
        picked = {item.entry for item in items if PICK + item.id in copies}
        if tagging.add_labels or tagging.remove_labels:
            _label(library, entries, tagging)
        if tagging.read == "unread":
            picks.change(scope, picked, {"kept": True})
            _tell(library, entries - unread, "unread")
        elif tagging.read:
            picks.change(scope, picked, {"kept": False})
            opened = _tell(library, unread, "open") if tagging.read == "open" else set()
            inbox.mark(scope, unread - opened, _ACT)
        if tagging.starred is not None:
            _star(library, entries, picked, tagging.starred)


def mark_all(library: Library, stream: Stream, before: int) -> None:
    """It teaches nothing. What arrived after `before` stays unread; 0 sets no limit."""
    is_by_date = before < clock.now() - _SECONDS_OF_AN_AGE
    if listing.is_ranked(library, stream):
        # As they stand: renewing them first would sweep some that the app has never shown.
        items = [item for item in library.picked({}) if item.unread]
        # An app may send the time of its newest item, which for a pick is its date.
        is_by_date |= any(item.published_at == before for item in items)
    else:
        unread = listing.matching(library, StreamQuery(stream, 0, [Stream("unread")]))
        items = [item for item in unread if item.id < PICK]
    seen = {item.entry for item in items if (item.published_at if is_by_date else item.arrived_at) <= (before or inf)}
    inbox.mark(library.scope, seen, _ACT)


def rename(library: Library, name: str, new_name: str) -> None:
    """A folder or a label. An empty `new_name` removes it, and leaves its feeds in no folder."""
    store, labelled = library.scope.store, library.scope.own | {"label": name}
    with store.transaction():
        for url in library.in_folder(name):
            subscriptions.change(library.scope, url, None, new_name)
        if new_name and new_name != name and (rows := store.find(LABELS, labelled)):
            _check_labels(library, [new_name], but=name)
            store.put(LABELS, (row | {"label": new_name} for row in rows))
        if new_name != name:
            store.delete(LABELS, labelled)


def unread_since(library: Library, feed: str, between: tuple[int, int] | None, but: Collection[str]) -> int | None:
    """The earliest arrival among a feed's unread items, or among those dated `between`, other than these entries."""
    if feed == FOR_YOU:
        items = [item for item in library.picked({"offered": True}) if item.unread]
    else:
        dated = {"published_at": Is(">=", between[0])} if between else {}
        where = library.scope.own | dated | {"feed_url": library.url_of.get(feed, ""), "unread": True, "repeats": ""}
        rows = library.scope.store.find(INBOX, where, order=["published_at"], limit=len(but) + 1)
        items = [library.item(row) for row in rows]
    left = (item for item in items if item.entry not in but)
    return min(
        (item.arrived_at for item in left if not between or between[0] <= item.published_at <= between[1]), default=None
    )


def _tell(library: Library, entries: Collection[str], action: Action) -> set[str]:
    """Returns the entries for which it was recorded."""
    origin_of = origins.of(library.scope, list(entries))
    if origin_of:
        impressions.record(library.scope, [Feedback(origin["url"], action) for origin in origin_of.values()])
    return set(origin_of)


def _star(library: Library, entries: set[str], picked: set[str], on: bool) -> None:
    scope, starred = library.scope, {item.entry for item in library.starred(entries)}
    these = scope.own | {"entry": one_of(entries)}
    picks.change(scope, scope.store.values(PICKS, "entry", these | {"starred": True}), {"starred": False})
    if on:
        picks.change(scope, picked, {"starred": True})
        # A star takes the article off the list, which must not make its pick look read.
        picks.change(scope, picked & {item.entry for item in library.picked(these) if item.unread}, {"kept": True})
    _tell(library, entries - starred if on else starred, "star" if on else "unstar")


def _label(library: Library, entries: set[str], tagging: Tagging) -> None:
    scope = library.scope
    _check_labels(library, tagging.add_labels)
    rows = (
        scope.own | {"label": label, "entry": article.id, "url": article.url, "feed_url": article.feed_url}
        for _, article in articles.described(scope, list(library.sources(entries).values()))
        for label in tagging.add_labels
    )
    scope.store.put(LABELS, rows)
    scope.store.delete(LABELS, scope.own | {"entry": one_of(entries), "label": one_of(tagging.remove_labels)})


def _check_labels(library: Library, new: Collection[str], but: str = "") -> None:
    for label in new:
        if len(label) > MAX_LABEL_LENGTH:
            raise R4Error(f"A label can have up to {MAX_LABEL_LENGTH} characters. Shorten it.")
        if label == FOR_YOU_FOLDER or library.in_folder(label):
            raise R4Error(f"{label} is a folder. Give the label another name.")
    if len({*library.labels(), *new} - {but}) > MAX_LABELS:
        raise R4Error(f"There can be up to {MAX_LABELS} labels. Remove some first.")
