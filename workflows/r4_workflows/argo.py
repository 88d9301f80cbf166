"""Renders the flows as Argo CronWorkflows, with Hera."""

import json
from collections.abc import Iterable
from typing import Any

import yaml
from hera.workflows import DAG, Container, CronWorkflow, Parameter, Task
from hera.workflows import models as argo

from r4_workflows.flows import BACKOFF_FACTOR, FIRST_BACKOFF_SECONDS, RETRIES, Flow, Step
from r4_workflows.installation import CORES, Installation

_MEMORY_LIMIT_FACTOR = 4
_USER = 1000
_LEAST_SECONDS_LEFT = 2
_CLAIMS = ("juicefs", "nfs")


def render(flows: Iterable[Flow], installation: Installation) -> str:
    return yaml.safe_dump_all((manifest(flow, installation) for flow in flows), sort_keys=False)


def manifest(flow: Flow, installation: Installation) -> dict[str, Any]:
    name = installation.name
    labels = {"app.kubernetes.io/name": "r4", "app.kubernetes.io/instance": name}
    with CronWorkflow(
        name=f"{name}-{flow.name}",
        namespace=installation.namespace,
        labels=labels,
        schedules=[flow.schedule],
        timezone="Etc/UTC",
        cron_suspend=installation.suspend,
        concurrency_policy="Forbid",
        starting_deadline_seconds=120,
        successful_jobs_history_limit=1,
        failed_jobs_history_limit=3,
        entrypoint="flow",
        active_deadline_seconds=flow.deadline_seconds,
        # Forbid does not hold back a workflow submitted by hand, nor another flow with the same step.
        synchronization=argo.Synchronization(mutexes=[argo.Mutex(name=f"{name}-{lock}") for lock in flow.mutexes]),
        # Completion, since Argo does not count a workflow that ends in Error as a failure.
        ttl_strategy=argo.TTLStrategy(seconds_after_success=3600, seconds_after_completion=86400),
        service_account_name=f"{name}-workflow",
        security_context=argo.PodSecurityContext(
            run_as_non_root=True,
            run_as_user=_USER,
            run_as_group=_USER,
            fs_group=_USER,
            fs_group_change_policy="OnRootMismatch",
            seccomp_profile=argo.SeccompProfile(type="RuntimeDefault"),
        ),
        pod_metadata=argo.Metadata(labels={**labels, "app.kubernetes.io/component": "workflow"}),
        pod_spec_patch=pod_spec_patch(is_initless=False),
        volumes=[
            *(_claim(name, volume) for volume in _CLAIMS),
            argo.Volume(name="tmp", empty_dir=argo.EmptyDirVolumeSource()),
        ],
    ) as workflow:
        containers = [_container(step, installation) for step in flow.steps]
        # A DAG reports how its targets ended. With every step a target, a later success hides no failure.
        with DAG(name="flow", fail_fast=False, target=" ".join(step.name for step in flow.steps)):
            for before, step, container in zip((None, *flow.steps), flow.steps, containers, strict=False):
                _task(step, container, before, installation.shards, flow.deadline_seconds)
    rendered: dict[str, Any] = workflow.to_dict()
    if installation.is_before_argo_3_6:
        # Hera no longer has these fields.
        spec = rendered["spec"]
        (spec["schedule"],) = spec.pop("schedules")
        spec["workflowSpec"]["synchronization"] = {"mutex": {"name": f"{name}-{flow.sole_mutex}"}}
    return rendered


def pod_spec_patch(is_initless: bool) -> str:
    # A Service called r4-something would otherwise set R4_SOMETHING_PORT.
    patch: dict[str, Any] = {"enableServiceLinks": False}
    if not is_initless:
        # Argo's own two containers do not meet the `restricted` level unless its controller is told to see to that.
        restricted = {"securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}}
        patch |= {"initContainers": [{"name": "init", **restricted}], "containers": [{"name": "wait", **restricted}]}
    return json.dumps(patch)


def time_is_left(deadline_seconds: int) -> str:
    """Argo 3 makes no pod for a step that begins at the flow's deadline, and may wait for it for ever, mutex held."""
    return f"{{{{workflow.duration}}}} < {deadline_seconds - _LEAST_SECONDS_LEFT}"


def _task(step: Step, container: Container, before: Step | None, shards: int, deadline_seconds: int) -> Task:
    ended = (f"{before.name}.{result}" for result in ("Succeeded", "Failed", "Errored")) if before else ()
    return Task(
        name=step.name,
        template=container,
        depends=" || ".join(ended) or None,
        when=time_is_left(deadline_seconds) if before else None,
        with_sequence=argo.Sequence(count=argo.IntOrString(shards)) if step.sharded else None,
        arguments=[Parameter(name="shard", value="{{item}}")] if step.sharded else None,
    )


def _container(step: Step, installation: Installation) -> Container:
    token = argo.SecretKeySelector(name=f"{installation.name}-token", key="token")
    shard = argo.EnvVar(name="R4_SHARD", value=f"{{{{inputs.parameters.shard}}}}/{installation.shards}")
    variables = sorted(installation.environment.items())
    return Container(
        name=step.name,
        image=installation.image(step.image),
        image_pull_policy="IfNotPresent",
        command=list(step.command),
        inputs=[Parameter(name="shard")] if step.sharded else None,
        env=[
            # Kubernetes reads $$ as $, and $(NAME) as another variable.
            *(argo.EnvVar(name=name, value=value.replace("$", "$$")) for name, value in variables),
            argo.EnvVar(name="R4_TOKEN", value_from=argo.EnvVarSource(secret_key_ref=token)),
            *([shard] if step.sharded else []),
        ],
        volume_mounts=[argo.VolumeMount(name=name, mount_path=f"/{name}") for name in (*_CLAIMS, "tmp")],
        resources=argo.ResourceRequirements(
            requests={"cpu": argo.Quantity("100m"), "memory": argo.Quantity(f"{step.memory_mib}Mi")},
            limits={
                "cpu": argo.Quantity(str(CORES)),
                "memory": argo.Quantity(f"{step.memory_mib * _MEMORY_LIMIT_FACTOR}Mi"),
            },
        ),
        security_context=argo.SecurityContext(
            allow_privilege_escalation=False,
            read_only_root_filesystem=True,
            capabilities=argo.Capabilities(drop=["ALL"]),
        ),
        active_deadline_seconds=step.deadline_seconds,
        retry_strategy=argo.RetryStrategy(
            limit=argo.IntOrString(RETRIES),
            retry_policy="Always",
            backoff=argo.Backoff(duration=f"{FIRST_BACKOFF_SECONDS}s", factor=argo.IntOrString(BACKOFF_FACTOR)),
        ),
    )


def _claim(name: str, volume: str) -> argo.Volume:
    source = argo.PersistentVolumeClaimVolumeSource(claim_name=f"{name}-{volume}")
    return argo.Volume(name=volume, persistent_volume_claim=source)
