"""Trouble reaches the Status page and `r4 status` alike."""

import json
import os
import signal
import sys
from dataclasses import replace

import pytest

from r4_common import clock, run_reports
from r4_common.console import log
from r4_common.fetch.advice import ASKED_TO_WAIT
from r4_common.gate import Gate
from r4_common.profile.quality import QUALITY_KEY, Quality, QualityPoint
from r4_common.records import Feed, Poll, StageReport, Subscription
from r4_common.stage import Outcome, Stage, one_by_one, run_stage
from r4_knowledge import metrics
from r4_reader.client import ReaderClient
from r4_server.steps import ChildSteps
from r4_sync.health import is_due
from r4_sync.stage import STAGE as SYNC
from r4_workflows import flows
from support.reader import notice, text
from support.services import free_port, wait_until

NOW = 1_800_000_000


def stage(work, name="prerank"):
    return Stage(name, Gate("nothing new"), one_by_one(lambda *_: work()), units=("texts encoded", "interests"))


def step(visitor, name):
    return text(visitor.page("/status"), f"//li[@id='step-{name}-1']")


def warnings(visitor):
    return text(visitor.page("/status"), "//*[contains(@class, 'warning')]")


def test_each_reader_is_warned_of_their_own_failing_feeds_in_plain_words(token, server, web, r4):
    ann = server.knowledge.as_reader("ann")
    ReaderClient(ann).set_token("a" * 32, replace=False)
    broken = web.add("/broken", "<rss><channel><ti")
    server.knowledge.subscribe([Subscription(broken, "Broken"), Subscription(web.add_feed("/well", []), "Well")])
    ann.subscribe([Subscription(f"http://127.0.0.1:{free_port()}/private", "Hers")])

    assert run_stage(SYNC, server.knowledge).outcome == "done"

    own, hers = server.visitor(token), server.visitor("a" * 32)
    assert warnings(own) == "1 of your 2 feeds fails Broken. See why, and what to do"
    assert warnings(hers) == "Your feed fails Hers. See why, and what to do"
    assert all(step(visitor, "sync").endswith("Warning") for visitor in (own, hers))
    assert "Ran just now" in step(hers, "sync") and "feeds polled" not in step(hers, "sync")
    assert "its XML is broken or cut off" in text(own.page("/feeds", only="failing"))
    assert "Unreachable: the connection was refused. This often passes." in text(hers.page("/feeds", only="failing"))
    printed = r4("status")
    assert "warning" in printed and "Only the site can mend that" in printed
    assert not any(word in own.get("/status").text + r4("status", "--json") for word in ("Hers", "/private"))


def test_run_now_tries_failing_feeds_unless_their_sites_asked_for_a_wait(server, visitor):
    errors = ["HTTP 500", "HTTP 429", f"HTTP 503{ASKED_TO_WAIT}", "HTTP 410"]
    later = clock.now() + clock.HOUR
    feeds = [Feed(f"https://{n}.example/", error=e, next_poll_at=later, retired=n == 3) for n, e in enumerate(errors)]
    server.knowledge.subscribe(Subscription(feed.url) for feed in feeds)
    server.knowledge.record_polls(map(Poll, feeds))

    assert "failing feeds" in notice(visitor.submit("/run", back="/status"))

    due = [feed.error for feed in server.knowledge.polled_feeds() if is_due(feed, clock.now(), False, False)]
    assert due == ["HTTP 500"]


def test_a_skipped_run_keeps_the_last_real_one_and_its_warnings(either_store, server, visitor, r4):
    def work():
        log.warning("%s is set aside.", "/data/a.zlib")
        return Outcome(1, 1)

    with clock.set_to(NOW):
        run_stage(stage(work), server.knowledge, force=True)
    with clock.set_to(NOW + 2 * clock.HOUR):
        assert run_stage(stage(work), server.knowledge).outcome == "skipped"
        shown, printed = step(visitor, "prerank"), r4("status")

    assert "Last had work 2 hours ago" in shown and "2 h ago" in printed
    for said in (shown + warnings(visitor), printed):
        assert "1 text encoded, 1 interest," in said and "/data/a.zlib is set aside." in said
    (other,) = server.knowledge.as_reader("ann").status().stages
    assert other.warnings and "/data" not in repr(other)
    run_stage(stage(Outcome), server.knowledge, force=True)
    assert not warnings(visitor)


