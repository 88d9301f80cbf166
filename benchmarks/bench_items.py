"""What changing one item costs, with the reads that follow, in a small catalogue and in a large one."""

import time
from collections.abc import Iterator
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
        client.get(_LIST).raise_for_status()
        changes, lists, lists_after = zip(*(_change(client, number) for number in range(_CHANGES)), strict=True)
        costs.append(median(changes))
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


def _change(client: TestClient, number: int) -> tuple[float, float, float]:
    """Milliseconds for the change, for a list before it, and for the first list after it."""
    item, moments = f"i{number * 7}", [time.process_time()]
    client.get(_LIST).raise_for_status()
    moments.append(time.process_time())
    client.post("/collab/items", json=[{"item": item, "metadata": _facts(number + 500)}]).raise_for_status()
    if client.get(f"/collab/items?item={item}").json()["data"]["items"][0]["metadata"] != _facts(number + 500):
        raise RuntimeError("The change did not show")
    moments.append(time.process_time())
    client.get(_LIST).raise_for_status()
    moments.append(time.process_time())
    before, change, after = (1000 * (moments[step + 1] - moments[step]) for step in range(3))
    return change, before, after
