"""The log-likelihood links of `cooccurrence`, from sparse matrices: on one machine, many times as fast."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from r4_collab.arrays import Floats, Ints, Mask, offsets_of, save_arrays, spans
from r4_collab.cooccurrence import Linking
from r4_collab.dataset import Dataset
from r4_collab.model import LATEST_TIME
from r4_collab.parts import save_parts
from r4_common.console import progress
from r4_common.cores import usable_cores

_PAIRS_PER_BLOCK = 150_000


class Acts(NamedTuple):
    """Who took an action on what, and when last. They are ordered by user."""

    users: Ints
    items: Ints
    times: Ints

    def matrix(self, shape: tuple[int, int]) -> csr_array:
        offsets = self.users.searchsorted(np.arange(shape[0] + 1, dtype=self.users.dtype))
        return csr_array((np.ones(len(self.items), np.int8), self.items, offsets.astype(np.int32)), shape)


def acts_of(data: Dataset, action: int | None, max_items_per_user: int) -> Acts:
    """None stands for any action. A heavy user keeps the latest items."""
    found: list[list[Ints]] = [[np.zeros(0, np.int32)] for _ in Acts._fields]
    for part in data.parts():
        taken = part if action is None else part.where(part.actions == action)
        latest = np.flatnonzero(taken.latest_of_pairs())
        kept = latest[_is_among_last(taken.users[latest], max_items_per_user)]
        for parts, column in zip(found, (taken.users, taken.items, taken.times), strict=True):
            parts.append(column[kept])
    return Acts(*(np.concatenate(found.pop(0)) for _ in Acts._fields))


class Targets:
    """The acts that links lead to. Their items are numbered anew, from the rarest up."""

    def __init__(self, acts: Acts, shape: tuple[int, int]) -> None:
        totals = np.bincount(acts.items, minlength=shape[1])
        self.items = np.argsort(totals, kind="stable").astype(np.int32)
        self.totals = totals[self.items].astype(float)
        self.by_user = acts._replace(items=np.argsort(self.items).astype(np.int32)[acts.items]).matrix(shape)


def save_links(folder: Path, sources: Acts, targets: Targets, linking: Linking, is_one_action: bool) -> None:
    """As `Links.save` would. Within one action, no item links to itself."""
    by_item = _of_latest_users(sources, linking.max_users_per_item).matrix(targets.by_user.shape).T.tocsr()
    size = by_item.shape[0]
    pairs = np.cumsum(by_item @ np.diff(targets.by_user.indptr).astype(np.float32), dtype=float)
    # Within a block, the numbers of a source and a target must fit in 32 bits together.
    stretches = np.arange(size) >> 32 - size.bit_length()
    starts = np.flatnonzero(np.diff(pairs // _PAIRS_PER_BLOCK + stretches, prepend=-1)).tolist()
    blocks, counts = list(pairwise([*starts, size])), np.zeros(size, np.int64)

    def links_of(block: tuple[int, int]) -> tuple[Ints, Floats]:
        users = by_item[block[0] : block[1]]
        rows, columns, together = _contenders(users, targets.by_user, linking.links_per_item + is_one_action)
        own, theirs, items = np.diff(users.indptr).astype(float)[rows], targets.totals[columns], targets.items[columns]
        strengths = log_likelihood_ratio(together, own, theirs, linking.users).round(5)
        # The ratio is also large for items that avoid each other.
        wanted = together * linking.users > own * theirs
        if is_one_action:
            wanted &= items != rows + block[0]
        rows, linked, strengths = _strongest(rows[wanted], items[wanted], strengths[wanted], size, linking)
        counts[block[0] : block[1]] = np.bincount(rows, minlength=users.shape[0])
        return linked, strengths

    def all_links() -> Iterator[tuple[Ints, Floats]]:
        threads = ThreadPoolExecutor(usable_cores())
        try:
            with progress("linking items", len(blocks)) as advance:
                for links in threads.map(links_of, blocks):
                    yield links
                    advance(1)
        finally:
            threads.shutdown(cancel_futures=True)

    save_parts(folder, {"targets": np.int32, "strengths": np.float32}, all_links())
    save_arrays(folder, offsets=offsets_of(counts))


def log_likelihood_ratio(k: Floats, a: Floats, b: Floats, n: float) -> Floats:
    """`k` users acted on both items, `a` on the source and `b` on the target, of `n` in all."""
    not_a, not_b, total = n - a, n - b, np.zeros(len(k))
    for cell, margins in ((k, a * b), (a - k, a * not_b), (b - k, not_a * b), (not_a - b + k, not_a * not_b)):
        # An empty cell adds nothing, whatever its logarithm.
        total += cell * np.log(np.maximum(cell * n, 1) / np.maximum(margins, 1))
    return 2 * total


def _of_latest_users(acts: Acts, most: int) -> Acts:
    is_heavy = np.bincount(acts.items) > most
    heavy = np.flatnonzero(is_heavy[acts.items])[::-1]
    # Of users with the same time the first count, so they come last here.
    heavy = heavy[np.argsort(acts.items[heavy] * np.int64(LATEST_TIME + 1) + acts.times[heavy], kind="stable")]
    kept = np.ones(len(acts.items), bool)
    kept[heavy] = _is_among_last(acts.items[heavy], most)
    return Acts(acts.users[kept], acts.items[kept], acts.times[:0])


def _is_among_last(keys: Ints, n: int) -> Mask:
    """Of each key's rows. The keys are sorted."""
    marked = np.ones(len(keys), bool)
    marked[:-n] = keys[n:] != keys[:-n]
    return marked


def _contenders(by_item: csr_array, by_user: csr_array, n: int) -> tuple[Ints, Ints, Floats]:
    """The rows, columns and values of the matrices' product that may be among a row's `n` strongest links.

    Sorting the pairs takes a third of the time of scipy's product.
    """
    met, rows, bits = by_user[by_item.indices], np.arange(by_item.shape[0]), by_user.shape[1].bit_length()
    offsets = met.indptr[by_item.indptr]
    pairs = np.repeat(rows.astype(np.uint32) << bits, np.diff(offsets)) | met.indices.astype(np.uint32)
    pairs.sort()
    is_edge = np.ones(len(pairs) + 1, bool)
    is_edge[1:-1] = pairs[1:] != pairs[:-1]
    (starts,) = is_edge.nonzero()
    # Most pairs have one user in common, and such a pair is weaker than any with a rarer target.
    is_kept = (together := np.diff(starts)) > 1
    is_kept[spans(starts.searchsorted(offsets), rows, n)[0]] = True
    (kept,) = is_kept.nonzero()
    pairs = pairs[starts[kept]].astype(np.int64)
    return pairs >> bits, pairs & 2**bits - 1, together[kept].astype(float)


def _strongest(rows: Ints, items: Ints, strengths: Floats, size: int, linking: Linking) -> tuple[Ints, Ints, Floats]:
    """Ordered by row, strength and item. Sorting one integer that holds all three is several times faster."""
    bits, ones = size.bit_length(), 2**31 - 1
    # The bits of floats without a sign are in the order of the floats.
    weakness = ones - np.abs(strengths).astype(np.float32).view(np.uint32)
    keys = np.sort((rows.astype(np.uint64) << 31 | weakness) << bits | items.astype(np.uint64))
    keys = keys[_is_among_last((keys >> bits + 31)[::-1], linking.links_per_item)[::-1]]
    strengths = (ones - (keys >> bits & ones)).astype(np.uint32).view(np.float32)
    return (keys >> bits + 31).astype(np.int64), (keys & 2**bits - 1).astype(np.int32), strengths
