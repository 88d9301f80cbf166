"""Recall's first run: beside upstream's Go program, at ten times the size, and for a hundred readers.

Both programs get the same packages and server. Ours scores ten vectors of a profile, upstream's their one mean.
`--input upstream=PATH` names upstream's recall binary. Without it that one comparison is left out.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, Options, Usage, timed
from benchmarks.live_server import contract_server, live_server
from r4_common import clock, keys, vectors
from r4_common.formats.packages import package_folder, package_path
from r4_common.knowledge import connect
from r4_common.profile import PROFILE_KEY, Interest, Profile
from r4_common.profile.stored import profile_text, user_embedding_text
from r4_common.settings import Settings
from r4_protobuf_entity.entry_pb2 import Entry, EntryList
from r4_recall.files import read_recall_file, recall_folder

RECALL = (sys.executable, "-m", "r4_recall")
_PLAIN_READ = "import pathlib, sys\nfor path in pathlib.Path(sys.argv[1]).rglob('*.zlib'): path.read_bytes()"
ENTRIES_PER_PACKAGE = 500
_DIMENSION = 384
_INTERESTS = 8
_FEEDS = [f"https://site{number}.example/feed.xml" for number in range(300)]
_TOPICS = vectors.unit(np.random.default_rng(0).standard_normal((200, _DIMENSION), np.float32))


@dataclass
class Bench:
    server: dict[str, str]
    kept: int
    volumes: Path
    runs: int = 0
    contract_origin: str = ""
    """If set, the programs ask this server, which has only upstream's routes, and the profile is one vector."""

    def fill(self, feed_name: str, package_count: int) -> Path:
        """Fifteen days of packages. Feeds differ in size as real ones do, and each article is near one topic."""
        settings = Settings.from_environment(self._environment(feed_name))
        folder = package_folder(settings, settings.own_channel, settings.model_name)
        random, now = np.random.default_rng(1), clock.now()
        shares = 1 / np.arange(1, len(_FEEDS) + 1)
        for number, start in enumerate(np.linspace(now - 15 * clock.DAY, now - 60, package_count, dtype=int).tolist()):
            noise = vectors.unit(random.standard_normal((ENTRIES_PER_PACKAGE, _DIMENSION), np.float32))
            embeddings = vectors.unit(random.choice(_TOPICS, ENTRIES_PER_PACKAGE) + noise)
            feeds = random.choice(len(_FEEDS), ENTRIES_PER_PACKAGE, p=shares / shares.sum())
            entries = (
                Entry(
                    url=f"https://site{feed}.example/articles/{number}/{index}-a-slug-of-the-usual-length",
                    title=f"A headline of about the usual length for a news article, number {number}-{index}",
                    feed_url=_FEEDS[feed],
                    language="en",
                    created_at=start,
                    published_at_timestamp=start - 7 * index,
                    embedding=vectors.to_bytes(embedding),
                )
                for index, (feed, embedding) in enumerate(zip(feeds, embeddings, strict=True))
            )
            path = package_path(folder, start)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(EntryList(entries=entries).SerializeToString())
        connect(settings).set_last_sync_time(settings.own_channel, settings.model_name, now)
        return folder

    def first_run(self, command: tuple[str | Path, ...], feed_name: str, reader_count: int = 1) -> Usage:
        """In a source of its own, so that it finds no earlier result. Each reader must end with a full file."""
        self.runs += 1
        environment = self._environment(feed_name)
        settings = Settings.from_environment(environment)
        readers = [settings.default_reader, *(f"reader{number}" for number in range(1, reader_count))]
        for number, reader in enumerate(readers):
            self._enrol(settings, reader, np.random.default_rng(number))
        # Otherwise a run's fsync may wait for the packages that were just written or removed.
        os.sync()
        usage = timed(
            command, environment | ({"KNOWLEDGE_BASE_API_URL": self.contract_origin} if self.contract_origin else {})
        )
        for reader in readers:
            folder = recall_folder(settings, reader)
            if len(read_recall_file(folder / "en.recall").entries) != self.kept:
                raise RuntimeError(f"{command[-1]} did not keep {self.kept} entries for {reader}")
            shutil.rmtree(folder)
        return usage

    def _enrol(self, settings: Settings, reader: str, random: np.random.Generator) -> None:
        liked = random.choice(_TOPICS, _INTERESTS, replace=False)
        long_term, recent = vectors.unit(liked.sum(axis=0)), vectors.unit(liked[:3].sum(axis=0))
        profile = Profile([Interest("", 1 / _INTERESTS, topic) for topic in liked], [(0.3, long_term), (0.7, recent)])
        single = user_embedding_text(long_term, 0)
        knowledge = connect(settings, reader)
        knowledge.attach_feeds({"feed_url": url} for url in _FEEDS)
        stored = {PROFILE_KEY: profile_text(profile, settings.model_name, [single]), keys.USER_EMBEDDING: single}
        if self.contract_origin:
            del stored[PROFILE_KEY]
        knowledge.set_configs({**stored, "recall_item_num": self.kept})

    def _environment(self, feed_name: str) -> dict[str, str]:
        return self.server | {
            "APP_DATA_DIRECTORY": str(self.volumes),
            "ALGORITHM_FILE_CONFIG_PATH": self.server["R4_HOME"],
            "TERMINUS_RECOMMEND_SOURCE_NAME": f"run{self.runs}",
            "BFL_USER": "default",
            "SYNC_PROVIDER": "bench",
            "SYNC_FEED_NAME": feed_name,
            "SYNC_MODEL_NAME": "bert_v3",
            "SUPPORT_LANGUAGE": "en",
            # An installed copy has its bytecode, which a checkout may lack.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(Path(self.server["R4_HOME"], "bytecode")),
        }


