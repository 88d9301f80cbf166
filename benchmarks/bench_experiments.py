"""How often experiments' reports raise a false alarm or find a planted difference, and what measuring costs."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.audiences import Audience, Runs, ours, simulate, t_test
from benchmarks.harness import Figure, Options
from r4_collab.events import to_table
from r4_collab.experiments import Arm, Experiment, start
from r4_collab.intervals import LEVEL
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_collab.outcomes import report
from r4_collab.served import Placing, Recorder, Served, ServedLog
from r4_collab.traffic import summary
from r4_common import clock
from r4_common.settings import Settings

_SAME = {
    "20,000 users over 28 days": Audience(20_000, 28),
    "the same 2,000 users for 180 days": Audience(2_000, 180, is_closed=True),
    "four arms": Audience(20_000, 28, weights=(1, 1, 1, 1)),
    "arms of 95% and 5%, rare conversions": Audience(20_000, 28, weights=(19, 1), conversion=0.001),
    "5,000 users over 7 days, looked at hourly": Audience(5_000, 7, looks_a_day=24),
}
_DAYS = 30


def measure(options: Options) -> Iterator[Figure]:
    size = (2, 20) if options.quick else (20, 100)
    for name, audience in _SAME.items():
        alarms, naive = (runs.alarms.any(axis=1).mean() for runs in simulate(audience, [ours, t_test], *size))
        target = f"at most {LEVEL:.0%}"
        yield Figure(
            f"A/A tests that ever alarm: {name}", f"{alarms:.1%}", f"t-test: {naive:.1%}", target, alarms <= LEVEL
        )
    for lift in (0.05, 0.1, 0.2):
        runs, naive = simulate(Audience(20_000, 28, lift=lift), [ours, t_test], *size)
        missed = runs.missed.any(axis=1).mean()
        yield Figure(
            f"Click-through raised by {lift:.0%} of itself: 20,000 users over 28 days",
            f"{_found(runs)}; an interval ever misses the truth in {missed:.1%}",
            f"one t-test on the last day: found in {naive.found[:, -1].mean():.0%}",
            f"misses at most {LEVEL:.0%}",
            missed <= LEVEL,
        )
    yield from _costs(Settings.from_environment({"R4_HOME": str(options.scratch)}), 300 if options.quick else 33_334)


def _found(runs: Runs) -> str:
    ever = runs.found.any(axis=1)
    days = f", half of those by day {np.median(runs.found[ever].argmax(axis=1)) + 1:.0f}" if ever.any() else ""
    return f"found in {ever.mean():.0%}{days}"


def _costs(settings: Settings, lists_a_day: int) -> Iterator[Figure]:
    """Lists of ten. A fifth are clicked, without a request id, which is the slower kind to credit."""
    draw, first_day, lists = np.random.default_rng(0), clock.now() // clock.DAY - _DAYS + 1, _DAYS * lists_a_day
    with clock.set_to(first_day * clock.DAY):
        started = start(settings, Experiment(name="test", arms=[Arm(name="a"), Arm(name="b")]))
    recorder, events, recording = Recorder(settings), EventLog(settings), 0.0
    for day in range(first_day, first_day + _DAYS):
        served, cursor = [], events.revision().end
        for number, items in enumerate(draw.integers(20_000, size=(lists_a_day, 10)).astype(str).tolist()):
            moment, user = day * clock.DAY + number * clock.DAY // lists_a_day, str(draw.integers(lists // 10))
            placings = [Placing(started.name, started.salt, started.arm_of(user).name, True)]
            served.append(Served(moment, draw.bytes(8).hex(), user, "recommend", "blend", 1, items, cursor, placings))
        began = time.process_time()
        for one in served:
            recorder.record(one)
        recorder.flush()
        recording += time.process_time() - began
        events.append(to_table(Event(str(one.user), "view", one.items[3], one.timestamp) for one in served[::5]))
    stored = sum(path.stat().st_size for path in ServedLog(settings).folder.iterdir())
    yield Figure("Recording a list of ten", f"{recording / lists * 1e6:.0f} µs, {stored / lists:.0f} bytes")
    with clock.set_to((first_day + _DAYS) * clock.DAY - 1):
        for work, run in (
            (f"Traffic of the last of {_DAYS} days, {lists_a_day:,} lists", lambda: summary(settings, 1)),
            (f"Traffic of all {lists:,} lists", lambda: summary(settings, _DAYS)),
            (f"An experiment's report on all {lists:,} lists", lambda: report(settings, started.name)),
        ):
            began = time.process_time()
            run()
            yield Figure(work, f"{time.process_time() - began:.1f} s of processor time")
