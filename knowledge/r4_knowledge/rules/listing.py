"""A reader's list as it stands now: rank's order, less what was read or muted since."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from r4_common.batches import batches
from r4_common.records import Listed, Reason, Source
from r4_knowledge.rules import articles, freshness, preferences, subscriptions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import CANDIDATES


def fresh(scope: Scope) -> None:
    """Waits for the list to take in the reader's latest acts. Not within a snapshot or transaction."""
    if freshness.read(scope).is_stale:
        scope.refresher.finish(scope)


def order(scope: Scope) -> Iterator[str]:
    """The entry ids of the list, best first. Rows are read only as far as the caller goes."""
    leads = scope.own | {"closed": False, "ranked": True, "story": "", "dropped": ""}
    rows = scope.store.scan(CANDIDATES, leads, ["entry", "url", "feed_url"], ["-score", "sequence", "entry"])
    return (row["entry"] for row in _unmuted(scope, rows))


def cards(scope: Scope, entries: Sequence[str]) -> list[Listed]:
    """These candidates, in the order given."""
    store = scope.store
    row_of = store.by(CANDIDATES, "entry", scope.own | {"entry": one_of(entries)})
    under = scope.own | {"closed": False, "story": one_of(entries)}
    folded = list(
        _unmuted(scope, store.find(CANDIDATES, under, ["entry", "url", "feed_url", "story"], ["-score", "url"]))
    )
    feed_title = subscriptions.titles(scope, {row["feed_url"] for row in (*row_of.values(), *folded)})
    sources = defaultdict(list)
    for row, article in articles.described(scope, folded):
        sources[row["story"]].append(Source(row["url"], article.title, feed_title[row["feed_url"]]))
    return [
        Listed(
            article,
            feed_title[row["feed_url"]],
            row["score"],
            row["method"],
            Reason(**row["reason"]),
            sources[row["entry"]],
        )
        for row, article in articles.described(scope, [row_of[entry] for entry in entries if entry in row_of])
    ]


def _unmuted(scope: Scope, rows: Iterable[Row]) -> Iterator[Row]:
    mutes = preferences.read(scope)
    for batch in batches(rows, 200):
        titles = articles.titles(scope, batch) if mutes.muted_words else {}
        for row in batch:
            if not mutes.mute_cause(url=row["url"], feed_url=row["feed_url"], title=titles.get(row["entry"], "")):
                yield row
