"""solr-recommender's job: a folder of logs in, its tree of outputs out. It does not touch the event log."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from r4_collab.cooccurrence import Linking, Similarity, derive_acts, derive_links
from r4_collab.database import spilling_database
from r4_collab.engine import DuckDB, Engine, open_engine
from r4_collab.events import Table
from r4_collab.exports.files import write_documents
from r4_collab.links import keep_strongest
from r4_collab.numbering import number_events, require_actions
from r4_collab.options import BuildOptions, EngineName
from r4_collab.parsing import ParsedLog, read_events
from r4_collab.parsing.files import locate
from r4_collab.read_options import ReadOptions
from r4_common.errors import R4Error
from r4_common.settings import Settings

Step: TypeAlias = Literal["split", "build", "export"]

_CAPS = BuildOptions()


@dataclass(frozen=True)
class Job:
    output: str
    index_folder: str = "id-indexes"
    """Below `output`, unless it is absolute or an address."""
    temp_folder: str | None = None
    primary: str = "purchase"
    secondary: str = "view"
    recs_per_user: int = 10
    similarity: Similarity = "loglikelihood"
    cross: bool = False
    engine: EngineName = "duckdb"

    def __post_init__(self) -> None:
        if self.primary == self.secondary or "other" in (self.primary, self.secondary):
            raise R4Error("--action1 and --action2 must differ, and neither may be 'other', which names the rest.")

    @property
    def indexes(self) -> str:
        return self.index_folder if re.match(r"/|\w+://", self.index_folder) else f"{self.output}/{self.index_folder}"

    def prefs(self, action: str) -> str:
        return f"{self.output}/prefs/{_folder_name(action)}"

    @property
    def recommenders(self) -> list[tuple[str, str]]:
        """The folder of each, and the action of the histories that it takes."""
        return [("p-recs", self.primary), *([("s-recs", self.secondary)] if self.cross else [])]


def split(settings: Settings, job: Job, source: str, options: ReadOptions) -> ParsedLog:
    """Writes `id-indexes/`, `actions/` and `prefs/`."""
    parsed = read_events(source, options)
    with tempfile.TemporaryDirectory() as scratch, spilling_database(settings, Path(scratch)) as database:
        database.register("log", parsed.events.append_column("position", [np.arange(len(parsed.events))]))
        data = number_events(DuckDB(database), job.primary, Path(scratch))
    require_actions(data.catalog, [action for _, action in job.recommenders])
    for name, ids in (("users", data.user_ids), ("items", pa.array(data.catalog.items, pa.string()))):
        _write(f"{job.indexes}/{name}", pa.table({"number": np.arange(len(ids), dtype=np.int32), "id": ids}))
    named = (job.primary, job.secondary)
    for action in (*named, "other"):
        chosen = named if action == "other" else [action]
        rows, numbered = (
            pc.field("action").isin(chosen),
            pc.field("act").isin([data.catalog.action_number(a) for a in chosen]),
        )
        if action == "other":
            rows, numbered = ~rows, ~numbered
        _write(f"{job.output}/actions/{_folder_name(action)}", parsed.events.filter(rows))
        _write(job.prefs(action), data.table().filter(numbered).drop_columns("act"))
    return parsed


def build(settings: Settings, job: Job) -> None:
    """From `prefs/` to `sims/` and `recs/` below `p-recs/`, and below `s-recs/` for the cross-recommender."""
    prefs = [_read(job.prefs(action), "split") for _, action in job.recommenders]
    events = pa.concat_tables(rows.append_column("act", [np.full(len(rows), act)]) for act, rows in enumerate(prefs))
    linking = Linking(len(_read(f"{job.indexes}/users", "split")), _CAPS.max_users_per_item, similarity=job.similarity)
    local = job.temp_folder if job.temp_folder and "://" not in job.temp_folder else None
    if local:
        Path(local).mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=local) as scratch,
        open_engine(job.engine, settings, Path(scratch), job.temp_folder) as engine,
    ):
        engine.put("events", [events])
        for kind in ("users", "items"):
            engine.put(kind, [_read(f"{job.indexes}/{kind}", "split")])
        for act, (folder, _) in enumerate(job.recommenders):
            derive_acts(engine, f"acts_{act}", act, _CAPS.max_items_per_user)
            derive_links(engine, "sims", "acts_0", f"acts_{act}", linking)
            _derive_recs(engine, f"acts_{act}", job.recs_per_user)
            _save(engine, "sims", "items", "item", "linked_item", f"{job.output}/{folder}/sims")
            _save(engine, "recs", "users", "user", "item", f"{job.output}/{folder}/recs")
    if not job.cross:
        _remove(f"{job.output}/s-recs")


def export(job: Job) -> None:
    """Writes `item-links-docs/` and `user-history-docs/`, for Solr."""
    users, items = (_read(f"{job.indexes}/{kind}", "split")["id"] for kind in ("users", "items"))
    links, histories = [], []
    for folder, action in job.recommenders:
        sims = _read(f"{job.output}/{folder}/sims", "build").sort_by([("item", "ascending"), ("rank", "ascending")])
        links.append(_grouped(sims["item"], sims["linked_item"]))
        prefs = _read(job.prefs(action), "split")
        histories.append(_grouped(users.take(prefs["u"]), items.take(prefs["i"])))
    for name, fields, lists in (
        ("item-links-docs", ["b_b_links", "b_a_links"], links),
        ("user-history-docs", ["b_history", "a_history"], histories),
    ):
        write_documents(f"{job.output}/{name}/part-00000.csv", fields, _documents([*lists, {}][:2]))


def _derive_recs(engine: Engine, history: str, n: int) -> None:
    """Each user's history against the links, without what they already took the primary action on."""
    scores = f"""
        SELECT h.u AS source, sims.source AS target, round(sum(strength), 5) AS strength
        FROM {history} AS h JOIN sims ON h.i = sims.target
        WHERE h.u % {{slices}} = {{slice}}
            AND NOT EXISTS (SELECT 1 FROM events WHERE act = 0 AND events.u = h.u AND events.i = sims.source)
        GROUP BY h.u, sims.source"""
    rows = f"""
        SELECT sum(n) FROM {history}
        JOIN (SELECT target, count(*) AS n FROM sims GROUP BY target) AS c ON i = target"""
    engine.derive("recs", keep_strongest(scores, n), rows)


