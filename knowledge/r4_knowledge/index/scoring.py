"""Finds the articles that hold all phrases of a query, and ranks them by BM25."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from r4_common.words import Phrase
from r4_knowledge.index import postings
from r4_knowledge.index.postings import Positions
from r4_knowledge.index.segments import Documents, Mask, bucket_id, documents_in, entry_of
from r4_knowledge.store.base import Row, Store, StoreError, one_of
from r4_knowledge.tables import POSTINGS, SEGMENTS

Numbers = NDArray[np.intp]
Scores = NDArray[np.float64]
Visible = Callable[[Documents, Numbers], Mask]
"""Takes all documents and a number for each one's article, and says which to search."""

# BM25's usual constants.
_K1, _B = 1.2, 0.75
_TRIES = 5


def best(store: Store, phrases: Sequence[Phrase], visible: Visible) -> Iterator[str]:
    """Entry ids, best first, and of equals the latest. Documents that are not visible have no part in any score."""
    if not phrases:
        return
    # Words that stand together as they were typed count once more, but need not.
    together = [tuple(term for phrase in phrases for term in phrase)] if len(phrases) > 1 else []
    segments, buckets = _read(store, {term for phrase in phrases for term in phrase})
    documents = documents_in(*segments)
    documents_of_articles, articles = np.unique(documents["key"], return_index=True, return_inverse=True)[1:]
    searched = visible(documents, articles) & ~documents["deleted"]
    if not searched.any():
        return
    counts = _counts(segments, buckets, [*phrases, *together], searched)
    chosen, articles = documents[searched], articles[searched]
    size, total = len(documents_of_articles), np.count_nonzero(np.bincount(articles))
    scores, matches = np.zeros(size), np.ones(size, bool)
    for number, (in_title, in_text) in enumerate(counts):
        weights = _weights(chosen, articles, size, in_title, in_text)
        holding = np.count_nonzero(weights)
        scores += weights * np.log(1 + (total - holding + 0.5) / (holding + 0.5))
        if number < len(phrases):
            matches &= weights > 0
    dates = np.zeros(size, np.int64)
    np.maximum.at(dates, articles, chosen["published_at"].astype(np.int64))
    found = np.flatnonzero(matches)
    for article in found[np.lexsort((-dates[found], -scores[found]))]:
        yield entry_of(documents[documents_of_articles[article]])


def _read(store: Store, terms: set[str]) -> tuple[list[Row], dict[str, Row]]:
    """MongoDB has no snapshots, so a merge may take away a segment between the two reads."""
    hashes = list(map(postings.term_hash, terms))
    for _ in range(_TRIES):
        segments = store.find(SEGMENTS, {})
        wanted = {_bucket_id(segment, term) for segment in segments for term in hashes}
        buckets = store.by(POSTINGS, "bucket", {"bucket": one_of(wanted)})
        if len(buckets) == len(wanted):
            return segments, buckets
    raise StoreError("A part of the search index is missing. Try again, or mend it with `r4 backup` and `r4 restore`.")


def _bucket_id(segment: Row, term: int) -> str:
    return bucket_id(segment, postings.bucket_of(term, segment["bucket_bits"]))


def _counts(
    segments: Sequence[Row], buckets: Mapping[str, Row], phrases: Sequence[Phrase], searched: Mask
) -> NDArray[np.int32]:
    """How often each phrase stands in the title and in the text of each searched document."""
    parts, start = [], 0
    for segment in segments:
        documents = documents_in(segment)
        chosen = searched[start : (start := start + len(documents))]
        if chosen.any():
            ends = np.cumsum(documents["length"], dtype=np.uint32)
            starts = ends - documents["length"]
            borders = np.stack([starts, starts + documents["title"], ends], axis=1)[chosen]
            places = _places(segment, buckets, phrases, int(ends[-1]))
            parts.append(np.array([np.diff(np.searchsorted(found, borders)).T for found in places], np.int32))
    return np.concatenate(parts, axis=2)


def _places(segment: Row, buckets: Mapping[str, Row], phrases: Sequence[Phrase], length: int) -> Iterator[Positions]:
    """For each phrase, where it begins in this segment."""

    @cache
    def positions(term: str) -> Positions:
        hashed = postings.term_hash(term)
        return postings.positions_of(hashed, buckets[_bucket_id(segment, hashed)])

    for phrase in phrases:
        found = positions(phrase[0])
        for distance, term in enumerate(phrase[1:], 1):
            if len(found):
                stands_at = np.zeros(length + distance, bool)
                stands_at[positions(term).astype(np.intp)] = True
                found = found[stands_at[distance:].take(found)]
        yield found


def _weights(
    documents: Documents, articles: Numbers, size: int, in_title: NDArray[np.int32], in_text: NDArray[np.int32]
) -> Scores:
    """A text gives less than 1 and a title more, so no number of mentions outweighs a title."""
    weights = np.zeros(size)
    for counts, lengths, least in ((in_title, documents["title"], 1), (in_text, documents["length"], 0)):
        if len(having := np.flatnonzero(counts)):
            damping = _K1 * (1 - _B + _B * lengths[having] / lengths.mean())
            # The feed's text and the page often say the same, so only the better one counts.
            of_the_best = np.zeros(size)
            np.maximum.at(of_the_best, articles[having], least + counts[having] / (counts[having] + damping))
            weights += of_the_best
    return weights
