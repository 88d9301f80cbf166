"""Locks, renames and the whole pipeline on two mounts of one real JuiceFS volume. It needs R4_TEST_JUICEFS."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

import numpy as np
import pytest

from r4_collab.arrays import load_array, save_arrays
from r4_collab.building import build
from r4_collab.builds import current_build
from r4_collab.descriptions import read_metadata, update_metadata
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_collab.options import BuildOptions
from r4_common import clock
from r4_common.files import fresh, replacing
from r4_recall import work
from support.commands import R4, r4, r4_json
from support.juicefs import Volume
from support.knowledge import in_process
from support.nodes import juicefs_programs, settings_on, two_mounts, volume_variables
from support.packages import follow, many, recalled, run, write_package
from support.services import running, wait_until
from support.shop import PHONE_EVENTS
from support.small_world import TOPICS, publish

CYCLE = ("sync", "embedding", "recall", "prerank", "crawler", "extractor", "embedding", "train", "rank")
# A lock, the command that needs it, and what that says while it waits.
LOCKS = {
    "stage": ("r4_common.stage", "stage_lock('recall', settings, 0)", ["recall"], "waiting for another copy"),
    "build": (
        "r4_collab.building",
        "workspace(settings)",
        ["collab", "build", "--models", "vav"],
        "Waiting for a collaborative build",
    ),
}
HOLDER = """
import time, {0}
from r4_common.settings import Settings
settings = Settings.from_environment()
with {0}.{1}:
    print("held", flush=True)
    time.sleep(600)
"""


@pytest.fixture(scope="module", params=["juicefs", "juicefs-as-olares"])
def mounts(request, tmp_path_factory):
    with two_mounts(request.param, tmp_path_factory.mktemp("juicefs")) as paths:
        yield paths


@pytest.fixture
def nodes(mounts, tmp_path):
    return [mount / tmp_path.name for mount in mounts]


@pytest.fixture
def mortal_mounts(tmp_path):
    """A mount's locks outlive it by five heartbeats, which are twelve seconds by default."""
    volume = Volume(juicefs_programs(), tmp_path)
    with volume.mounted("--heartbeat=1s") as first, volume.mounted("--heartbeat=1s") as second:
        yield first, second


@contextmanager
def one_holds_and_one_waits(lock, nodes, folder):
    module, call, command, waiting = LOCKS[lock]
    EventLog(settings_on(nodes[0])).append(to_table(PHONE_EVENTS))
    first, second = (os.environ | volume_variables(node) for node in nodes)
    with running([sys.executable, "-c", HOLDER.format(module, call)], folder / "holder.log", env=first) as holder:
        wait_until(lambda: "held" in (folder / "holder.log").read_text(), "the lock")
        with running([*R4, *command], log := folder / "waiter.log", env=second) as waiter:
            wait_until(lambda: waiting in log.read_text() or waiter.poll() is not None, "the second node")
            assert waiter.poll() is None, log.read_text()
            yield holder
            assert waiter.wait(120) == 0, log.read_text()


@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock_keeps_the_other_node_out_until_its_holder_is_killed(nodes, tmp_path, lock):
    with one_holds_and_one_waits(lock, nodes, tmp_path) as holder:
        holder.kill()


@pytest.mark.parametrize("lock", LOCKS)
def test_a_lock_is_freed_after_its_mount_has_died(mortal_mounts, tmp_path, lock):
    with one_holds_and_one_waits(lock, [mount.path for mount in mortal_mounts], tmp_path):
        mortal_mounts[0].kill()


def test_a_stage_whose_mount_dies_fails_and_the_other_node_does_its_work(mortal_mounts, monkeypatch):
    dying, other = mortal_mounts
    with in_process(settings_on(dying.path)) as knowledge, monkeypatch.context() as patch:
        follow(knowledge)
        write_package(knowledge.settings, many("a", 3))
        save_state = work.save_state
        patch.setattr(work, "save_state", lambda *arguments: dying.kill() or save_state(*arguments))
        assert "not connected" in run("recall", knowledge, expect="failed").summary
    with in_process(settings_on(other.path)) as knowledge:
        run("recall", knowledge)
        assert len(recalled(knowledge)) == 3


