"""The chart, installed as the docs do it: as `r4`, in the namespace `r4`."""

import json
import os
import shutil
import tempfile
import time
from base64 import b64decode
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from r4_workflows.flows import FLOWS
from support.helm import CHART, CommandError, call
from support.real_cluster.argo import Workflow
from support.services import wait_until

BY_HAND = {"flows": {flow.name: {"suspend": True} for flow in FLOWS}}
_VOLUMES = ("juicefs", "nfs", "mongodb")


def eventually(condition, what, seconds=600):
    """Each look starts a kubectl, so it leaves the cores to the pods in between."""
    return wait_until(lambda: condition() or time.sleep(2), what, seconds)


class Release:
    def __init__(self, node, folder):
        self.node, self.folder = node, folder

    def kubectl(self, *arguments, stdin=None):
        return self.node.kubectl("-n", "r4", *arguments, stdin=stdin)

    def argo(self, *arguments, stdin=None):
        return call("argo", "-n", "r4", *arguments, stdin=stdin, env=self.node.env)

    def r4(self, *arguments):
        return self.kubectl("exec", "deploy/r4-server", "--", "r4", *arguments)

    def top(self, reader="default"):
        return json.loads(self.r4("top", "--json", "-n", 1000, "--user", reader))

    def extracted(self):
        """The addresses of the default reader's list, stories that are folded under another included."""
        entries = [entry for entry in self.top() if entry["extracted"]]
        return sorted(each["url"] for entry in entries for each in (entry, *entry["other_sources"]))

    def articles_read(self):
        return sum(reader["read"] for reader in json.loads(self.r4("users", "list", "--json")))

    def token(self):
        return b64decode(self.node.get("secret", "r4-token", "-n", "r4")["data"]["token"]).decode()

    def metrics(self):
        """From (name, stage, shard) to the value, through the Service."""
        address = self.node.get("service", "r4-server", "-n", "r4")["spec"]["clusterIP"]
        reply = httpx.get(f"http://{address}:3010/metrics", headers={"Authorization": f"Bearer {self.token()}"})
        samples = (each for family in text_string_to_metric_families(reply.text) for each in family.samples)
        return {(each.name, each.labels.get("stage"), each.labels.get("shard")): each.value for each in samples}

    def install(self, values, chart=CHART):
        self.node.apply_chart("install", "r4", "r4", values, chart=chart)
        self.node.publish_services()

    def upgrade(self, values):
        self.node.apply_chart("upgrade", "r4", "r4", values, "--reuse-values")

    def wait_for_server(self):
        for name in ("r4-mongodb", "r4-server"):
            self.kubectl("rollout", "status", "--timeout=10m", f"deploy/{name}")
        label = "app.kubernetes.io/component=server"
        eventually(
            lambda: not any("deletionTimestamp" in pod["metadata"] for pod in self.pods(label)), "old pods to go"
        )

    def pods(self, label):
        return self.node.get("pods", "-n", "r4", "-l", label)["items"]

    def workflows(self, flow):
        label = f"workflows.argoproj.io/cron-workflow=r4-{flow}"
        return [Workflow(item) for item in self.node.get("workflows", "-n", "r4", "-l", label)["items"]]

    def workflow(self, name):
        return Workflow(self.node.get("workflow", "-n", "r4", name))

    def submit(self, flow):
        if "schedule" in self._cron(flow):
            # The CLI of Argo 4 drops the singular `mutex`, and conda-forge has no older one.
            return self.create(self.manifest(flow))
        return self.argo("submit", "--from", f"cronwf/r4-{flow}", "-o", "name").strip()

    def manifest(self, flow):
        """The workflow that a submit would make."""
        made = json.loads(self.argo("submit", "--from", f"cronwf/r4-{flow}", "--dry-run", "-o", "json"))
        return made | {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Workflow",
            "spec": self._cron(flow)["workflowSpec"],
        }

    def create(self, manifest):
        return json.loads(self.kubectl("create", "-f", "-", "-o", "json", stdin=json.dumps(manifest)))["metadata"][
            "name"
        ]

    def _cron(self, flow):
        return self.node.get("cronworkflow", "-n", "r4", f"r4-{flow}")["spec"]

    def when(self, name, condition, what):
        return eventually(lambda: condition(workflow := self.workflow(name)) and workflow, f"{name} {what}")

    def ended(self, name):
        return self.when(name, lambda workflow: workflow.has_ended, "to end")

    def run(self, *flows):
        """Each must succeed. Returns the summaries of the last, by step."""
        for flow in flows:
            workflow = self.ended(self.submit(flow))
            assert workflow.phase == "Succeeded", f"{workflow}\n{self.log(workflow.name)}"
        return self.summaries(workflow.name)

    def log(self, name):
        return self.kubectl("logs", "-l", f"workflows.argoproj.io/workflow={name}", "-c", "main", "--tail=-1")

    def summaries(self, name):
        found = {}
        for line in self.log(name).splitlines():
            if line.startswith('{"stage"'):
                summary = json.loads(line)
                found.setdefault(summary["stage"], []).append(summary)
        return found

    def put_encoder(self, cache):
        """The node has no way out to the model hub."""
        give_to_pods(shutil.copytree(cache, self.folder / "nfs" / "cache"))


def give_to_pods(folder):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, 1000, 1000)


def _volume(name, folder):
    """Empty and root's, as a storage class would make it."""
    (folder / name).mkdir()
    on_the_node = {"key": "kubernetes.io/hostname", "operator": "Exists"}
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "10Gi"},
        "claimRef": {"namespace": "r4", "name": f"r4-{name}"},
        "local": {"path": str(folder / name)},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_the_node]}]}},
    }
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


@contextmanager
def namespace(node, pod_security="restricted"):
    """Yields the release, not yet installed."""
    release = Release(node, Path(tempfile.mkdtemp(dir=node.folder)))
    node.kubectl("create", "namespace", "r4")
    node.kubectl("label", "namespace", "r4", f"pod-security.kubernetes.io/enforce={pod_security}")
    node.create(*(_volume(name, release.folder) for name in _VOLUMES))
    try:
        yield release
    finally:
        with suppress(CommandError):
            (node.folder / f"{release.folder.name}.log").write_text(release.kubectl("get", "events,pods,workflows"))
        release.kubectl("delete", "cronworkflows,workflows,deployments", "--all")
        node.kubectl("delete", "namespace", "r4")
        node.kubectl("delete", "persistentvolumes", *_VOLUMES)
        shutil.rmtree(release.folder)
