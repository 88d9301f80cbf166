"""Servers build by themselves. The schedule is checked on its own, and the rest with real child processes."""

import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_collab import readers
from r4_collab.building import build
from r4_collab.builds import current_manifest
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_collab.options import BuildOptions
from r4_collab.service import Service
from r4_collab.storage import locked
from r4_collab.upkeep.chores import kept_up
from r4_collab.upkeep.rebuilding import Rebuilder, is_building, is_held
from r4_collab.upkeep.schedule import Attempt, Built, Marks, Standing, next_build, note_attempt, read_standing
from r4_common import clock
from r4_common.settings import Settings
from support.commands import R4
from support.services import free_port, running, wait_until
from support.shop import PHONE_EVENTS, built, home_with

THEN = Marks(1000, 0, 100)
BUILT = Built("a", 10_000, 5, 1000, 100, "blend", THEN)
LATER = clock.now() + 2 * clock.HOUR


def settings_with(**variables):
    return Settings.from_environment({f"R4_COLLAB_{name.upper()}": str(value) for name, value in variables.items()})


@pytest.mark.parametrize(
    ("standing", "at"),
    [
        (Standing(Marks(), None, Attempt()), None),
        (Standing(Marks(1), None, Attempt()), 0),
        (Standing(Marks(5), None, Attempt(500, 2, log_end=5)), None),
        (Standing(Marks(6), None, Attempt(500, 2, log_end=5)), 560),
        (Standing(THEN, BUILT, Attempt()), None),
        (Standing(THEN, BUILT, Attempt(), is_damaged=True), 10_060),
        (Standing(Marks(1250, 0, 100), BUILT, Attempt()), 13_600),
        (Standing(Marks(1000, 0, 101), BUILT, Attempt()), 13_600),
        (Standing(Marks(1251, 0, 100), BUILT, Attempt()), 10_060),
        (Standing(Marks(1000, 0, 126), BUILT, Attempt()), 10_060),
        (Standing(Marks(1000, 2, 100), BUILT, Attempt()), 10_060),
        (Standing(Marks(1000, 2, 100), replace(BUILT, seconds=2000), Attempt()), 16_000),
        (Standing(THEN, BUILT, Attempt(20_000, 1, 1, build="a")), 20_060),
        (Standing(THEN, BUILT, Attempt(20_000, 1, 3, build="a")), 20_240),
        (Standing(THEN, BUILT, Attempt(20_000, 1, 90, build="a")), 23_600),
        (Standing(THEN, BUILT, Attempt(9_000, 1, 3, build="one before")), None),
    ],
)
def test_when_a_build_is_due(standing, at):
    plan = next_build(settings_with(), standing)
    assert (plan and plan.at) == at
    assert next_build(settings_with(rebuild_seconds=0), standing) is None


def test_retention_goes_on_when_nothing_arrives():
    standing = Standing(THEN, BUILT, Attempt(10_000, build="a"))
    assert next_build(settings_with(retention_days=30), standing).at == 10_000 + clock.DAY


@given(st.integers(1, 10_000), st.lists(st.tuples(st.integers(0, 20_000), st.booleans()), min_size=1, max_size=20))
def test_servers_build_a_quarter_of_the_time_at_most(interval, attempts):
    settings, standing, now = settings_with(rebuild_seconds=interval), Standing(Marks(5000, 9), BUILT, Attempt()), 10**6
    for seconds, fails in attempts:
        now += seconds
        standing = replace(standing, attempt=Attempt(now, seconds, fails * (standing.failures + 1), build="a"))
        now = next_build(settings, standing).at
    assert now - 10**6 >= 4 * sum(seconds for seconds, _ in attempts)


@pytest.fixture
def stale(home):
    """A build with options of its own, and an event after it."""
    settings = built(PHONE_EVENTS, home, primary="purchase", models=(), encode=False)
    EventLog(settings).append(to_table([Event("u9", "purchase", "pixel")]))
    with clock.set_to(LATER):
        yield settings


def attempting(rebuilder, settings):
    """A thread whose child has started."""
    (thread := threading.Thread(target=rebuilder.build_if_due)).start()
    wait_until(lambda: rebuilder._child, "the child")
    assert is_building(settings, read_standing(settings))
    return thread


def test_one_server_builds_with_the_last_options_and_leaves_readers_events(stale):
    readers.mirror(EventLog(stale), [Event("ann", "open", "https://example.org/a", 5)])
    first, second = Rebuilder(stale), Rebuilder(stale)
    with locked(stale, "update"):
        (waiting := threading.Thread(target=second.build_if_due)).start()
        waiting.join()
    thread = attempting(first, stale)
    second.build_if_due()
    wait_until(lambda: os.getpriority(os.PRIO_PROCESS, first._child.pid) > os.nice(0), "a lower priority")
    thread.join()
    manifest, standing = current_manifest(stale), read_standing(stale)
    assert second._child is None
    assert (manifest.options.primary, manifest.options.models, manifest.events) == (
        "purchase",
        (),
        len(PHONE_EVENTS) + 2,
    )
    assert (standing.failures, standing.newer_events, next_build(stale, standing)) == (0, 0, None)


