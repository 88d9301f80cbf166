import gc
import json
import subprocess
import sys
import weakref
from dataclasses import replace
from importlib import import_module

import pytest

from r4_common import clock, keys
from r4_common.errors import R4Error
from r4_common.gate import Gate
from r4_common.records import Feedback
from r4_common.stage import Outcome, Stage, one_by_one, run_stage
from support.services import free_port
from support.stocking import deliver, link


def stage(name, after=None, work=lambda run, knowledge: Outcome(3, 2, {"too old": 1})):
    return Stage(name, Gate("nothing new", after=after), one_by_one(work))


def outcome(knowledge, which, force=False):
    return run_stage(which, knowledge, force).outcome


EXTRACTOR = stage("extractor")
RANK = stage("rank", after="extractor")


def test_a_stage_runs_once_for_each_change_even_within_one_second(knowledge):
    with clock.set_to(1000):
        assert outcome(knowledge, RANK) == "skipped"
        for _ in range(2):
            outcome(knowledge, EXTRACTOR, force=True)
            assert [outcome(knowledge, RANK), outcome(knowledge, RANK)] == ["done", "skipped"]
    assert knowledge.config("last_rank_time") == "1000"


def test_only_a_readers_stage_lets_garbage_wait_and_only_while_it_runs(knowledge):
    usual, during = gc.get_threshold(), {}
    for name in ("extractor", "rank"):

        def work(run, reader, name=name):
            during[name] = gc.get_threshold()
            return Outcome()

        assert outcome(knowledge, stage(name, work=work), force=True) == "done"
    assert during["extractor"] == usual == gc.get_threshold() < during["rank"]


def test_a_reply_is_freed_without_a_collection(knowledge):
    replies = []
    knowledge.connection.http.event_hooks["response"].append(lambda reply: replies.append(weakref.ref(reply)))
    gc.disable()
    try:
        knowledge.feed_urls()
        assert {reply() for reply in replies} == {None}
    finally:
        gc.enable()


def test_a_change_during_a_run_opens_the_gate_again(knowledge):
    def interrupted(run, reader):
        outcome(knowledge, EXTRACTOR, force=True)
        return Outcome()

    outcome(knowledge, stage("rank", "extractor", interrupted), force=True)
    assert outcome(knowledge, RANK) == "done"


def test_another_programs_time_key_is_honoured(knowledge):
    with clock.set_to(2000):
        knowledge.set_configs({"last_extractor_time": 1500})
        assert [outcome(knowledge, RANK), outcome(knowledge, RANK)] == ["done", "skipped"]
        knowledge.set_configs({"last_extractor_time": 1999})
        assert outcome(knowledge, RANK) == "skipped"
        knowledge.set_configs({"last_extractor_time": 2001})
        assert outcome(knowledge, RANK) == "done"


def test_a_failure_for_one_reader_moves_only_the_others_watermark(knowledge):
    def fails_for_default(run, reader):
        if reader.reader == "default":
            raise R4Error("Mend it.")
        return Outcome()

    other = knowledge.as_reader("other")
    deliver(other, "a")
    outcome(knowledge, EXTRACTOR, force=True)
    report = run_stage(stage("rank", "extractor", fails_for_default), knowledge)
    assert (report.outcome, report.summary) == ("failed", "Mend it. (1 of 2 readers)")
    assert knowledge.config(keys.last_time("rank")) is None
    assert other.config(keys.last_time("rank"))
    assert run_stage(RANK, knowledge).summary == "3 in, 2 out, 1 dropped (1 too old)"


def test_a_bug_keeps_its_traceback_and_shows_in_the_status(knowledge):
    with pytest.raises(ZeroDivisionError):
        run_stage(stage("rank", work=lambda run, reader: 1 / 0), knowledge, force=True)
    assert [(report.stage, report.outcome) for report in knowledge.status().stages] == [("rank", "failed")]


def test_knowledge_being_down_is_one_clear_line(monkeypatch):
    monkeypatch.setenv("KNOWLEDGE_BASE_API_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("R4_LOG_FORMAT", "json")
    done = subprocess.run([sys.executable, "-m", "r4_recall"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "cannot be reached" in json.loads(done.stderr)["message"]


@pytest.mark.parametrize("name", ["embedding", "recall", "prerank", "train", "rank"])
def test_idle_readers_cost_no_requests_and_a_change_opens_only_its_own_gate(knowledge, name):
    real, served, requests = import_module(f"r4_{name}.stage").STAGE, [], []
    watched = replace(real, work=one_by_one(lambda _, reader: served.append(reader.reader) or Outcome()))
    knowledge.connection.http.event_hooks["request"].append(requests.append)

    def requests_when_idle(*names):
        for reader in map(knowledge.as_reader, names):
            deliver(reader, "a")
        outcome(knowledge, watched)
        requests.clear()
        assert outcome(knowledge, watched) == "skipped"
        return len(requests)

    assert requests_when_idle("ann") == requests_when_idle(*"bcdefgh")
    served.clear()
    knowledge.as_reader("d").give_feedback([Feedback(link("a"), "open")])
    outcome(knowledge, watched)
    assert served == ["d"]


def test_garbage_is_collected_again_once_a_stage_is_loaded():
    script = (
        "import gc, sys\nfrom r4_common.starting import loading\nwith loading():\n    import httpx\n"
        "print(gc.isenabled(), 'rich' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True False\n"