def _save(engine: Engine, table: str, sources: str, source: str, target: str, address: str) -> None:
    engine.derive(
        "named",
        f"""SELECT s.id AS {source}, t.id AS {target}, strength AS score, CAST(place AS INT) AS rank
        FROM {table} JOIN {sources} AS s ON s.number = source JOIN items AS t ON t.number = target""",
    )
    _remove(address)
    engine.save("named", address)


def _grouped(keys: pa.ChunkedArray, values: pa.ChunkedArray) -> dict[str, pa.ListScalar]:
    lists = pa.table([keys, values], ["key", "value"]).group_by("key", use_threads=False).aggregate([("value", "list")])
    return dict(zip(lists["key"].to_pylist(), lists["value_list"], strict=True))


def _documents(fields: Sequence[dict[str, pa.ListScalar]]) -> Iterator[list[object]]:
    for key in sorted(set().union(*fields)):
        yield [key, *(dict.fromkeys(lists[key].as_py()) if key in lists else () for lists in fields)]


def _folder_name(action: str) -> str:
    return quote(action, safe=" ").replace(".", "%2E")


def _remove(address: str) -> None:
    system, path = locate(address)
    if system.get_file_info(path).type == fs.FileType.Directory:
        system.delete_dir(path)


def _write(address: str, table: Table) -> None:
    system, path = locate(address)
    system.create_dir(path)
    pq.write_table(table, f"{path}/part-00000.parquet", filesystem=system)


def _read(address: str, step: Step) -> Table:
    system, path = locate(address)
    if system.get_file_info(path).type == fs.FileType.NotFound:
        raise R4Error(f"{address} is missing. Run the step {step!r} first, with the same options.")
    return pq.read_table(path, filesystem=system)
