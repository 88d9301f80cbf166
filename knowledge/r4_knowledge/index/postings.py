"""Postings and their bytes. A posting is one number: a term's hash, followed by a position at which it stands."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, pairwise

import numpy as np
import zstandard
from numpy.typing import NDArray

from r4_common.words import terms
from r4_knowledge.store.base import Row

Postings = NDArray[np.uint64]
Positions = NDArray[np.uint32]

GAP = ""
"""Takes a position and has no term, so that no phrase runs across it."""
POSITION_BITS = 24
POSITION = np.uint64(2**POSITION_BITS - 1)
_HASH_BITS = 40
_POSTINGS_PER_BUCKET = 4096


def term_hash(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=_HASH_BITS // 8).digest())


def of(words: Sequence[str]) -> Postings:
    """A word that has several terms gives a posting for each."""
    number_of: dict[str, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(number_of.__getitem__, words), np.intp, len(words))
    terms_of = [() if word == GAP else terms(word) for word in number_of]
    hashes = np.array([term_hash(term) for each in terms_of for term in each], np.uint64)
    sizes = np.array([len(each) for each in terms_of])
    positions = np.repeat(np.arange(len(words)), sizes[numbers])
    nth_of_its_word = np.arange(len(positions)) - _starts(sizes[numbers])[positions]
    hashed: Postings = hashes[_starts(sizes)[numbers[positions]] + nth_of_its_word]
    return np.asarray(hashed << POSITION_BITS | positions.astype(np.uint64))


def bucket_bits(postings: Postings) -> int:
    return (len(postings) // _POSTINGS_PER_BUCKET).bit_length()


def bucket_of(term: int, bits: int) -> int:
    return term >> (_HASH_BITS - bits)


def encoded(postings: Postings, bits: int) -> Iterator[Row]:
    """For each bucket: its terms with their counts, and each term's positions as distances from the one before."""
    postings = np.sort(postings)
    lowest = np.arange(1, 2**bits, dtype=np.uint64) << (64 - bits)
    for start, end in pairwise([0, *np.searchsorted(postings, lowest), len(postings)]):
        hashes, positions = postings[start:end] >> POSITION_BITS, postings[start:end] & POSITION
        found, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
        distances = np.diff(positions, prepend=np.uint64(0))
        distances[firsts] = positions[firsts]
        counted = found << POSITION_BITS | counts.astype(np.uint64)
        yield {"terms": _packed(counted, 8), "positions": _packed(distances, POSITION_BITS // 8)}


def decoded(bucket: Row) -> Postings:
    hashes, counts = _terms(bucket)
    distances = _distances(bucket, slice(None))
    sums = np.cumsum(distances, dtype=np.uint64)
    firsts = _starts(counts)
    return np.repeat(hashes << POSITION_BITS, counts) | sums - np.repeat(sums[firsts] - distances[firsts], counts)


def positions_of(term: int, bucket: Row) -> Positions:
    hashes, counts = _terms(bucket)
    at = np.searchsorted(hashes, np.uint64(term))
    if at == len(hashes) or hashes[at] != term:
        return np.empty(0, np.uint32)
    first = counts[:at].sum()
    distances = _distances(bucket, slice(first, first + counts[at]))
    return np.cumsum(distances, dtype=np.uint32, out=distances)


def _starts(sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.cumsum(sizes) - sizes


def _terms(bucket: Row) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    counted = _planes(bucket["terms"], 8).T.copy().view("<u8").ravel()
    return counted >> POSITION_BITS, (counted & POSITION).astype(np.intp)


def _distances(bucket: Row, part: slice) -> Positions:
    low, middle, high = _planes(bucket["positions"], POSITION_BITS // 8)[:, part]
    distances: Positions = high.astype(np.uint32)
    # In place, since the commonest word has millions.
    for plane in (middle, low):
        distances <<= 8
        distances |= plane
    return distances


def _packed(numbers: NDArray[np.uint64], width: int) -> bytes:
    """All lowest bytes first, and so on: the high ones are mostly zero, and then take no room."""
    return zstandard.compress(numbers.astype("<u8").view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes(), 1)


def _planes(packed: bytes, width: int) -> NDArray[np.uint8]:
    return np.frombuffer(zstandard.decompress(packed), np.uint8).reshape(width, -1)
