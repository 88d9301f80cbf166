"""Fifty clients read and write through the API, without retries, while the stages run against the same server."""

import asyncio
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import httpx
import numpy as np

from benchmarks.harness import R4, Figure, Options, timed
from benchmarks.live_server import live_server, mongodb
from benchmarks.newsroom import Newsroom, open_newsroom
from r4_common import clock
from r4_common.knowledge import NativeKnowledge, connect
from r4_common.settings import Settings

_CLIENTS = 50
# Several clients act for each reader, so that their writes meet.
_READERS = ["default", "second", "third", "fourth", "fifth"]


@dataclass
class _Tally:
    seconds: list[float] = field(default_factory=list)
    errors: int = 0
    reactions: set[tuple[str, str, str]] = field(default_factory=set)
    configs: dict[tuple[str, str], str] = field(default_factory=dict)


def measure(options: Options) -> Iterator[Figure]:
    yield _load("SQLite", options, {})
    with mongodb(options.input("mongod"), options.scratch) as uri:
        yield _load("MongoDB", options, {"R4_MONGODB_URI": uri})


def _load(store: str, options: Options, store_variables: Mapping[str, str]) -> Figure:
    articles, seconds = (100, 3) if options.quick else (1500, 60)
    with open_newsroom(75) as newsroom, live_server(options.scratch / store, store_variables) as variables:
        knowledge = connect(Settings.from_environment(variables))
        assert isinstance(knowledge, NativeKnowledge)
        for reader in _READERS:
            knowledge.as_reader(reader).subscribe(newsroom.subscriptions)
        newsroom.publish(articles, clock.now() - 7 * clock.DAY, clock.now())
        timed([*R4, "run", "--no-crawl"], variables)

        tally, stop = _Tally(), threading.Event()
        with ThreadPoolExecutor() as pool:
            cycles = pool.submit(_cycles, newsroom, variables, stop)
            began = time.perf_counter()
            try:
                asyncio.run(_clients(variables["KNOWLEDGE_BASE_API_URL"], began + seconds, tally))
            finally:
                elapsed = time.perf_counter() - began
                stop.set()
        cycles.result()
        lost = _lost(knowledge, tally)
    writes = len(tally.reactions) + len(tally.configs)
    return Figure(
        f"the API on {store}, {_CLIENTS} clients while stages run",
        f"{len(tally.seconds) / elapsed:,.0f} requests/s, p99 {np.percentile(tally.seconds, 99) * 1000:,.0f} ms;"
        f" {tally.errors} errors, {lost} of {writes:,} writes lost",
        target="no error, no lost write",
        met=not (tally.errors or lost),
    )


def _cycles(newsroom: Newsroom, variables: Mapping[str, str], stop: threading.Event) -> None:
    while not stop.is_set():
        newsroom.publish(50, clock.now() - 60, clock.now())
        timed([*R4, "run", "--no-crawl"], variables)


async def _clients(origin: str, until: float, tally: _Tally) -> None:
    await asyncio.gather(*(_client(number, origin, until, tally) for number in range(_CLIENTS)))


async def _client(number: int, origin: str, until: float, tally: _Tally) -> None:
    reader, action = _READERS[number % len(_READERS)], ("finish", "star")[number % 2]
    headers = {"X-Bfl-User": reader}
    async with httpx.AsyncClient(base_url=f"{origin}/knowledge", headers=headers, timeout=60, verify=False) as http:

        async def call(method: str, path: str, body: object = None) -> Any:
            began = time.perf_counter()
            try:
                return (await http.request(method, path, json=body)).raise_for_status().json()
            except httpx.HTTPError:
                tally.errors += 1
                return None
            finally:
                tally.seconds.append(time.perf_counter() - began)

        for turn in count():
            if time.perf_counter() > until:
                return
            listed = await call("GET", "/v1/list?limit=20")
            if urls := [entry["article"]["url"] for entry in (listed["data"] if listed else [])]:
                await call("POST", "/v1/feedback", [{"url": url, "action": "show"} for url in urls[:5]])
                if await call("POST", "/v1/feedback", [{"url": urls[0], "action": action}]):
                    tally.reactions.add((reader, urls[0], action))
            key = f"client{number}_{turn}"
            if await call("POST", f"/config/load/{key}", {"value": turn}):
                tally.configs[reader, key] = str(turn)
            await call("GET", f"/config/load/{key}")


def _lost(knowledge: NativeKnowledge, tally: _Tally) -> int:
    stored = {
        (reader, row.article.url, action)
        for reader in _READERS
        for row in knowledge.as_reader(reader).impressions()
        for action, moment in (("finish", row.finished_at), ("star", row.starred_at))
        if moment
    }
    wrong = sum(
        knowledge.as_reader(reader).config(key, "load") != value for (reader, key), value in tally.configs.items()
    )
    return len(tally.reactions - stored) + wrong