@pytest.mark.parametrize(
    ("program", "deadline", "cause"),
    [
        (f"import os; os.kill(os.getpid(), {signal.SIGKILL:d})", 60, "more memory"),
        ("import time; time.sleep(60)", 0, "limit"),
    ],
)
def test_a_step_that_is_killed_has_failed_at_once(server, visitor, monkeypatch, caplog, program, deadline, cause):
    monkeypatch.setattr(log, "propagate", True)
    monkeypatch.setitem(flows.STEPS, "rank", flows.Step("rank", ("python", "-c", program), "rank", deadline, 1))

    assert not ChildSteps(server.knowledge, "http://127.0.0.1").run("rank")

    assert step(visitor, "rank").endswith("Failed") and cause in warnings(visitor)
    assert "rank failed" in caplog.text and cause in caplog.text


def test_a_stage_that_dies_with_nobody_watching_has_failed_once_it_is_silent(either_store, server, visitor, r4):
    dying = """if True:
        import os
        from r4_cli.session import open_any_knowledge
        from r4_common.gate import Gate
        from r4_common.stage import Stage, run_stage
        with open_any_knowledge() as knowledge:
            run_stage(Stage("recall", Gate(""), lambda run: os.kill(os.getpid(), 9)), knowledge, force=True)"""
    assert os.spawnl(os.P_WAIT, sys.executable, sys.executable, "-c", dying) == -signal.SIGKILL
    assert "Finding matches now" in text(visitor.page("/status")) and not warnings(visitor)

    with clock.set_to(clock.now() + 150):
        assert "Finding matches failed" in warnings(visitor)
        assert json.loads(r4("status", "--json"))["stages"][0]["outcome"] == "failed"
        assert b'r4_stage_last_run_failed{shard="0",source="r4",stage="recall"} 1.0' in metrics.render(server.store)


def test_a_run_that_follows_a_killed_one_shows_that_failure_until_it_ends(server):
    server.knowledge.report(StageReport("prerank", "failed", "", NOW, running_since=NOW))
    seen = []
    run_stage(stage(lambda: seen.extend(server.knowledge.status().stages) or Outcome()), server.knowledge, force=True)
    assert [(run.outcome, bool(run.running_since)) for run in (*seen, *server.knowledge.status().stages)] == [
        ("failed", True),
        ("done", False),
    ]


def test_a_long_run_is_not_taken_for_dead(server, monkeypatch):
    monkeypatch.setattr(run_reports, "SECONDS_BETWEEN_SIGNS_OF_LIFE", 0.01)

    def work():
        later = clock.now() + clock.HOUR
        monkeypatch.setattr(clock, "now", lambda: later)
        wait_until(lambda: server.knowledge.status().stages[0].running_since, "a sign of life")
        return Outcome()

    assert run_stage(stage(work), server.knowledge, force=True).outcome == "done"


def test_status_says_when_the_next_run_is(server, visitor, r4):
    with clock.set_to(NOW):
        assert "knows of no next run" in text(visitor.page("/status"))
        for minutes in (14, 4):
            server.knowledge.report(StageReport("sync", "done", "", NOW - 60 * minutes - 1))
        assert "the next is in 6 min" in text(visitor.page("/status")) and "next in 6 min" in r4("status")
        site = server.app.routes[-1].app.state.site
        site.services = replace(site.services, next_fetch=lambda: NOW + 150)
        assert "fetches your feeds in 3 min" in text(visitor.page("/status"))


def test_pages_name_no_stage_or_method(server, visitor):
    server.knowledge.subscribe([Subscription("https://a.example/feed")])
    server.knowledge.report(StageReport("prerank", "failed", "The disk is full.", clock.now()))
    quality = Quality("prior", "", [QualityPoint(0, 5, 0.7, 0.5)])
    server.knowledge.set_configs({QUALITY_KEY: quality.to_text()})
    server.step = "prerank"
    for shown in (text(visitor.page(path)) for path in ("/status", "/welcome/progress")):
        assert "Making a shortlist failed" in shown
        assert not any(word in shown.lower() for word in ("prerank", "prior", "recall", "candidates"))
