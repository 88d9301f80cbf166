"""`r4 workflows`, and what it renders."""

import shutil

import pytest
from typer.testing import CliRunner

from r4_cli.commands.workflows import app
from r4_common.errors import R4Error
from r4_workflows.flows import FLOWS
from support import helm


def r4_workflows(*arguments):
    return CliRunner().invoke(app, ["workflows", *map(str, arguments)], catch_exceptions=False)


def render(*arguments):
    return {cron["metadata"]["name"]: cron for cron in helm.load(r4_workflows("render", *arguments).stdout)}


def templates(cron):
    return {template["name"]: template for template in cron["spec"]["workflowSpec"]["templates"]}


def environment(template):
    return {variable["name"]: variable.get("value") for variable in template["container"]["env"]}


@pytest.fixture(scope="module")
def crons():
    return render()


@pytest.mark.parametrize("flow", FLOWS, ids=lambda flow: flow.name)
def test_every_flow_is_bounded(crons, flow):
    cron = crons[f"r4-{flow.name}"]
    spec, workflow = cron["spec"], cron["spec"]["workflowSpec"]
    assert spec["schedules"] == [flow.schedule]
    assert (spec["concurrencyPolicy"], spec["suspend"]) == ("Forbid", False)
    assert spec["successfulJobsHistoryLimit"] > 0 and spec["failedJobsHistoryLimit"] > 0
    assert workflow["ttlStrategy"].keys() == {"secondsAfterSuccess", "secondsAfterCompletion"}
    assert workflow["activeDeadlineSeconds"] == flow.deadline_seconds
    assert workflow["synchronization"] == {"mutexes": [{"name": f"r4-{name}"} for name in flow.mutexes]}
    for step in flow.steps:
        template = templates(cron)[step.name]
        assert template["activeDeadlineSeconds"] == step.deadline_seconds
        assert template["retryStrategy"]["limit"] == 2
        assert template["container"]["resources"]["requests"]["memory"] == f"{step.memory_mib}Mi"
        assert template["container"]["resources"]["limits"].keys() == {"cpu", "memory"}
        assert environment(template)["OMP_NUM_THREADS"] == template["container"]["resources"]["limits"]["cpu"]


def test_rank_follows_however_the_steps_before_it_ended(crons):
    steps = templates(crons["r4-rank"])
    assert {task["name"]: task.get("depends") for task in steps["flow"]["dag"]["tasks"]} == {
        "extractor": None,
        "embedding": "extractor.Succeeded || extractor.Failed || extractor.Errored",
        "rank": "embedding.Succeeded || embedding.Failed || embedding.Errored",
    }
    assert steps["flow"]["dag"]["target"] == "extractor embedding rank"
    in_time = f"{{{{workflow.duration}}}} < {crons['r4-rank']['spec']['workflowSpec']['activeDeadlineSeconds'] - 2}"
    assert [task.get("when") for task in steps["flow"]["dag"]["tasks"]] == [None, in_time, in_time]
    assert not any("outputs" in step for step in steps.values())


def test_only_steps_that_work_reader_by_reader_are_sharded():
    steps = templates(render("--shards", 4)["r4-rank"])
    sequences = {task["name"]: task.get("withSequence") for task in steps["flow"]["dag"]["tasks"]}
    assert sequences == {"extractor": None, "embedding": {"count": 4}, "rank": {"count": 4}}
    assert environment(steps["rank"])["R4_SHARD"] == "{{inputs.parameters.shard}}/4"
    assert "R4_SHARD" not in environment(steps["extractor"])


