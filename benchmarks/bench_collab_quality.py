"""nDCG@10 of the collaborative models on public logs: played live, or cut at one moment.

Each input is a folder with train.csv and test.csv, but `ebnerd`, which is as published. Those given are measured.
"""

import csv
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from statistics import mean, stdev

import numpy as np
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from benchmarks.harness import Figure, MissingInputError, Options
from r4_collab.api import BuildOptions, Event, Recommender, Settings, build, import_items
from r4_collab.arrays import best
from r4_collab.descriptions import update_metadata
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_common import clock

_LIVE_DAYS = 14
_RIVALS = ("next", "llr", "als", "popular")
_COUNTER = "trending:1h"
# Factors, regularisation and confidence. The peer gets whichever does best on the test file.
_ALS_SETTINGS = ((16, 0.1, 1), (32, 10, 2), (64, 30, 4), (64, 100, 10), (128, 50, 4))
_GAINS = [1 / math.log2(place + 2) for place in range(10)]
_BEAUTY_NDCG, _BEAUTY_SECONDS = 0.062, 300

Wanted = dict[str, set[str]]


def measure(options: Options) -> Iterator[Figure]:
    sets = {"deskdrop": _live, "ebnerd": _live, "tmall": _cut, "beauty": _cut, "papers": _new_items}
    if not (given := [name for name in sets if name in options.inputs]):
        raise MissingInputError("deskdrop")
    for name in given:
        settings = Settings.from_environment({"R4_HOME": str(options.scratch / name)})
        train, test = _parts(name, options.input(name))
        train, test = (train[-5000:], test[:500]) if options.quick else (train, test)
        EventLog(settings).append(to_table(train))
        with threadpool_limits(1, "blas"):
            yield from sets[name](name, settings, train, test, options)


