"""What the CronWorkflows ask of the controller, on the oldest and the newest one, at the `restricted` level."""

import json
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from filelock import FileLock

from r4_workflows.argo import time_is_left
from support.helm import CommandError
from support.real_cluster.argo import NEWEST, OLDEST
from support.real_cluster.release import BY_HAND, eventually, give_to_pods, namespace


@pytest.fixture(scope="module", params=[NEWEST, OLDEST])
def argo_version(request):
    return request.param


@pytest.fixture(scope="module")
def release(cluster, argo_version):
    with namespace(cluster) as release:
        release.install(BY_HAND | ({"argoVersion": OLDEST} if argo_version == OLDEST else {}))
        release.wait_for_server()
        yield release


@contextmanager
def hanging(release, stage):
    """The stage waits for its lock file until the block ends."""
    locks = release.folder / "nfs" / "locks"
    (locks / "r4").mkdir(parents=True, exist_ok=True)
    with FileLock(locks / "r4" / f"{stage}-0.lock"):
        give_to_pods(locks)
        yield


def submit_with_deadline(release, flow, seconds, step=None):
    """The CronWorkflow's own spec, with a deadline that a test can wait for."""
    manifest = release.manifest(flow)
    spec = manifest["spec"]
    (bounded,) = [template for template in spec["templates"] if template["name"] == step] if step else [spec]
    assert bounded["activeDeadlineSeconds"] > seconds
    former, bounded["activeDeadlineSeconds"] = bounded["activeDeadlineSeconds"], seconds
    if not step:
        manifest = json.loads(json.dumps(manifest).replace(time_is_left(former), time_is_left(seconds)))
    return release.create(manifest)


def is_running(workflow):
    return any(attempt["phase"] == "Running" for attempt in workflow.attempts())


def waits_for_a_mutex(workflow):
    return workflow.phase == "Pending" and "Mutex/r4-" in workflow.status.get("message", "")


def moment(text):
    return datetime.fromisoformat(text)


def test_the_namespace_refuses_a_plain_pod(release):
    with pytest.raises(CommandError, match="restricted"):
        release.kubectl("run", "plain", "--image=none", "--dry-run=server")


def test_a_shut_gate_is_a_success(release):
    release.r4("mute", "word", "anything")
    release.run("recall")
    summaries = release.run("recall")
    assert [summary["outcome"] for step in ("recall", "prerank") for summary in summaries[step]] == ["skipped"] * 2


def test_a_schedule_fires_once_at_a_time_and_a_manual_submit_waits_for_it(release):
    with hanging(release, "crawler"):
        release.upgrade({"flows": {"crawler": {"schedule": "* * * * *", "suspend": False}}})
        (scheduled,) = eventually(lambda: release.workflows("crawler"), "the schedule to fire", 120)
        release.when(scheduled.name, is_running, "to start")
        manual = release.submit("crawler")
        release.when(manual, waits_for_a_mutex, "to wait")
        time.sleep(65)
        assert {workflow.name for workflow in release.workflows("crawler")} == {scheduled.name, manual}
        assert not release.workflow(manual).attempts()
        release.upgrade(BY_HAND)
    assert release.ended(manual).phase == "Succeeded"
    assert not release.workflows("sync"), "a suspended flow has fired"


def test_flows_that_share_a_step_take_turns_and_waiting_is_not_held_against_the_deadline(release):
    with hanging(release, "train"):
        train = release.submit("train")
        release.when(train, is_running, "to start")
        rank = submit_with_deadline(release, "rank", 120)
        release.when(rank, waits_for_a_mutex, "to wait")
        release.run("imports")
        time.sleep(120)
        assert waits_for_a_mutex(release.workflow(rank))
    assert release.ended(rank).phase == "Succeeded"
    assert release.workflow(rank).phases("rank") == ["Succeeded"]
    assert release.workflow(train).phase == "Succeeded"


def test_a_step_is_retried_until_the_server_is_back(release):
    release.kubectl("scale", "deploy/r4-server", "--replicas=0")
    release.kubectl("wait", "--for=delete", "pods", "-l", "app.kubernetes.io/component=server")
    name = release.submit("crawler")
    release.when(name, lambda workflow: "Failed" in workflow.phases("crawler"), "to fail once")
    release.kubectl("scale", "deploy/r4-server", "--replicas=1")
    workflow = release.ended(name)
    assert workflow.phase == "Succeeded" and workflow.phases("crawler")[0] == "Failed", workflow
    assert "cannot be reached" in release.log(name)


def test_a_step_that_hangs_is_ended_three_times_and_the_next_still_runs(release):
    with hanging(release, "recall"):
        workflow = release.ended(submit_with_deadline(release, "recall", 15, step="recall"))
    attempts = workflow.attempts("recall")
    assert len(attempts) == 3 and all("deadline" in attempt["message"] for attempt in attempts), workflow
    pauses = [moment(later["startedAt"]) - moment(earlier["finishedAt"]) for earlier, later in pairwise(attempts)]
    assert pauses[0].total_seconds() >= 15 and pauses[1].total_seconds() >= 30
    assert (workflow.phase, workflow.phases("prerank")) == ("Failed", ["Succeeded"]), workflow
    release.run("recall")


def test_a_flow_past_its_deadline_is_ended_and_lets_the_next_in(release):
    with hanging(release, "extractor"):
        late = submit_with_deadline(release, "rank", 20)
        release.when(late, is_running, "to start")
        waiting = release.submit("embedding")
        workflow = release.ended(late)
        assert workflow.phase == "Failed" and "deadline" in repr(workflow)
        assert workflow.attempts() == workflow.attempts("extractor")
        assert release.ended(waiting).phase == "Succeeded"


def test_one_success_is_kept_for_an_hour_and_three_failures_for_a_day(release):
    def kept(phase):
        return {workflow.name for workflow in release.workflows("embedding") if workflow.phase == phase}

    def ended_ago(name, **span):
        then = (datetime.now(UTC) - timedelta(**span)).strftime("%FT%TZ")
        release.kubectl("patch", "workflow", name, "--type=merge", "-p", json.dumps({"status": {"finishedAt": then}}))

    failures = []
    with hanging(release, "embedding"):
        for _ in range(4):
            failures.append(release.submit("embedding"))
            release.when(failures[-1], is_running, "to start")
            release.argo("terminate", failures[-1])
            release.ended(failures[-1])
    release.run("embedding")
    success = release.ended(release.submit("embedding")).name
    eventually(lambda: (kept("Succeeded"), kept("Failed")) == ({success}, set(failures[1:])), "the history limits", 120)

    ended_ago(failures[1], hours=23, minutes=59, seconds=50)
    ended_ago(failures[2], hours=23)
    ended_ago(success, minutes=59, seconds=50)
    eventually(lambda: (kept("Succeeded"), kept("Failed")) == (set(), set(failures[2:])), "the times to live", 120)
    eventually(lambda: not release.pods(f"workflows.argoproj.io/workflow={success}"), "its pod to go", 120)