def test_a_failure_is_noted_and_the_build_before_goes_on(stale, caplog, monkeypatch):
    monkeypatch.setattr("r4_common.console.log.propagate", True)
    before, rebuilder = current_manifest(stale), Rebuilder(stale)
    min(EventLog(stale).folder.glob("*.parquet")).write_bytes(b"not Parquet")
    rebuilder.build_if_due()
    standing = read_standing(stale)
    assert standing.failures == 1 and ".parquet is damaged" in standing.attempt.error
    assert standing.attempt.error in caplog.text and "Traceback" not in caplog.text
    rebuilder.build_if_due()
    assert (read_standing(stale), current_manifest(stale)) == (standing, before)


def test_a_killed_build_or_server_is_a_failure_and_an_orderly_end_is_none(stale):
    thread = attempting(ending := Rebuilder(stale), stale)
    ending.close()
    thread.join()
    assert read_standing(stale).attempt == Attempt()

    thread = attempting(rebuilder := Rebuilder(stale), stale)
    rebuilder._child.kill()
    thread.join()
    attempt = read_standing(stale).attempt
    assert "signal 9" in attempt.error

    note_attempt(stale, replace(attempt, running_since=LATER + 60))
    with clock.set_to(LATER + 90):
        assert not is_building(stale, read_standing(stale))
        rebuilder.build_if_due()
    assert next_build(stale, read_standing(stale)).at == LATER + 90 + 120


def test_a_build_by_hand_that_comes_first_keeps_its_options(stale):
    thread = attempting(Rebuilder(stale), stale)
    by_hand = build(stale, BuildOptions(primary="view", models=(), encode=False))
    EventLog(stale).append(to_table([Event("u9", "view", "ipad")]))
    thread.join()
    assert current_manifest(stale) == by_hand


def test_a_server_starts_the_first_build_and_takes_it_along_when_it_is_killed(settings, tmp_path):
    port = free_port()
    with running([*R4, "collab", "serve", "--port", port], tmp_path / "log", port=port) as server:
        httpx.post(f"http://127.0.0.1:{port}/collab/events", json=[{"user": "ann", "item": "tea"}], timeout=60)
        wait_until(lambda: "there is no build yet" in (tmp_path / "log").read_text(), "the build")
        children = wait_until(
            lambda: "".join(map(Path.read_text, Path(f"/proc/{server.pid}").glob("task/*/children"))), "it"
        )
        status = Path(f"/proc/{int(children)}/status")
        server.send_signal(signal.SIGKILL)
        wait_until(lambda: not status.exists() or "zombie" in status.read_text(), "its end")
    assert current_manifest(settings) is None and not is_held(settings, "build")


def test_builds_events_and_lists_are_dealt_with_between_requests(home, monkeypatch):
    settings = built(PHONE_EVENTS, home, models=(), encode=False)
    service = Service(replace(settings, environment={"R4_COLLAB_REBUILD_SECONDS": "0"}))
    flushed, encoded = threading.Event(), threading.Event()
    monkeypatch.setattr(service, "flush", flushed.set)
    monkeypatch.setattr("r4_collab.recommender.Recommender.encode_waiting", lambda *_: encoded.set())

    def live():
        return "recommender" in vars(service) and service.recommender._follower._live

    with kept_up(service, for_readers=True):
        wait_until(live, "the build to be loaded")
        EventLog(settings).append(to_table([Event("u9", "view", "pixel")]))
        wait_until(lambda: (now := live()) and "pixel" in now.catalog.numbers, "the event")
        name = build(settings, BuildOptions(models=(), encode=False)).name
        wait_until(lambda: (now := live()) and now.build.folder.name == name, "the new build")
        assert flushed.wait(60) and encoded.wait(60)
        flushed.clear()
    assert flushed.is_set()


@pytest.mark.parametrize("has_read", [False, True])
def test_a_server_for_readers_loads_no_heavy_library(home, has_read):
    if has_read:
        readers.mirror(EventLog(settings := home_with([], home)), [Event("ann", "open", "https://example.org/a", 5)])
        build(settings, BuildOptions(models=(), encode=False))
    script = """
import sys, time
from r4_common.settings import Settings
from r4_collab.upkeep.chores import kept_up
from r4_server.single import collab_app
app = collab_app(Settings.from_environment())
with kept_up(app.state.collab, for_readers=True):
    time.sleep(0.3)
    assert b"r4_collab_readable 1.0" in app.state.more_metrics()
print(*{"torch", "scipy", "duckdb", "pyarrow", "lightgbm"} & sys.modules.keys())
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.strip(), ran.stderr) == (0, "", "")
