"""A server that fails on cue, and a home that can be put back as it was before any stage."""

import asyncio
import json
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from itertools import count

import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from r4_common import clock, keys
from r4_common.gate import read_gate
from r4_common.knowledge import connect
from r4_common.settings import Settings
from r4_knowledge import tables
from r4_knowledge.index import segments
from r4_knowledge.opening import open_store
from r4_knowledge.rules import indexing
from r4_knowledge.tables import TABLES
from r4_recall.files import read_recall_file
from r4_server.app import knowledge_app
from support.knowledge import serving
from support.launcher import STAGES, Launcher
from support.nodes import look_at, volume_variables
from support.packages import read_entries


@dataclass
class Fault:
    """`kind` is `kill`, `error` or `silence`. It strikes the requests in `numbers`, counted from 0."""

    kind: str
    numbers: range
    after_the_effect: bool = False


class FaultyServer:
    def __init__(self, app, kill):
        self.app, self.kill = app, kill
        self.fault, self.requests = None, []

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        fault, number = self.fault, len(self.requests)
        self.requests.append((scope["method"], scope["path"]))
        if not fault or number not in fault.numbers:
            return await self.app(scope, receive, send)
        if fault.after_the_effect:
            await self.app(scope, receive, _lose)
        else:
            await Request(scope, receive).body()
        if fault.kind == "error":
            return await PlainTextResponse("Internal Server Error", 500)(scope, receive, send)
        if fault.kind == "kill":
            await asyncio.to_thread(self.kill, once_started=True)
        while (await receive())["type"] != "http.disconnect":
            pass
        return None


async def _lose(_message):
    pass


class Roughly(tuple):
    def __eq__(self, other):
        return list(self) == pytest.approx(list(other), rel=1e-5)


class World(ExitStack):
    def __init__(self, folder, now, mounts=()):
        """`mounts` are views of one shared folder, which then holds the volumes. Each run takes the next view."""
        super().__init__()
        self.folder, self.now, self.home = folder, now, folder / "home"
        self._mounts, self._runs, self._restores = mounts or [folder], count(), count(1)
        self._volumes_name = "volumes-0"
        self.variables = {"R4_HOME": str(self.home), "R4_NOW": str(now), "R4_EXTRACTOR_WORKERS": "1"}
        self.variables |= volume_variables(self.volumes)
        self.enter_context(clock.set_to(now))
        self.launcher = self.enter_context(Launcher())
        self._store = self.enter_context(ExitStack())
        settings = Settings.from_environment(self.variables)
        self._app = knowledge_app(settings, self._store.enter_context(open_store(settings)))
        self.server = FaultyServer(self._app, self.launcher.kill)
        self.variables["KNOWLEDGE_BASE_API_URL"] = self.enter_context(serving(self.server))
        self.knowledge = connect(Settings.from_environment(self.variables))

    @property
    def volumes(self):
        return self._mounts[0] / self._volumes_name

    def run(self, stage, fault=None, variables=None, copies=1, **options):
        """The exit status and output of each copy of `python -m r4_<stage>`."""
        self.server.fault, self.server.requests = fault, []
        try:
            return self.launcher.run(
                [f"r4_{stage}"], [self._next_node() | (variables or {}) for _ in range(copies)], **options
            )
        finally:
            self.server.fault = None

    def run_on_a_filling_disk(self, stage, room):
        """`r4 <stage>`, which opens the store itself. Its log of writes may grow by `room` bytes."""
        most = (self.home / "knowledge.sqlite-wal").stat().st_size + room
        alone = self._next_node() | {"KNOWLEDGE_BASE_API_URL": ""}
        return self.launcher.run(["r4_cli", stage], [alone], most_file_bytes=most)[0]

    def save(self, name):
        self._copy(self.home, self.folder / name)
        self.volumes.mkdir(exist_ok=True)
        shutil.copytree(self.volumes, self.folder / f"{name}-volumes")

    def restore(self, name):
        """The volumes get a new name, so that no mount remembers what an earlier run left."""
        self._copy(self.folder / name, self.home)
        self._volumes_name = f"volumes-{next(self._restores)}"
        shutil.copytree(self.folder / f"{name}-volumes", self.volumes)
        self.variables |= volume_variables(self.volumes)
        self.knowledge = connect(Settings.from_environment(self.variables))

    def state(self):
        """All that is stored, and which gates are open, without what differs between any two runs."""
        store = self._app.state.store
        state = {
            table.name: sorted((_lasting(row) for row in store.find(table, {}) if not _is_token(row)), key=repr)
            for table in TABLES
            if table not in (tables.COUNTERS, tables.REPORTS, tables.SEGMENTS, tables.POSTINGS, tables.UNINDEXED)
        }
        # How the index is cut into segments depends on when it was written.
        indexing.catch_up(store)
        documents = segments.documents_in(*store.find(tables.SEGMENTS, {}))
        state["indexed"] = set(documents["digest"][~documents["deleted"]].tolist())
        files = (path for path in self.volumes.rglob("*") if path.is_file() and path.suffix not in (".lock", ".tmp"))
        for path in files:
            if path.suffix == ".zlib":
                # An article may be packaged twice. Recall keeps it once.
                entries = read_entries(path, "").entries
                state.setdefault("packaged", set()).update(entry.SerializeToString() for entry in entries)
            elif path.suffix == ".recall":
                # A score's last bit depends on where in a matrix product it was worked out.
                recalled = read_recall_file(path).entries
                state[f"points in {path.name}"] = Roughly(entry.recall_point for entry in recalled)
                state[path.name] = [(entry.url, entry.title, entry.embedding) for entry in recalled]
            elif path.name == "scan.json":
                state[path.name] = json.loads(path.read_text())["scan"]["packages"]
            else:
                state[str(path.relative_to(self.volumes))] = path.read_bytes()
        return state | {"open gates": [stage for stage in STAGES if self._is_open(stage)]}

    def _next_node(self):
        """Every mount has just seen the files, so what the run replaces is out of date on the others."""
        views = [mount / self._volumes_name for mount in self._mounts]
        for view in views:
            look_at(view)
        return self.variables | volume_variables(views[next(self._runs) % len(views)])

    def _is_open(self, stage):
        gate = import_module(f"r4_{stage}.stage").STAGE.gate
        shared = gate.shared_inputs(self.knowledge.settings) if gate.shared_inputs else None
        return read_gate(stage, gate, self.knowledge, shared).is_open

    def _copy(self, source, target):
        self._store.close()
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)
        self._reopen()

    def _reopen(self):
        self._app.state.store = self._store.enter_context(open_store(self.knowledge.settings))


def _is_token(row):
    return row.get("key", "").startswith((keys.revision(""), keys.seen("")))


def _lasting(row):
    lasting = {name: value for name, value in sorted(row.items()) if name != "integer_id"}
    if "packaged_for" in row:
        # Listings are numbered as their feeds happen to answer.
        lasting["number"] = row["number"] > 0
    if row.get("key") == "r4_list_basis":
        # It ends in a random name for the ranking.
        lasting["value"] = json.loads(row["value"])[:-1]
    return lasting
