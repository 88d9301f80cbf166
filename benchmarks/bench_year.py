"""A year of daily cycles on a set clock, for a reader whose taste changes halfway."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from benchmarks.harness import R4, Figure, Options, Usage, timed
from benchmarks.newsroom import open_newsroom, topic_of
from benchmarks.visitor import SCREEN, visit
from r4_cli.session import open_knowledge
from r4_cli.stages import run_named
from r4_common import clock
from r4_common.knowledge import NativeKnowledge
from r4_common.settings import Settings
from r4_workflows.local import run_all

_FEEDS = 16
_ARTICLES_PER_DAY = 30
_FIRST_TASTE, _SECOND_TASTE = 0, 1
_LEVEL = 1.25


@dataclass
class _Day:
    first_share: float
    second_share: float
    disk_megabytes: float
    usage: Usage | None


def measure(options: Options) -> Iterator[Figure]:
    length, window = (8, 2) if options.quick else (365, 30)
    variables, start = {"R4_HOME": str(options.scratch)}, clock.now() - length * clock.DAY
    days: list[_Day] = []
    read: set[str] = set()
    starred: set[str] = set()
    with open_newsroom(_FEEDS) as newsroom, open_knowledge(settings=Settings.from_environment(variables)) as knowledge:
        knowledge.subscribe(newsroom.subscriptions)
        for day in range(length):
            now = start + day * clock.DAY
            newsroom.publish(_ARTICLES_PER_DAY, now - clock.DAY, now)
            with clock.set_to(now):
                # Time and memory are those of a whole process; the other days spare its start.
                usage = None
                if options.quick or day % 10 == 4:
                    usage = timed([*R4, "run"], variables | {"R4_NOW": str(now)})
                else:
                    _run(knowledge)
            with clock.set_to(now + clock.HOUR):
                seen, finished = visit(knowledge, [_FIRST_TASTE if day < length // 2 else _SECOND_TASTE])
            read.update(finished)
            starred.update(finished[:1])
            first, second = (
                sum(topic_of(url) == taste for url in seen) / SCREEN for taste in (_FIRST_TASTE, _SECOND_TASTE)
            )
            days.append(_Day(first, second, _megabytes(options.scratch), usage))
            if usage:
                cost = f"{days[-1].disk_megabytes:.0f} MB on disk, {usage.cpu_seconds:.1f} CPU seconds"
                print(f"day {day + 1}: {cost}; shares {first:.2f} and {second:.2f}", file=sys.stderr)
        kept = [row for row in knowledge.impressions() if row.article.title and row.article.vector is not None]

    yield from _levels([days[end - window : end] for end in (length // 2, 3 * length // 4, length)])
    lost = (read - {row.article.url for row in kept if row.finished_at}) | (
        starred - {row.article.url for row in kept if row.starred_at}
    )
    yield Figure(
        f"of {len(read):,} read and {len(starred):,} starred articles, lost", str(len(lost)), "", "0", not lost
    )
    yield from _taste(days[length // 2 - window : length // 2], days[length // 2 :], window)


def _run(knowledge: NativeKnowledge) -> None:
    def run_step(name: str) -> bool:
        if (report := run_named(name, knowledge)).outcome == "failed":
            raise RuntimeError(f"{name} failed: {report.summary}")
        return True

    run_all(run_step)


def _megabytes(home: Path) -> float:
    return sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 2**20


def _levels(months: list[list[_Day]]) -> Iterator[Figure]:
    usages = [[day.usage for day in month if day.usage] for month in months]
    series = {
        "disk, MB": [median(day.disk_megabytes for day in month) for month in months],
        "peak memory, MB": [median(usage.together_megabytes for usage in month) for month in usages],
        "CPU seconds of a cycle": [median(usage.cpu_seconds for usage in month) for month in usages],
    }
    for name, values in series.items():
        shown = ", ".join(f"{value:,.1f}" for value in values)
        target = f"the last at most {_LEVEL} times the first"
        yield Figure(f"a year, in months 6, 9 and 12: {name}", shown, "", target, values[-1] <= _LEVEL * values[0])


def _taste(before: list[_Day], after: list[_Day], window: int) -> Iterator[Figure]:
    for name, month in (
        ("before the change of taste", before),
        ("in the second month after it", after[window : 2 * window]),
    ):
        first, second = mean(day.first_share for day in month), mean(day.second_share for day in month)
        work = f"shares of the old and the new topic in the top {SCREEN}, {name}"
        yield Figure(
            work, f"{first:.0%} and {second:.0%}", "", "the liked one leads", (first > second) == (month is before)
        )
    behind = [number for number, day in enumerate(after[: 2 * window], 1) if day.second_share <= day.first_share]
    yield Figure("days until the new topic leads and stays ahead", str(max(behind, default=0)))
