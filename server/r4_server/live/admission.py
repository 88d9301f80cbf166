"""Makes candidates of the articles that an act has made welcome, without waiting for recall and prerank."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from r4_common import clock, keys
from r4_common.batches import batches
from r4_common.web_records import Selection
from r4_knowledge.rules import articles, candidates, config, freshness, inbox, preferences, shelves
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import CANDIDATES, INBOX, VECTORS
from r4_prerank.shortlist import MUTED
from r4_recall.files import language_file

MOST_ADMITTED = 1000
_MOST_PER_FEED = 200
_MOST_FEEDS = 100
_MOST_LOOKED_AT = 5000


def admit(scope: Scope, state: freshness.ListState, matches: Iterable[str]) -> None:
    """`matches` are the entries that hold the words of a new interest."""
    inbox.catch_up(scope)
    feeds = set(shelves.feeds_in(scope, Selection()))
    entries = chain(state.reopened, matches)
    if state.steering != state.followed_steering:
        entries = chain(entries, _never_to_miss(scope), _of_unheard_feeds(scope, feeds), _dropped_as_muted(scope))
    rows = list(islice(_welcome(scope, islice(entries, _MOST_LOOKED_AT), feeds), MOST_ADMITTED))
    with scope.store.transaction():
        present = freshness.read(scope)
        # A feed may have been removed meanwhile, or the reader erased. The next refresh sees to a later change.
        if present.model and present.steering == state.steering:
            admitted = {"scored": True, "model": scope.model, "prerank_score": 1.0, "admitted_at": clock.now()}
            candidates.attach(scope, (row | admitted for row in rows))
            freshness.note_admission(scope, state)


def _of_unheard_feeds(scope: Scope, feeds: set[str]) -> Iterator[str]:
    """Prerank keeps places for every feed, so one without a candidate was muted or not followed when it last ran."""
    store = scope.store
    unheard = feeds - store.count_by(CANDIDATES, "feed_url", scope.own | {"closed": False}).keys()
    waiting = store.count_by(INBOX, "feed_url", scope.own | {"unread": True, "feed_url": one_of(unheard)})
    return _newest_unread(scope, sorted(waiting)[:_MOST_FEEDS])


def _never_to_miss(scope: Scope) -> Iterator[str]:
    """The feeds that were marked last come first."""
    return _newest_unread(scope, preferences.read(scope).never_miss_feeds[::-1][:_MOST_FEEDS])


def _newest_unread(scope: Scope, feeds: Sequence[str]) -> Iterator[str]:
    for feed_url in feeds:
        share = min(_MOST_PER_FEED, MOST_ADMITTED // len(feeds))
        unread = scope.own | {"unread": True, "feed_url": feed_url}
        yield from (
            row["entry"] for row in scope.store.find(INBOX, unread, ["entry"], ["-published_at", "-number"], share)
        )


def _dropped_as_muted(scope: Scope) -> Iterator[str]:
    key = keys.drops("prerank")
    drops = json.loads(config.read(scope, scope.source, [key]).get(key, "{}"))
    yield from map(articles.entry_id, drops.get(MUTED, []))


def _welcome(scope: Scope, entries: Iterable[str], feeds: set[str]) -> Iterator[Row]:
    """Those that are unread, no candidates yet, have a vector, and that prerank would not turn away."""
    store, settings, mutes = scope.store, scope.settings, preferences.read(scope)
    oldest = clock.now() - settings.max_age_seconds if settings.max_age_seconds else 0
    for batch in batches(dict.fromkeys(entries), 500):
        new = set(batch) - store.values(CANDIDATES, "entry", scope.own | {"entry": one_of(batch)})
        encoded = store.values(VECTORS, "entry", {"entry": one_of(new), "model": scope.model, "kind": "feed"})
        filed = store.find(INBOX, scope.own | {"entry": one_of(encoded)}, ["entry", "feed_url", "unread"])
        row_of = {row["entry"]: row for row in filed if row["unread"] and row["feed_url"] in feeds}
        for row, article in articles.described(scope, [row_of[entry] for entry in batch if entry in row_of]):
            is_muted = mutes.mute_cause(url=article.url, feed_url=article.feed_url, title=article.title)
            is_foreign = settings.languages and language_file(article.language, settings.languages) is None
            if not is_muted and not is_foreign and article.created_at >= oldest:
                yield {"entry": row["entry"], "url": article.url, "feed_url": article.feed_url}
