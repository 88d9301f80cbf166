"""A build as files: vav's text, llr's Solr documents, and the graph's lists joined with metadata."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from r4_collab.answering import make_query
from r4_collab.build import Build
from r4_collab.exports.solr import documents, link_fields
from r4_collab.metadata import Metadata
from r4_collab.model import Recommendation
from r4_collab.models.graph import Graph
from r4_collab.models.llr import Llr
from r4_collab.models.vav import Vav
from r4_collab.parsing.files import locate
from r4_common.batches import batches
from r4_common.console import progress
from r4_common.errors import R4Error
from r4_common.files import replacing

RowFormat: TypeAlias = Literal["jsonl", "parquet"]

_RESULT = [("item", pa.string()), ("score", pa.float64()), ("reason", pa.string()), ("rank", pa.int32())]
_RESULT.append(("metadata", pa.string()))


def export_files(build: Build, models: Sequence[str], metadata: Metadata, folder: str, form: RowFormat) -> list[str]:
    """Returns the names of the files."""
    names = []
    if "vav" in models:
        names.append("vav.txt")
        with writing_text(f"{folder}/{names[-1]}") as file:
            file.writelines(vav_lines(build.typed(Vav)))
    if "llr" in models:
        names.append("item-links.csv")
        llr = build.typed(Llr)
        rows = (list(document.values()) for document in documents(llr))
        write_documents(f"{folder}/{names[-1]}", link_fields(llr), rows)
    if "graph" in models:
        names += [f"graph-items.{form}", f"graph-users.{form}"]
        _write_rows(f"{folder}/{names[-2]}", ["source_item"], _neighbour_rows(build.typed(Graph), metadata), form)
        _write_rows(f"{folder}/{names[-1]}", ["user", "list"], _user_rows(build, metadata), form)
    if not names:
        raise R4Error("The latest build has none of llr, vav and graph. Run `r4 collab build` with one of them.")
    return names


def vav_lines(vav: Vav) -> Iterator[str]:
    items = vav.catalog.items
    for item, others, degrees in vav.links.rows():
        pairs = zip(others.tolist(), degrees.tolist(), strict=True)
        yield items[item] + "\t" + " ".join(f"{_word(items[other])} {degree:.0f}" for other, degree in pairs) + "\n"


def write_documents(address: str, fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """CSV for Solr. A row is an id and a list of ids for each field."""
    with writing_text(address) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", *fields])
        writer.writerows([key, *(" ".join(map(_word, ids)) for ids in lists)] for key, *lists in rows)


def _word(item: str) -> str:
    """An id among others that spaces separate. It is quoted as in CSV if need be, which Solr undoes."""
    return '"' + item.replace('"', '""') + '"' if " " in item or '"' in item else item


@contextmanager
def _writing(address: str) -> Iterator[IO[bytes]]:
    system, path = locate(address)
    if system.type_name == "local":
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            yield file
    else:
        system.create_dir(path.rpartition("/")[0])
        with system.open_output_stream(path) as stream:
            yield stream


@contextmanager
def writing_text(address: str) -> Iterator[IO[str]]:
    with _writing(address) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        yield text


def _joined(results: list[Recommendation], metadata: Metadata, **keys: str) -> Iterator[dict[str, Any]]:
    for rank, (item, score, _, reason) in enumerate(results, 1):
        yield {**keys, "item": item, "score": score, "reason": reason, "rank": rank, "metadata": metadata.get(item, {})}


def _neighbour_rows(graph: Graph, metadata: Metadata) -> Iterator[dict[str, Any]]:
    items = graph.catalog.items
    for item, others, strengths in graph.links.rows():
        pairs = zip(others.tolist(), strengths.tolist(), strict=True)
        results = [Recommendation(items[other], score, "graph", f"near {items[item]}") for other, score in pairs]
        yield from _joined(results, metadata, source_item=items[item])


def _user_rows(build: Build, metadata: Metadata) -> Iterator[dict[str, Any]]:
    with progress("writing users' lists", len(build.data.user_ids)) as advance:
        for user in build.data.user_ids.to_pylist():
            for name, results in build.typed(Graph).lists(make_query(user, build.data.events_of(user), None)).items():
                yield from _joined(results, metadata, user=user, list=name)
            advance(1)


def _write_rows(address: str, keys: list[str], rows: Iterable[dict[str, Any]], form: RowFormat) -> None:
    if form == "jsonl":
        with writing_text(address) as text:
            text.writelines(json.dumps(row) + "\n" for row in rows)
        return
    schema = pa.schema([*((key, pa.string()) for key in keys), *_RESULT])
    with _writing(address) as file, pq.ParquetWriter(file, schema) as writer:
        for batch in batches(rows, 100_000):
            writer.write_table(
                pa.Table.from_pylist([row | {"metadata": json.dumps(row["metadata"])} for row in batch], schema)
            )
