"""Works on many addresses at once without crowding any one host."""

import heapq
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def by_host(
    jobs: Sequence[Job],
    host_of: Callable[[Job], str],
    work: Callable[[Job], Result],
    workers: int,
    per_host: int,
    pause_of: Callable[[str], float] = lambda _: 0,
    seconds: float = math.inf,
) -> Iterator[Result]:
    """Starts the earliest job whose host is free, and yields results as they come.

    After each job its host rests for `pause_of(host)` seconds, which ties up no worker. After `seconds`, the
    jobs that are left are given up.
    """
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for number, job in enumerate(jobs):
        waiting[host_of(job)].append(number)
    ready = sorted(queue.popleft() for queue in waiting.values() for _ in range(min(per_host, len(queue))))
    resting: list[tuple[float, int]] = []
    finished: SimpleQueue[tuple[int, Result | BaseException]] = SimpleQueue()
    running, end = 0, time.monotonic() + seconds

    def run(number: int) -> None:
        try:
            finished.put((number, work(jobs[number])))
        except BaseException as error:
            finished.put((number, error))

    while (ready or resting or running) and time.monotonic() < end:
        while resting and resting[0][0] <= time.monotonic():
            heapq.heappush(ready, heapq.heappop(resting)[1])
        while ready and running < workers:
            # Unlike a pool's threads, these do not make Ctrl-C wait for the slowest server.
            Thread(target=run, args=(heapq.heappop(ready),), daemon=True).start()
            running += 1
        wait = max(min(resting[0][0] if resting else end, end) - time.monotonic(), 0)
        try:
            number, result = finished.get(timeout=None if wait == math.inf else wait)
        except Empty:
            continue
        if isinstance(result, BaseException):
            raise result
        running -= 1
        if waiting[host := host_of(jobs[number])]:
            heapq.heappush(resting, (time.monotonic() + pause_of(host), waiting[host].popleft()))
        yield result
