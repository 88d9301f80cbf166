"""Keeps the search index in step with the stored texts.

Each supplier's version of an article is a document of its own, and so is its page. Call `catch_up` before a search.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np

from r4_common.console import progress
from r4_common.text import visible_text
from r4_knowledge.index import segments
from r4_knowledge.index.segments import Document, Documents, Mask
from r4_knowledge.rules.articles import unpacked
from r4_knowledge.store.base import Row, Store, one_of
from r4_knowledge.tables import BODIES, ENTRIES, SEGMENTS, UNINDEXED, VERSIONS

PAGE = "page"
"""The supplier of the extracted text, which is for everyone whom the article has reached."""

_MOST_WAITING = 40
"""Articles are cheaper to index together, but the next search must index those that wait."""
_BATCH = 500
_TOLD = ["supplier", "published_at", "title", "author", "summary"]


@contextmanager
def changing(store: Store, entries: Collection[str]) -> Iterator[None]:
    """Goes around any write to these articles' texts, and is not nested."""
    with store.transaction():
        store.put(UNINDEXED, ({"entry": entry} for entry in entries))
        yield
        if entries and store.count(UNINDEXED, {}) > _MOST_WAITING:
            catch_up(store)


def catch_up(store: Store) -> None:
    """Writes only if something waits. Not within a snapshot."""
    while store.get(UNINDEXED, {}):
        _index_a_batch(store)


def mend(store: Store) -> None:
    """Indexes what the index lacks, and leaves no trace in it of texts that are gone or were edited."""
    with store.transaction():
        segments.remove_broken(store)
        stored = [(row["id"], row["supplier"]) for row in store.scan(ENTRIES, {}, ["id", "supplier"])]
        stored += [(row["entry"], row["supplier"]) for row in store.scan(VERSIONS, {}, VERSIONS.key)]
        entries = [entry for entry, _ in stored]
        keys = segments.keys(entries)
        versions = keys ^ segments.codes(supplier for _, supplier in stored)
        indexed = segments.documents_in(*store.find(SEGMENTS, {}))
        indexed = indexed[~indexed["deleted"]]
        lacking = np.flatnonzero(~np.isin(versions, indexed["key"] ^ indexed["supplier"]))
        store.put(UNINDEXED, ({"entry": entries[number]} for number in lacking))
        with progress("Indexing articles for search", store.count(UNINDEXED, {})) as advance:
            while done := _index_a_batch(store):
                advance(done)
        known = {*versions.tolist(), *(keys ^ segments.codes([PAGE])).tolist()}

        def gone(documents: Documents) -> Mask:
            return np.array([pair not in known for pair in (documents["key"] ^ documents["supplier"]).tolist()])

        segments.delete(store, gone, without_trace=True)


def _index_a_batch(store: Store) -> int:
    with store.transaction():
        if entries := [row["entry"] for row in store.find(UNINDEXED, {}, order=["entry"], limit=_BATCH)]:
            segments.replace(store, entries, list(_documents(store, entries)))
            store.delete(UNINDEXED, {"entry": one_of(entries)})
    return len(entries)


def _documents(store: Store, entries: Collection[str]) -> Iterator[Document]:
    these = {"entry": one_of(entries)}
    bodies = store.by(BODIES, "entry", these, ["feed_content", "full_content"])
    for first in store.find(ENTRIES, {"id": one_of(entries)}, ["id", *_TOLD], ["id"]):
        body = bodies.get(first["id"], BODIES.columns)
        yield _version(first | {"entry": first["id"], "feed_content": body["feed_content"]})
        if body["full_content"]:
            yield Document(first["id"], PAGE, 0, "", (visible_text(unpacked(body["full_content"])),))
    yield from map(_version, store.find(VERSIONS, these, ["entry", *_TOLD, "feed_content"], VERSIONS.key))


def _version(row: Row) -> Document:
    text = visible_text(unpacked(row["feed_content"]))
    # Most summaries are the start of the text, cut short.
    summary = "" if row["summary"].removesuffix("…") in text else row["summary"]
    return Document(row["entry"], row["supplier"], row["published_at"], row["title"], (row["author"], summary, text))
