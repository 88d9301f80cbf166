"""Plays a log against a service through Gorse's API, so that R4 and Gorse get the very same requests."""

import csv
import json
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http.client import HTTPConnection
from itertools import cycle, groupby
from pathlib import Path
from statistics import mean, quantiles
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from benchmarks.gorse_peer import KEY
from r4_common.clock import HOUR

_BATCH = 2000
_EVENTS_A_SECOND = 20
_CALLERS = 4


class Event(NamedTuple):
    user: str
    action: str
    item: str
    time: int


class Log:
    """Gorse judges age by the wall clock, so the times are moved until the last event to be sent is an hour old."""

    def __init__(self, folder: Path, live_hours: int = 0, most_events: int | None = None) -> None:
        train, test = (_events(folder / f"{part}.csv") for part in ("train", "test"))
        train = train[-most_events:] if most_events else train
        if live_hours:
            test = [event for event in test if event.time < test[0].time + live_hours * HOUR]
        shift = int(time.time()) - HOUR - max(event.time for event in (test if live_hours else train))
        self.train, self.test = ([one._replace(time=one.time + shift) for one in part] for part in (train, test))
        described = _rows(folder / "items.csv") if (folder / "items.csv").exists() else []
        self.titles = {row["item"]: row.get("title", "") for row in described}


class Client:
    def __init__(self, origin: str, log: Log) -> None:
        self.origin, self.log = origin, log
        self._connection = HTTPConnection(urlsplit(origin).netloc, timeout=600)
        self._described: set[str] = set()
        self._last_call = 0.0

    def recommend(self, user: str, n: int = 10) -> list[str]:
        return list(self._call("GET", f"recommend/{quote(user)}?n={n}") or ())

    def send(self, events: Sequence[Event]) -> None:
        """An item is described with its first event, and dated by it."""
        items = []
        for event in events:
            if event.item not in self._described:
                self._described.add(event.item)
                title = self.log.titles.get(event.item, "")
                items.append({"ItemId": event.item, "Timestamp": _written(event.time), "Comment": title})
        for first in range(0, len(items), _BATCH):
            self._call("POST", "items", items[first : first + _BATCH])
        for first in range(0, len(events), _BATCH):
            self.post(events[first : first + _BATCH])

    def post(self, events: Iterable[Event]) -> None:
        rows = [
            {"FeedbackType": action, "UserId": user, "ItemId": item, "Timestamp": _written(seconds)}
            for user, action, item, seconds in events
        ]
        self._call("POST", "feedback", rows)

    def _call(self, method: str, path: str, body: object = None) -> Any:
        if time.monotonic() > self._last_call + 2:
            self._connection.close()  # before the server does
        headers = {"X-API-Key": KEY, "Content-Type": "application/json"}
        self._connection.request(method, f"/api/{path}", None if body is None else json.dumps(body).encode(), headers)
        reply = self._connection.getresponse()
        content, self._last_call = reply.read(), time.monotonic()
        if reply.status != 200:
            raise RuntimeError(f"{method} {path} gave {reply.status}: {content[:500]!r}")
        return json.loads(content)


def live_quality(client: Client, refresh: Callable[[], object]) -> list[float]:
    """Hour by hour, nDCG@10 for each user who is about to touch an item new to them. Then the hour is sent."""
    log, gains = client.log, []
    touched = {(event.user, event.item) for event in log.train}
    for _, hour in groupby(log.test, lambda event: (event.time - log.test[0].time) // HOUR):
        events = list(hour)
        gains += [_ndcg(client.recommend(user), items) for user, items in _new(events, touched).items()]
        touched.update((event.user, event.item) for event in events)
        client.send(events)
        refresh()
    return gains


def held_out_quality(client: Client, action: str, most_users: int) -> list[float]:
    """nDCG@10 for known users who later take the action on a new item. What they had taken it on is struck out."""
    log = client.log
    had = _new((event for event in log.train if event.action == action), set())
    later = (event for event in log.test if event.action == action)
    wanted = _new(later, {(user, item) for user, items in had.items() for item in items})
    users = sorted(wanted.keys() & {event.user for event in log.train})
    gains = []
    for user in random.Random(0).sample(users, min(most_users, len(users))):
        offered = client.recommend(user, 10 + len(had[user]))
        gains.append(_ndcg([item for item in offered if item not in had[user]], wanted[user]))
    return gains


def with_error(gains: Sequence[float]) -> str:
    average = mean(gains)
    error = math.sqrt(mean((gain - average) ** 2 for gain in gains) / len(gains))
    return f"{average:.4f} ± {error:.4f}"


def requests_a_second(client: Client, seconds: float) -> float:
    with ThreadPoolExecutor(_CALLERS) as callers:
        return sum(map(len, callers.map(lambda seed: _ask_for(client, seconds, seed), range(_CALLERS)))) / seconds


def slowest_percentile(client: Client, seconds: float) -> float:
    """The 99th, in milliseconds, for one caller while another posts single events."""
    sender, chance = Client(client.origin, client.log), random.Random(0)
    with ThreadPoolExecutor(1) as caller:
        waits, due = caller.submit(_ask_for, client, seconds, 0), time.monotonic()
        while not waits.done():
            user, other = chance.choice(client.log.train).user, chance.choice(client.log.train)
            sender.post([other._replace(user=user, time=int(time.time()))])
            due += 1 / _EVENTS_A_SECOND
            time.sleep(max(due - time.monotonic(), 0))
    return 1000 * quantiles(waits.result(), n=100, method="inclusive")[-1]


def _ask_for(client: Client, seconds: float, seed: int) -> list[float]:
    users = sorted({event.user for event in client.log.train})
    random.Random(seed).shuffle(users)
    own, waits, end = Client(client.origin, client.log), [], time.perf_counter() + seconds
    for user in cycle(users):
        began = time.perf_counter()
        own.recommend(user)
        waits.append(time.perf_counter() - began)
        if began > end:
            break
    return waits


def _new(events: Iterable[Event], known: set[tuple[str, str]]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for event in events:
        if (event.user, event.item) not in known:
            found[event.user].add(event.item)
    return found


def _ndcg(offered: Sequence[str], wanted: set[str]) -> float:
    places = [place for place, item in enumerate(dict.fromkeys(offered)) if place < 10 and item in wanted]
    found, best = (sum(1 / math.log2(place + 2) for place in some) for some in (places, range(min(len(wanted), 10))))
    return found / best


def _written(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _events(path: Path) -> list[Event]:
    # Gorse's configuration cannot name a type with a space.
    events = (
        Event(row["user"], row["action"].replace(" ", "_"), row["item"], int(row["timestamp"])) for row in _rows(path)
    )
    return sorted(events, key=lambda event: event.time)
