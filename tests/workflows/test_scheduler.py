"""The scheduler's own thread, under a clock that the test moves."""

import threading
import time
from datetime import UTC, datetime

import pytest

from r4_common import clock
from r4_common.clock import DAY, HOUR
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_workflows import scheduler
from r4_workflows.flows import FLOWS
from r4_workflows.scheduler import Scheduler
from support.services import wait_until

START = int(datetime(2026, 3, 2, 12, 0, 30, tzinfo=UTC).timestamp())
WHOLE_PIPELINE = ["sync", "embedding", "recall", "prerank", "crawler", "extractor", "embedding", "train", "rank"]


class Bench:
    """Records each step and when it began. `behaviour` maps a step to a function that stands for its run."""

    def __init__(self):
        self.now = START
        self.looks = 0
        self.ran = []
        self.began = []
        self.behaviour = {}

    def look_at_clock(self):
        self.looks += 1
        return self.now

    def run_step(self, step):
        self.began.append(self.now - START)
        self.ran.append(step)
        return self.behaviour.get(step, lambda: True)()

    def scheduler(self, only=None, take_first_look=bool, **variables):
        off = {f"R4_SCHEDULE_{flow.name.upper()}": "off" for flow in FLOWS if only and flow.name not in only}
        return Scheduler(Settings.from_environment(off | variables), self.run_step, take_first_look)

    def move_to(self, seconds):
        """Returns once the scheduler has nothing left to do but watch the clock."""
        self.now = START + seconds
        self.settle()

    def settle(self):
        while True:
            looks, count = self.looks, len(self.ran)
            wait_until(lambda looks=looks: self.looks > looks + 4 * len(FLOWS), "the scheduler to look at the clock")
            if len(self.ran) == count:
                return


@pytest.fixture
def time_zone(monkeypatch):
    def change(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    change("UTC0")
    yield change
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def bench(monkeypatch, time_zone):
    bench = Bench()
    monkeypatch.setattr(clock, "now", bench.look_at_clock)
    monkeypatch.setattr(scheduler, "_TICK_SECONDS", 0.001)
    return bench


def test_a_flow_runs_at_its_minute_and_once(bench):
    with bench.scheduler(only=["recall"]) as running:
        for seconds in (569, 570, 600, 1169, 1170):
            bench.move_to(seconds)
        assert running.current_step is None
    assert list(zip(bench.began, bench.ran, strict=True)) == [
        *((570, "recall"), (570, "prerank"), (1170, "recall"), (1170, "prerank"))
    ]


def test_it_tells_when_the_feeds_are_next_fetched(bench):
    assert bench.scheduler(only=["rank"]).next_fetch == 0
    with bench.scheduler(only=["sync"]) as running:
        assert running.next_fetch == START + 390
        bench.move_to(390)
        assert running.next_fetch == START + 990


def test_after_a_long_sleep_each_flow_runs_once_in_the_declared_order(bench):
    with bench.scheduler():
        bench.move_to(3 * DAY)
    assert bench.ran == [step.name for flow in FLOWS for step in flow.steps]


def test_flows_that_are_always_due_do_not_starve_a_later_one(bench):
    def slowly():
        bench.now += 900 * (len(bench.ran) < 10)
        return True

    bench.behaviour = {"sync": slowly, "crawler": slowly}
    with bench.scheduler(only=["sync", "crawler", "train"]):
        bench.move_to(HOUR)
    assert bench.ran[:5] == ["sync", "crawler", "train", "rank", "sync"]


def test_a_schedule_is_read_in_local_time(bench, time_zone):
    time_zone("JST-9")
    with bench.scheduler(only=["sync"], R4_SCHEDULE_SYNC="0 22 * * *"):
        bench.move_to(HOUR - 31)
        bench.move_to(HOUR - 30)
    assert bench.began == [HOUR - 30]


def test_upstreams_minutes_between_passes_count_unless_a_schedule_is_set(bench):
    variables = {"SYNC_TASK_FREQUENCY": "90", "CRAWLER_TASK_FREQUENCY": "1", "R4_SCHEDULE_CRAWLER": "Off"}
    with bench.scheduler(only=["sync"], **variables):
        for seconds in (5399, 5400, 10799, 10800):
            bench.move_to(seconds)
    assert (bench.ran, bench.began) == (["sync", "sync"], [5400, 10800])


def test_a_failing_step_is_tried_three_times_and_the_next_still_runs(bench):
    bench.behaviour["recall"] = lambda: False
    with bench.scheduler(only=["recall"]):
        for seconds in (570, 584, 585, 614, 615, 1000):
            bench.move_to(seconds)
    assert bench.ran == ["recall", "recall", "recall", "prerank"]
    assert bench.began == [570, 585, 615, 615]


def test_a_step_that_cannot_be_started_counts_as_a_failure(bench):
    def cannot_start():
        del bench.behaviour["sync"]
        raise OSError("no more processes")

    bench.behaviour["sync"] = cannot_start
    with bench.scheduler(only=["sync"]):
        for seconds in (390, 405, 900):
            bench.move_to(seconds)
    assert bench.began == [390, 405]


def test_no_step_starts_after_its_flows_deadline(bench):
    def hang():
        bench.now += DAY
        return True

    bench.behaviour["recall"] = hang
    with bench.scheduler(only=["recall"]):
        bench.move_to(570)
    assert bench.ran == ["recall"]


def test_requests_during_a_run_make_one_more_run_and_never_two_at_once(bench):
    go_on = threading.Event()
    bench.behaviour["prerank"] = go_on.wait
    with bench.scheduler() as running:
        running.run_now()
        assert running.current_step is not None
        wait_until(lambda: "prerank" in bench.ran, "prerank")
        for _ in range(3):
            running.run_now()
        assert running.current_step == "prerank"
        go_on.set()
        wait_until(lambda: running.current_step is None, "both runs")
    assert bench.ran == WHOLE_PIPELINE * 2


def test_after_a_first_look_there_are_two_lists_before_any_page_is_fetched(bench):
    with bench.scheduler(take_first_look=lambda: bench.run_step("first look")) as running:
        running.run_now()
        wait_until(lambda: running.current_step is None, "the run")
    to_a_list = ["embedding", "recall", "prerank", "rank"]
    assert bench.ran == ["first look", *to_a_list, "sync", *to_a_list, *WHOLE_PIPELINE[4:]]


def test_a_request_does_not_wait_for_a_retry(bench):
    bench.behaviour["sync"] = lambda: False
    with bench.scheduler(only=["sync"]) as running:
        bench.move_to(390)
        running.run_now()
        wait_until(lambda: running.current_step is None, "the run")
    assert bench.ran == ["sync", *WHOLE_PIPELINE]


def test_no_step_starts_once_it_is_stopped(bench):
    go_on = threading.Event()
    bench.behaviour["sync"] = go_on.wait
    with bench.scheduler() as running:
        running.run_now()
        wait_until(lambda: bench.ran, "sync")
    go_on.set()
    running._thread.join()
    assert bench.ran == ["sync"]


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("R4_SCHEDULE_SYNC", "every hour", "cron expression"),
        ("R4_SCHEDULE_SYNC", "61 * * * *", "cron expression"),
        ("R4_SCHEDULE_TRAIN", "0 0 31 2 *", "cron expression"),
        ("R4_SCHEDULE_PRERANK", "off", "names no flow.*R4_SCHEDULE_RECALL"),
    ],
)
def test_a_bad_schedule_is_refused_at_the_start(bench, variable, value, advice):
    with pytest.raises(R4Error, match=f"{variable}.*{advice}"):
        bench.scheduler(**{variable: value})