def test_writers_on_both_nodes_lose_nothing_and_a_follower_misses_nothing(nodes):
    both = [settings_on(node) for node in nodes]

    def write(number):
        EventLog(both[number % 2]).append(to_table([Event(str(number), "view", "tea", 1)]))
        update_metadata(both[number % 2], [(str(number), 1, {"price": 1})])

    followed, cursor = [], 0
    with ThreadPoolExecutor(4) as threads:
        for _ in threads.map(write, range(80)):
            events, cursor = EventLog(both[0]).follow(cursor)
            followed += events["user"].to_pylist()
    assert sorted(map(int, followed)) == sorted(map(int, read_metadata(both[1]))) == list(range(80))


def test_builds_on_both_nodes_at_once_leave_one_whole(nodes):
    both = [settings_on(node) for node in nodes]
    EventLog(both[0]).append(to_table(PHONE_EVENTS))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda settings: build(settings, BuildOptions(models=("vav",))), both * 2))
    (first, one), (second, other) = map(current_build, both)
    assert first == second and len(one.data) == len(other.data) == first.events > 0


def test_a_mapped_file_stays_whole_while_the_other_node_replaces_it(nodes):
    """It is larger than what a mount reads ahead."""
    here, there = nodes
    save_arrays(there, numbers=np.arange(10**7))
    mapped = load_array(here, "numbers")
    with replacing(there / "numbers.npy") as draft, draft.open("wb") as file:
        np.save(file, [7])
    assert np.load(fresh(here / "numbers.npy")).tolist() == [7]
    assert np.array_equal(mapped, np.arange(10**7))


def test_feeds_become_a_list_with_each_command_on_the_other_node(nodes, web, tmp_path):
    """Whole processes and the real encoder, whose cache is on the volume as in the chart."""
    variables = [volume_variables(node) | {"XDG_CACHE_HOME": str(node / "nfs" / "cache")} for node in nodes]
    turn = cycle(variables)

    def stages_with_work():
        return [stage for stage in CYCLE if "skipped" not in r4(stage, **next(turn)).stdout.partition(",")[0]]

    def top():
        return r4_json("top", "-n", 100, **next(turn))

    load = "from r4_embedding.encoder import *; from r4_common.console import *; configure_logging()"
    load += "; print(load_encoder(Settings.from_environment()).runtime.name)"
    with (
        running([sys.executable, "-c", load], tmp_path / "encoder.log", env=os.environ | variables[0]) as first,
        running([sys.executable, "-c", load], tmp_path / "encoder.log", env=os.environ | variables[1]) as second,
    ):
        statuses, said = [first.wait(), second.wait()], (tmp_path / "encoder.log").read_text()
    assert (statuses, said.count("Converting"), said.count("int8 on cpu")) == ([0, 0], 1, 2), said

    for topic in TOPICS:
        r4("feeds", "add", publish(web, topic, dict.fromkeys(range(6), clock.now() - clock.HOUR)), **next(turn))
    assert {"sync", "recall", "prerank", "crawler", "extractor", "rank"} <= set(stages_with_work())
    # A cycle has an odd number of stages, so each is now on the node that it was not on before.
    assert stages_with_work() == ["sync"]
    before = top()
    assert before and all(entry["extracted"] for entry in before)

    read = before[-1]
    r4("feedback", read["url"], "finish", **next(turn))
    assert {"embedding", "recall", "prerank", "rank"} <= set(stages_with_work())
    after = top()
    assert read["url"] not in {entry["url"] for entry in after}
    assert (after[0]["feed"], after[0]["reason_url"]) == (read["feed"], read["url"])

    r4("backup", nodes[0] / "nfs" / "backup.tar.gz", **variables[0])
    r4("feedback", after[0]["url"], "less", **next(turn))
    stages_with_work()
    assert top() != after
    r4("restore", "--force", nodes[1] / "nfs" / "backup.tar.gz", **variables[1])
    assert top() == after
    r4("run", **variables[0])
    assert {entry["url"] for entry in top()} == {entry["url"] for entry in after}
