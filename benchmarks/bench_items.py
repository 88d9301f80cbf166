"""What changing one item costs, with the reads that follow, in a small catalogue and in a large one."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from fastapi.testclient import TestClient

from benchmarks.harness import Figure, Options
from r4_collab.api import Event, Settings, build
from r4_collab.descriptions import update_metadata
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_server.single import collab_app

_CHANGES = 100
_LIST = "/collab/recommendations?user=u1&where=category=c1&where=price<50"


def measure(options: Options) -> Iterator[Figure]:
    costs = []
    for size in (1000, 5000 if options.quick else 1_000_000):
        settings = Settings.from_environment({"R4_HOME": str(options.scratch / str(size))})
        EventLog(settings).append(to_table(Event(f"u{n % 50}", "view", f"i{n * n % 997}", n) for n in range(500)))
        build(settings)
        update_metadata(settings, ((f"i{n}", 1, _facts(n)) for n in range(size)))
        client = TestClient(collab_app(settings), "http://localhost")
        _list(client)
        # Timed apart, since a list over a million items empties the processor's caches for whatever follows it.
        costs.append(median(_milliseconds(partial(_change, client, number)) for number in range(_CHANGES)))
        lists, lists_after = [], []
        for number in range(_CHANGES, 2 * _CHANGES):
            lists.append(_milliseconds(partial(_list, client)))
            _change(client, number)
            lists_after.append(_milliseconds(partial(_list, client)))
        found = (
            f"{costs[-1]:.1f} ms; a filtered list {median(lists_after):.1f} ms after it, else {median(lists):.1f} ms"
        )
        yield Figure(f"collab: changing one of {size:,} items and reading it back, in processor time", found)
    ratio = costs[1] / costs[0]
    yield Figure("collab: that change, large against small", f"{ratio:.2f} times", "", "1.3 times", ratio <= 1.3)


def _facts(number: int) -> dict[str, object]:
    return {
        "title": f"Thing {number % 1013} of kind {number % 89}",
        "category": f"c{number % 20}",
        "price": number % 97,
    }


def _milliseconds(work: Callable[[], None]) -> float:
    began = time.process_time()
    work()
    return 1000 * (time.process_time() - began)


def _list(client: TestClient) -> None:
    client.get(_LIST).raise_for_status()


def _change(client: TestClient, number: int) -> None:
    item, facts = f"i{number * 3}", _facts(number + 700)
    client.post("/collab/items", json=[{"item": item, "metadata": facts}]).raise_for_status()
    if client.get(f"/collab/items?item={item}").json()["data"]["items"][0]["metadata"] != facts:
        raise RuntimeError("The change did not show")