def measure(options: Options) -> Iterator[Figure]:
    packages, kept, readers, repeats = (20, 500, 5, 1) if options.quick else (400, 10_000, 100, 5)
    entries = packages * ENTRIES_PER_PACKAGE
    (options.scratch / "algorithm.config").write_text(json.dumps({"recall_item_num": kept}))
    with live_server(options.scratch) as server:
        bench = Bench(server, kept, options.scratch)

        def median_run(command: tuple[str | Path, ...], feed_name: str, folder: Path) -> Usage:
            usages = []
            for _ in range(repeats):
                # Both sizes start from the page cache. Otherwise only the large one may wait for the disk.
                _plain_read(folder)
                usages.append(bench.first_run(command, feed_name))
            return sorted(usages, key=lambda usage: usage.seconds)[repeats // 2]

        folder = bench.fill("small", packages)
        bench.first_run(RECALL, "small")  # Writes the bytecode, and warms the server for both programs.
        small = median_run(RECALL, "small", folder)

        def beside_upstream(work: str, ours: Usage, times: int) -> Figure:
            target = f"{times} times faster, under 300 MB"
            if not (binary := options.inputs.get("upstream")):
                return Figure(work, _shown(ours), "not run: needs `--input upstream=PATH`", target)
            go = median_run((binary,), "small", folder)
            ratio = go.seconds / ours.seconds
            met = ratio >= times and ours.peak_megabytes < 300
            return Figure(work, f"{_shown(ours)}: {ratio:.1f} times faster", f"upstream: {_shown(go)}", target, met)

        yield beside_upstream(f"First recall over {entries:,} entries, keeping {kept:,}", small, 10)
        with contract_server(options.scratch) as bench.contract_origin:
            ours = median_run(RECALL, "small", folder)
            yield beside_upstream("The same with one vector, on a server with only upstream's routes", ours, 8)
        bench.contract_origin = ""
        plain = _plain_read(folder)
        yield Figure("The first, beside its limit", _shown(small), f"reading the files: {_shown(plain)}")

        folder = bench.fill("large", 10 * packages)
        large = median_run(RECALL, "large", folder)
        shutil.rmtree(folder)
        times, memory = large.seconds / small.seconds, large.peak_megabytes / small.peak_megabytes
        yield Figure(
            f"First recall over {10 * entries:,} entries",
            f"{_shown(large)}: {times:.1f} times the time, {memory:.2f} times the memory",
            f"{entries:,} entries: {_shown(small)}",
            "at most 11 and 1.5 times",
            times <= 11 and memory <= 1.5,
        )

        # The single runs come first: once the readers exist, every run serves them all.
        singles = sum(bench.first_run(RECALL, "small").seconds for _ in range(readers))
        together = bench.first_run(RECALL, "small", readers)
        yield Figure(
            f"First recall for {readers} readers",
            f"{_shown(together)}: {singles / together.seconds:.1f} times faster",
            f"{readers} single runs: {singles:.1f} s",
            "10 times faster",
            singles >= 10 * together.seconds,
        )


def _plain_read(folder: Path) -> Usage:
    return timed([sys.executable, "-S", "-c", _PLAIN_READ, folder])


def _shown(usage: Usage) -> str:
    return f"{usage.seconds:.2f} s, {usage.peak_megabytes:.0f} MB"