def _live(name: str, settings: Settings, train: list[Event], test: list[Event], options: Options) -> Iterator[Figure]:
    """One build, then hour by hour: everyone who is about to touch a new item gets a list, and the hour is sent."""
    built, recommender, titles = build(settings), Recommender(settings), _titles(options.input(name))
    gains: dict[str | None, list[float]] = {model: [] for model in (None, _COUNTER, "trending", "latest", "llr")}
    had: Wanted = defaultdict(set)

    def note(events: list[Event]) -> None:
        for event in events:
            had[event.user].add(event.item)
        new = dict.fromkeys(event.item for event in events if event.item in titles)
        update_metadata(settings, [(item, clock.now(), {"title": titles.pop(item)}) for item in new])

    note(train)
    for hour, group in groupby(test, lambda event: (event.timestamp - test[0].timestamp) // clock.HOUR):
        if hour >= 24 * _LIVE_DAYS:
            break
        for user, wanted in _wanted(events := list(group), had).items():
            for model, own in gains.items():
                own.append(_ndcg([found.item for found in recommender.recommend(user, model=model)], wanted))
        EventLog(settings).append(to_table(events))
        note(events)
    ratio = mean(gains[None]) / mean(gains[_COUNTER])
    ours = f"{built.serves} {_figure(gains.pop(None))}: {ratio:.2f} times {_COUNTER}"
    peers = ", ".join(f"{model} {mean(own):.3f}" for model, own in gains.items())
    yield Figure(f"collab: nDCG@10 on {name}, live", ours, peers, "1.05 times", ratio >= 1.05)


def _cut(name: str, settings: Settings, train: list[Event], test: list[Event], options: Options) -> Iterator[Figure]:
    began = time.perf_counter()
    built = build(settings, BuildOptions(primary="purchase"))
    seconds = time.perf_counter() - began
    had = _wanted((event for event in train if event.action == "purchase"), {})
    wanted = _of_known_users(_wanted((event for event in test if event.action == "purchase"), had), train)
    ours, peer = _gains(settings, None, wanted), max(_als_gains(train, defaultdict(set, had), wanted), key=mean)
    rivals = {model: mean(_gains(settings, model, wanted)) for model in _RIVALS}
    others = ", ".join(f"{model} {figure:.4f}" for model, figure in rivals.items())
    peers, met = f"{others}; implicit's ALS {mean(peer):.4f}", mean(ours) > mean(peer)
    yield Figure(f"collab: nDCG@10 on {name}", f"{built.serves} {_figure(ours)}", peers, "above implicit", met)
    if name == "beauty":
        found, target = f"{mean(ours):.4f}, built in {seconds:.0f} s", f"{_BEAUTY_NDCG} within {_BEAUTY_SECONDS} s"
        met = mean(ours) >= _BEAUTY_NDCG and seconds < _BEAUTY_SECONDS
        yield Figure("collab: the next item on beauty", found, "BSARec, as published: 0.061", target, met)
    if any(event.action != "purchase" for event in train):
        build(settings, BuildOptions(models=("llr",), primary="purchase", secondary=()))
        alone, llr = mean(_gains(settings, "llr", wanted)), rivals["llr"]
        work, met = f"collab: nDCG@10 on {name}, llr with secondary actions", llr > max(alone, rivals["popular"])
        yield Figure(work, f"{llr:.4f}", f"without them {alone:.4f}", "above that and popular", met)


def _new_items(
    name: str, settings: Settings, train: list[Event], test: list[Event], options: Options
) -> Iterator[Figure]:
    import_items(settings, [options.input(name) / "items.csv"])
    wanted = _of_known_users(_wanted(test, {}), train)
    build(settings, BuildOptions(models=("content",), encode=False))
    words = _gains(settings, "content", wanted, ["shelf=new"])
    built = build(settings, BuildOptions(encode=not options.quick))
    ours, content = (_gains(settings, model, wanted, ["shelf=new"]) for model in (None, "content"))
    peers = f"content {mean(content):.3f}; by words alone {mean(words):.3f}"
    work = f"collab: nDCG@10 on {name}, items without events"
    yield Figure(work, f"{built.serves} {_figure(ours)}", peers, "0.22", mean(ours) >= 0.22)


def _gains(settings: Settings, model: str | None, wanted: Wanted, where: Sequence[str] = ()) -> list[float]:
    recommender = Recommender(settings)
    return [
        _ndcg([found.item for found in recommender.recommend(user, model=model, where=where)], items)
        for user, items in wanted.items()
    ]


def _als_gains(train: list[Event], had: Wanted, wanted: Wanted) -> Iterator[list[float]]:
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    users, rows = np.unique([event.user for event in train], return_inverse=True)
    items, columns = np.unique([event.item for event in train], return_inverse=True)
    counts = csr_matrix((np.ones(len(train), np.float32), (rows, columns))).sqrt()
    for factors, regularisation, alpha in _ALS_SETTINGS:
        model = AlternatingLeastSquares(factors, regularisation, alpha, num_threads=1, random_state=0)
        model.fit(counts, show_progress=False)
        gains = []
        for user, own in wanted.items():
            scores = model.item_factors @ model.user_factors[users.searchsorted(user)]
            top = items[best(scores, len(had[user]) + 10)].tolist()
            gains.append(_ndcg([item for item in top if item not in had[user]], own))
        yield gains


def _wanted(events: Iterable[Event], had: Wanted) -> Wanted:
    wanted = defaultdict(set)
    for event in events:
        if event.item not in had.get(event.user, ()):
            wanted[event.user].add(event.item)
    return wanted


def _of_known_users(wanted: Wanted, train: list[Event]) -> Wanted:
    return {user: wanted[user] for user in sorted(wanted.keys() & {event.user for event in train})}


def _ndcg(offered: list[str], wanted: set[str]) -> float:
    return sum(gain for gain, item in zip(_GAINS, offered, strict=False) if item in wanted) / sum(_GAINS[: len(wanted)])


def _figure(gains: list[float]) -> str:
    return f"{mean(gains):.4f} ± {1.96 * stdev(gains) / len(gains) ** 0.5:.4f}"


def _parts(name: str, folder: Path) -> list[list[Event]]:
    if name == "ebnerd":
        return [_clicks(folder / week / "behaviors.parquet") for week in ("train", "validation")]
    return [
        [Event(row["user"], row["action"], row["item"], int(row["timestamp"])) for row in _rows(folder / file)]
        for file in ("train.csv", "test.csv")
    ]


def _clicks(file: Path) -> list[Event]:
    visits = pq.read_table(file, columns=["user_id", "article_ids_clicked", "impression_time"])
    seconds = visits["impression_time"].to_numpy().astype("datetime64[s]").astype(int).tolist()
    rows = zip(visits["user_id"].to_pylist(), visits["article_ids_clicked"].to_pylist(), seconds, strict=True)
    clicks = (Event(str(user), "view", str(item), time) for user, items, time in rows for item in items)
    return sorted(clicks, key=lambda click: click.timestamp)


def _titles(folder: Path) -> dict[str, str]:
    if (articles := folder / "articles.parquet").exists():
        return {str(row["article_id"]): row["title"] for row in pq.read_table(articles).to_pylist()}
    return {row["item"]: row["title"] for row in _rows(folder / "items.csv")}


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
