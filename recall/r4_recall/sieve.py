"""One reader's share of a scan: filters, scores, and the count of what was dropped."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import Executor
from itertools import zip_longest

import numpy as np

from r4_common.batches import batches
from r4_common.vectors import Floats
from r4_recall.entry_columns import CLOSED, NO_VECTOR
from r4_recall.pool import Pool
from r4_recall.request import Request
from r4_recall.scan import Block, Scan, keys_of
from r4_recall.selection import Mask, appraise, head_start, source_count

MAX_DROPS_PER_CAUSE = 1000
_PROBES_PER_PRODUCT = 100


class Sieve:
    def __init__(self, request: Request, scan: Scan) -> None:
        self.request = request
        self.came_in = 0
        self.passed = 0
        self.met_a_usable_vector = False
        self.newest_created_at = request.state.newest_created_at
        self.dropped = Counter[str]()
        self.dropped_urls: dict[str, list[str]] = defaultdict(list)
        self._subscribed = np.zeros(len(scan.feed_codes) + 1, bool)
        self._subscribed[[scan.feed_codes[url] for url in request.feed_urls]] = True
        self._never_missed = np.zeros_like(self._subscribed)
        self._never_missed[[scan.feed_codes[url] for url in request.never_missed]] = True
        self._closed, self._also_read = keys_of(request.closed_urls), keys_of(request.also_read)
        self.pool = Pool(request.size, len(self._subscribed), source_count(request.profile))

    def probes(self, block: Block) -> Floats:
        return block.probes_of(self.request.profile)

    def offer(self, block: Block, is_new: Mask, usable: Mask, dots: Floats) -> None:
        passing = is_new & self._subscribed.take(block.feeds)
        came_in = int(np.count_nonzero(is_new))
        self.came_in += came_in
        self.dropped["from a feed that is muted or not subscribed"] += came_in - int(np.count_nonzero(passing))
        self.met_a_usable_vector = self.met_a_usable_vector or bool((passing & usable).any())
        for cause, fails in ((CLOSED, block.holds(self._closed)), *block.flaws, (NO_VECTOR, ~usable)):
            if len(failed := (passing & fails).nonzero()[0]):
                self.dropped[cause] += len(failed)
                named = self.dropped_urls[cause]
                named += [block.urls[index] for index in failed[: MAX_DROPS_PER_CAUSE - len(named)]]
                passing[failed] = False
        self.passed += int(np.count_nonzero(passing))
        if block.newest_created_at > self.newest_created_at:
            self.newest_created_at = int(block.created_at.max(where=passing, initial=self.newest_created_at))

        scores, sources = appraise(self.request.profile, dots, block.age_penalty, block.holds(self._also_read))
        if self.request.never_missed:
            scores += head_start(self._never_missed.take(block.feeds), block.age_penalty)
        (admitted,) = (passing & self.pool.admits(scores, block.feeds, sources)).nonzero()
        rows = block.rows(admitted)
        rows["score"], rows["source"] = scores[admitted], sources[admitted]
        self.pool.add(rows)


def offer_to_all(block: Block, is_new: Mapping[Sieve, Mask], threads: Executor) -> None:
    """Readers share matrix products, and the next is worked out on another core while these use theirs."""
    by_dimension = defaultdict(list)
    for sieve in is_new:
        by_dimension[sieve.probes(block).shape[1]].append(sieve)
    groups = [
        group
        for alike in by_dimension.values()
        for group in batches(alike, _PROBES_PER_PRODUCT, lambda sieve: len(sieve.probes(block)) or 1)
    ]

    def product(group: list[Sieve]) -> tuple[Mask, Floats]:
        return block.cosines(np.concatenate([sieve.probes(block) for sieve in group]))

    coming = None
    for group, following in zip_longest(groups, groups[1:]):
        usable, dots = coming.result() if coming else product(group)
        coming = threads.submit(product, following) if following else None
        start = 0
        for sieve in group:
            end = start + len(sieve.probes(block))
            sieve.offer(block, is_new[sieve], usable, dots[:, start:end])
            start = end