def test_the_options_reach_the_manifests():
    crons = render(
        *("--name", "news", "--namespace", "reading", "--image-prefix", "example.org/r4", "--image-tag", "007"),
        *("--no-system-flows", "--suspend", "--env", "SUPPORT_LANGUAGE=no", "--env", "TEXT=a=$(HOME)"),
    )
    assert list(crons) == [f"news-{flow.name}" for flow in FLOWS if flow.name not in ("sync", "crawler")]
    cron = crons["news-recall"]
    assert cron["metadata"]["namespace"] == "reading"
    assert cron["spec"]["suspend"] is True and "suspend" not in cron["spec"]["workflowSpec"]
    assert templates(cron)["recall"]["container"]["image"] == "example.org/r4/recall:007"
    assert environment(templates(cron)["recall"]).items() >= {("SUPPORT_LANGUAGE", "no"), ("TEXT", "a=$$(HOME)")}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("--name", "My News"), "small letters"),
        (("--name", "n" * 41), "up to 40"),
        (("--argo-version", "latest"), "as 3.5"),
        (("--env", "SUPPORT_LANGUAGE"), "NAME=VALUE"),
        (("--env", "R4_TOKEN=secret"), "Secret r4-token"),
        (("--env", "R4_SHARD=0/2"), "number of shards"),
    ],
)
def test_what_a_cluster_would_refuse_or_expose_is_refused(arguments, advice):
    with pytest.raises(R4Error, match=advice):
        render(*arguments)


def test_argo_accepts_what_is_rendered(tmp_path):
    assert "no linting errors" in helm.argo_lint(r4_workflows("render", "--shards", 2).stdout, tmp_path)


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({}, "schedules"),
        (helm.OLARES, "schedule"),
        (helm.OLARES | {"argoVersion": "v4.1.2"}, "schedules"),
        ({"apiUrl": helm.OLARES["apiUrl"], "bfl": {"username": "ada"}}, "schedules"),
        ({"argoVersion": 3.5}, "schedule"),
        ({"argoVersion": 4}, "schedules"),
    ],
)
def test_the_chart_writes_the_singular_forms_on_olares_or_when_told(values, field):
    for cron in helm.of_kind(helm.render(values), "CronWorkflow").values():
        assert cron["spec"].keys() & {"schedule", "schedules"} == {field}
        assert [*cron["spec"]["workflowSpec"]["synchronization"]] == ["mutex" if field == "schedule" else "mutexes"]


@pytest.mark.parametrize("argo_version", ["", "v3.5.0", "3.5", "3.6"])
def test_the_chart_with_default_values_runs_the_same_workflows(argo_version):
    crons = render("--argo-version", argo_version)
    in_chart = helm.of_kind(helm.render({"argoVersion": argo_version}), "CronWorkflow")
    for cron in in_chart.values():
        workflow = cron["spec"]["workflowSpec"]
        del workflow["affinity"]
        assert [workflow.pop(key) for key in ("imagePullSecrets", "nodeSelector", "tolerations")] == [[], {}, []]
        for template in workflow["templates"]:
            assert template.get("container", {}).pop("envFrom", []) == []
    assert {name: cron["spec"] for name, cron in in_chart.items()} == {
        name: cron["spec"] for name, cron in crons.items()
    }


def test_the_charts_templates_have_not_drifted():
    assert "match" in r4_workflows("chart", helm.CHART, "--check").stdout


def test_drift_is_named_and_mended(tmp_path):
    folder = shutil.copytree(helm.CHART, tmp_path / "chart") / "templates" / "workflows"
    (folder / "rank.yaml").write_text((folder / "rank.yaml").read_text().replace("Forbid", "Allow"))
    (folder / "sync.yaml").rename(folder / "old.yaml")

    with pytest.raises(R4Error, match=r"old\.yaml, rank\.yaml, sync\.yaml"):
        r4_workflows("chart", tmp_path / "chart", "--check")
    assert (folder / "old.yaml").exists()

    r4_workflows("chart", tmp_path / "chart")
    committed = helm.CHART / "templates" / "workflows"
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        path.name: path.read_text() for path in committed.iterdir()
    }


def test_nothing_is_written_into_a_folder_that_is_no_chart(tmp_path):
    with pytest.raises(R4Error, match="not a Helm chart"):
        r4_workflows("chart", tmp_path)
    assert not (tmp_path / "templates").exists()
