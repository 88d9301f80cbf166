"""Finds the articles that hold all phrases of a query, and ranks them by BM25."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from r4_common.words import Phrase
from r4_knowledge.index import postings
from r4_knowledge.index.postings import Positions
from r4_knowledge.index.segments import Documents, Mask, bucket_id, documents_in, entry_of
from r4_knowledge.store.base import Row, Store, StoreError, one_of
from r4_knowledge.tables import POSTINGS, SEGMENTS

Numbers = NDArray[np.intp]
Weights = NDArray[np.float32]
Visible = Callable[[Documents, Numbers], Mask]
"""Takes all documents and a number for each one's article, and says which to search."""

# BM25's usual constants.
_K1, _B = 1.2, 0.75
_TRIES = 5
_THREADS = 2
_SORTED_FIRST = 500


def best(store: Store, phrases: Sequence[Phrase], visible: Visible) -> Iterator[str]:
    """Entry ids, best first, and of equals the latest. Documents that are not visible have no part in any score."""
    if not phrases:
        return
    segments, buckets = _read(store, {term for phrase in phrases for term in phrase})
    documents = documents_in(*segments)
    articles = np.unique(documents["key"], return_inverse=True)[1]
    searched = visible(documents, articles) & ~documents["deleted"]
    if not searched.any():
        return
    rows, articles = np.flatnonzero(searched), articles[searched]
    size, total = articles.max() + 1, np.count_nonzero(np.bincount(articles))
    title_damping, text_damping = (_damping(documents[length][rows]) for length in ("title", "length"))
    scores, matches = np.zeros(size), np.ones(size, bool)
    for number, (in_title, in_text) in enumerate(_counts(segments, buckets, phrases, searched)):
        # A text gives less than 1 and a title more, so no number of mentions outweighs a title.
        weights = _greatest(in_text / (in_text + text_damping), articles, size)
        titled = np.flatnonzero(in_title)
        weights += _greatest(1 + 1 / (1 + title_damping[titled]), articles[titled], size)
        holding = np.count_nonzero(weights)
        scores += weights * math.log(1 + (total - holding + 0.5) / (holding + 0.5))
        # Words that stand together as they were typed count once more, but need not.
        if number < len(phrases):
            matches &= weights > 0
    dates, row_of = _greatest(documents["published_at"][rows], articles, size), _greatest(rows, articles, size)
    for article in _in_order(np.flatnonzero(matches), scores, dates):
        yield entry_of(documents[row_of[article]])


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


def _counts(segments: Sequence[Row], buckets: Mapping[str, Row], phrases: Sequence[Phrase], searched: Mask) -> Weights:
    """For each phrase and searched document: whether it stands in the title, and how often elsewhere."""
    ends = np.cumsum([len(documents_in(segment)) for segment in segments])
    work = [pair for pair in zip(segments, np.split(searched, ends[:-1]), strict=True) if pair[1].any()]
    # The work is NumPy's and zstd's, which let go of the interpreter.
    with ThreadPoolExecutor(_THREADS) as pool:
        return np.concatenate(list(pool.map(lambda pair: _counts_in(pair[0], pair[1], buckets, phrases), work)), axis=2)


def _counts_in(segment: Row, searched: Mask, buckets: Mapping[str, Row], phrases: Sequence[Phrase]) -> Weights:
    documents, places = documents_in(segment), _places(segment, buckets, phrases)
    borders = np.cumsum(np.insert(documents["length"], 0, 0), dtype=np.uint32)
    title_ends = borders[:-1] + documents["title"]
    counts = np.zeros((len(places), 2, len(documents)), np.float32)
    for number, found in enumerate(places):
        if len(found):
            before = np.searchsorted(found, borders)
            held = np.diff(before)
            in_title = (held > 0) & (found.take(before[:-1], mode="clip") < title_ends)
            counts[number] = in_title, held - in_title
    return counts.compress(searched, axis=2)


def _places(segment: Row, buckets: Mapping[str, Row], phrases: Sequence[Phrase]) -> list[Positions]:
    """Where each phrase ends in this segment; and of several, where they end as one."""

    @cache
    def positions(term: str) -> Positions:
        hashed = postings.term_hash(term)
        return postings.positions_of(hashed, buckets[_bucket_id(segment, hashed)])

    def joined(parts: Iterable[tuple[Positions, int]]) -> Positions:
        (found, _), *rest = parts
        for ends, length in rest:
            found = _common(found + length, ends)
        return found

    places = [joined((positions(term), 1) for term in phrase) for phrase in phrases]
    return [*places, joined(zip(places, map(len, phrases), strict=True))] if len(phrases) > 1 else places


def _common(some: Positions, others: Positions) -> Positions:
    """Of two sorted lists."""
    few, many = sorted((some, others), key=len)
    if not len(few):
        return few
    if 8 * len(few) < len(many):
        return few.compress(many.take(np.searchsorted(many, few), mode="clip") == few)
    is_held = np.zeros(max(few[-1], many[-1]) + 1, bool)
    is_held[few.astype(np.intp)] = True
    return many.compress(is_held.take(many))


def _damping(lengths: NDArray[np.uint32]) -> Weights:
    return np.asarray(_K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1)), np.float32)


def _greatest(values: NDArray[Any], articles: Numbers, size: int) -> NDArray[Any]:
    """For each article. A sum would count twice what both its feed's text and its page say."""
    greatest = np.zeros(size, values.dtype)
    np.maximum.at(greatest, articles, values)
    return greatest


def _in_order(articles: Numbers, scores: NDArray[np.float64], dates: NDArray[np.int64]) -> Iterator[int]:
    """Most callers want only the first few, so the rest are sorted when they are asked for."""
    least = np.sort(scores[articles])[-_SORTED_FIRST:].min(initial=np.inf)
    for part in (articles[scores[articles] >= least], articles[scores[articles] < least]):
        yield from part[np.lexsort((-dates[part], -scores[part]))]
