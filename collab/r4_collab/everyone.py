"""Lists for many users, on all cores."""

import signal
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import chain
from multiprocessing import get_context
from typing import Any

from threadpoolctl import threadpool_limits

from r4_collab.model import MODEL_NAMES, Recommendation
from r4_collab.recommender import Recommender
from r4_common.batches import batches
from r4_common.cores import usable_cores
from r4_common.errors import R4Error
from r4_common.settings import Settings

_USERS_PER_WORKER = 1000
"""Fewer would not repay its start."""
_USERS_AT_ONCE = 100
_of_this_worker: list[Recommender] = []


def lists_of(
    recommender: Recommender, settings: Settings, users: Sequence[str | None], asked: Mapping[str, Any]
) -> Iterator[list[Recommendation]]:
    """In the users' order. `asked` holds the other arguments of `recommend`."""
    workers = min(usable_cores(), len(users) // _USERS_PER_WORKER)
    is_shared_out = workers > 1 and asked.get("model") in (None, *MODEL_NAMES)
    # The first list is made here in any case, so that a request that cannot work fails before any worker starts.
    with threadpool_limits(1, "blas"):
        for batch in batches(users[:1] if is_shared_out else users, _USERS_AT_ONCE):
            yield from _lists(recommender, asked, batch)
    if not is_shared_out:
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start, (settings,))
    try:
        yield from chain.from_iterable(pool.map(partial(_in_worker, asked), batches(users[1:], _USERS_AT_ONCE)))
    except BrokenProcessPool as error:
        raise R4Error(
            "A worker was killed, most likely for memory. Use fewer cores, as with `taskset -c 0`."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1, "blas")
    _of_this_worker.append(Recommender(settings))


def _in_worker(asked: Mapping[str, Any], users: list[str | None]) -> list[list[Recommendation]]:
    return _lists(_of_this_worker[0], asked, users)


def _lists(recommender: Recommender, asked: Mapping[str, Any], users: list[str | None]) -> list[list[Recommendation]]:
    with recommender.unchanging():
        return [recommender.recommend(user, **asked) for user in users]
