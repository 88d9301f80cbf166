"""Searches what has reached one reader: their own suppliers' versions of their articles, and those articles' pages."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from r4_common import words
from r4_common.batches import batches
from r4_knowledge.index import scoring, segments
from r4_knowledge.index.scoring import Numbers, Visible
from r4_knowledge.index.segments import Documents, Mask
from r4_knowledge.rules import indexing, origins, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is
from r4_knowledge.tables import CANDIDATES, IMPRESSIONS, SUBSCRIPTIONS

_SLOTS = 2**16


def best(scope: Scope, typed: str, limit: int, feed_urls: Collection[str] | None = None) -> list[str]:
    """The reader's articles that hold all that was typed, best first. Call `indexing.catch_up` first."""
    found = matching(scope, words.query(typed), feed_urls=feed_urls)
    # An article may outlive its listing, and is then only theirs who hold it.
    checked = ((batch, origins.of(scope, batch)) for batch in batches(found, min(limit + 20, 1000)))
    return list(islice((entry for batch, theirs in checked for entry in batch if entry in theirs), limit))


def matching(
    scope: Scope,
    phrases: Sequence[words.Phrase],
    among: Collection[str] | None = None,
    feed_urls: Collection[str] | None = None,
) -> Iterator[str]:
    """Best first. Unless the reader holds all of `among`, some may have left their feeds."""
    return scoring.best(scope.store, phrases, _visible(scope, among, feed_urls))


def _visible(scope: Scope, among: Collection[str] | None, feed_urls: Collection[str] | None) -> Visible:
    store = scope.store
    subscriptions = store.find(SUBSCRIPTIONS, {"reader": scope.reader}, ["source", "feed_url", "polled"])
    polled = [row["feed_url"] for row in subscriptions if row["polled"] and row["source"] == scope.source]
    # From a provider, from an import, or from a feed that they no longer follow.
    elsewhere = scope.own | {"feed_url": Is("not in", polled)}
    held = store.by(CANDIDATES, "entry", elsewhere, ["feed_url"]) | store.by(
        IMPRESSIONS, "entry", elsewhere, ["feed_url"]
    )
    held_keys = segments.keys(held)
    held_versions = held_keys ^ segments.codes(versions.feed_supplier(row["feed_url"]) for row in held.values())
    imported = versions.import_supplier(scope.reader)
    followed = [versions.feed_supplier(row["feed_url"]) for row in subscriptions]
    if feed_urls is None:
        bringing = [*map(versions.feed_supplier, polled), imported]
    else:
        bringing = list(map(versions.feed_supplier, set(feed_urls).intersection(polled)))
        held_keys = segments.keys(entry for entry, row in held.items() if row["feed_url"] in feed_urls)

    def visible(documents: Documents, articles: Numbers) -> Mask:
        keys, suppliers = documents["key"].copy(), documents["supplier"].copy()
        if among is None:
            brought = _within(suppliers, segments.codes(bringing)) & ~documents["deleted"] | _within(keys, held_keys)
        else:
            brought = _within(keys, segments.keys(among))
        is_theirs = np.bincount(articles, brought) > 0
        trusted = segments.codes([*followed, imported, versions.OPERATOR, indexing.PAGE])
        return np.asarray(
            is_theirs[articles] & (_within(suppliers, trusted) | _within(keys ^ suppliers, held_versions))
        )

    return visible


def _within(values: segments.Codes, wanted: segments.Codes) -> Mask:
    """As `np.isin`, by a hash table: it spares sorting the many values."""
    found, table = np.zeros(len(values), bool), np.zeros(_SLOTS, np.uint64)
    while len(wanted):
        slots = wanted & (_SLOTS - 1)
        table[slots] = wanted
        found |= table.take((values & (_SLOTS - 1)).view(np.int64)) == values
        wanted = wanted[table[slots] != wanted]
    return found
