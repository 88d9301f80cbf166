"""Stands in for a kubelet and for Argo's controller, with Linux namespaces.

A container gets its manifest's command, variables, user and mounts, word for word, on a read-only root.
All share one private network with no way out, in which a Service's name leads to loopback.
"""

import re
import subprocess
import tempfile
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

from support import images
from support.helm import of_kind, pods
from support.services import program, running, wait_until

_SYSTEM_FOLDERS = ("/bin", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl", "/lib", "/lib64", "/sys", "/usr")


class Node:
    def __init__(self, folder, manifests, network_holder, started):
        self.folder = folder
        self.manifests = manifests
        self.pods = pods(manifests)
        self._started = started
        self._enter_network = [program("nsenter"), f"--target={network_holder}", "-U", "-n", "--preserve-credentials"]
        (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(of_kind(manifests, 'Service'))}\n")
        (folder / "passwd").write_text("r4:x:1000:1000::/data:/bin/sh\n")

    def claim(self, name):
        assert ("PersistentVolumeClaim", name) in self.manifests
        path = self.folder / "claims" / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def secret(self, name, key):
        return b64decode(self.manifests["Secret", name]["data"][key]).decode()

    def on_network(self, *command):
        return [*self._enter_network, *map(str, command)]

    def start(self, name, command):
        """Until the node ends, with its output in `<name>.log`."""
        return self._started.enter_context(running(command, self.folder / f"{name}.log"))

    def container(self, pod_name, command=None, parameters=None):
        """The command line that runs the pod's container, or another command in its place."""
        spec = self.pods[pod_name]["spec"]
        (container,) = spec["containers"]
        assert container["securityContext"]["readOnlyRootFilesystem"] and not container.get("envFrom")
        user, group = (spec["securityContext"][key] for key in ("runAsUser", "runAsGroup"))
        options = ["--unshare-user", "--uid", user, "--gid", group, "--die-with-parent", "--clearenv"]
        options += ["--unshare-pid", "--as-pid-1", "--proc", "/proc", "--dev", "/dev"]
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        for mount in container["volumeMounts"]:
            options += ["--bind", self._volume(volumes[mount["name"]]), mount["mountPath"]]
        options += self._image(container["image"])
        for variable in container["env"]:
            options += ["--setenv", variable["name"], self.value(variable, parameters)]
        command = command or container["command"]
        return self.on_network(program("bwrap"), *options, "--remount-ro", "/", "--chdir", "/", "--", *command)

    def run(self, pod_name, command=None, parameters=None):
        """Returns what it prints. Any failure is the test's."""
        done = subprocess.run(self.container(pod_name, command, parameters), capture_output=True, text=True)
        assert done.returncode == 0, f"{pod_name}: {done.stdout}{done.stderr}"
        return done.stdout

    def run_workflow(self, name):
        """The tasks in the DAG's order, a sequence's side by side. Returns the output of each pod, by task."""
        workflow = self.manifests["CronWorkflow", name]["spec"]["workflowSpec"]
        (dag,) = (template["dag"] for template in workflow["templates"] if template["name"] == workflow["entrypoint"])
        tasks = {task["name"]: task for task in dag["tasks"]}
        waits_for = {key: re.findall(r"([\w-]+)\.Succeeded", task.get("depends", "")) for key, task in tasks.items()}
        return {key: self._run_task(name, tasks[key]) for key in TopologicalSorter(waits_for).static_order()}

    def _run_task(self, workflow, task):
        def run(item):
            given = task.get("arguments", {}).get("parameters", [])
            parameters = {each["name"]: each["value"].replace("{{item}}", str(item)) for each in given}
            return self.run(f"{workflow}-{task['template']}", parameters=parameters)

        with ThreadPoolExecutor() as pool:
            return list(pool.map(run, range(task.get("withSequence", {}).get("count", 1))))

    def value(self, variable, parameters=None):
        if "valueFrom" in variable:
            return self.secret(**variable["valueFrom"]["secretKeyRef"])
        text = re.sub(r"\{\{inputs\.parameters\.(\w+)\}\}", lambda found: parameters[found[1]], variable["value"])
        return text.replace("$$", "$")

    def _volume(self, volume):
        if "emptyDir" in volume:
            return tempfile.mkdtemp(dir=self.folder)
        return self.claim(volume["persistentVolumeClaim"]["claimName"])

    def _image(self, reference):
        target = Path(reference).name.partition(":")[0]
        if target == "mongo":
            binaries = Path(program("mongod")).parent
            options = ["--ro-bind", binaries.parent, binaries.parent]
        else:
            binaries, environment = "/opt/r4/bin", tempfile.mkdtemp(dir=self.folder)
            images.make_environment(target, Path(environment))
            options = ["--ro-bind", environment, "/opt/r4"]
        for path in (*_SYSTEM_FOLDERS, *images.PYTHON_FOLDERS):
            options += ["--ro-bind-try", path, path]
        for name in ("hosts", "passwd"):
            options += ["--ro-bind", self.folder / name, f"/etc/{name}"]
        return [*options, "--setenv", "PATH", f"{binaries}:/usr/bin:/bin"]


@contextmanager
def node_for(manifests, folder):
    pid_file = folder / "network.pid"
    isolated = [program("bwrap"), "--unshare-user", "--uid", 0, "--gid", 0, "--unshare-net", "--dev-bind", "/", "/"]
    with ExitStack() as started:
        hold = ["sh", "-c", 'echo $$ > "$0" && exec sleep infinity', pid_file]
        holder = started.enter_context(running([*isolated, "--die-with-parent", *hold], folder / "network.log"))
        wait_until(lambda: holder.poll() is not None or (pid_file.exists() and pid_file.read_text()), "a network")
        assert holder.poll() is None, (folder / "network.log").read_text()
        yield Node(folder, manifests, int(pid_file.read_text()), started)
