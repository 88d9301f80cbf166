"""Keeps the index. Call everything that writes in a transaction.

A segment lays some documents end to end, and holds their postings in buckets by term. Its postings never change: a
document is deleted by a flag, and segments are written anew when they are many and small, or half deleted. A segment
counts once its own row is there, so a write that is cut short leaves at worst a document twice, which is harmless.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from r4_common.batches import batches
from r4_common.words import words
from r4_knowledge.index import postings
from r4_knowledge.store.base import Is, Row, Store, one_of
from r4_knowledge.tables import POSTINGS, SEGMENTS

# `key` and `rest` are the article's id. `title` and `length` count positions.
DOCUMENT = np.dtype(
    [
        *(("key", "<u8"), ("rest", "<u4"), ("supplier", "<u8"), ("digest", "<u8")),
        *(("published_at", "<i8"), ("title", "<u4"), ("length", "<u4"), ("deleted", "?")),
    ]
)
Documents = NDArray[np.void]
Mask = NDArray[np.bool_]
Codes = NDArray[np.uint64]

_FULL = 2**21
"""The words of a segment that is merged no more."""
_MERGED_AT_ONCE = 8
_SMALL = 2**12
_MAX_CHARACTERS = 500_000
_LEAST_LENGTH = 24
"""Of a document. It bounds how many a segment lists, since MongoDB takes 16 MB to a row."""


@dataclass(frozen=True)
class Document:
    """What one supplier says of an article."""

    entry: str
    supplier: str
    published_at: int
    title: str
    texts: tuple[str, ...]

    @cached_property
    def digest(self) -> int:
        return code("\0".join([self.entry, self.supplier, str(self.published_at), self.title, *self.texts]))


def code(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def codes(texts: Iterable[str]) -> Codes:
    return np.fromiter(map(code, texts), np.uint64)


def keys(entries: Iterable[str]) -> Codes:
    return np.frombuffer(bytes.fromhex("".join([entry[:16] for entry in entries])), ">u8").astype(np.uint64)


def entry_of(document: np.void) -> str:
    return f"{document['key']:016x}{document['rest']:08x}"


def documents_in(*segments: Row) -> Documents:
    return np.frombuffer(b"".join(segment["documents"] for segment in segments), DOCUMENT)


def bucket_id(segment: Row, bucket: int) -> str:
    return f"{segment['segment']}/{bucket}"


def replace(store: Store, entries: Collection[str], documents: Sequence[Document]) -> None:
    """Makes these the only documents of those articles. One that has not changed stays where it is."""
    changed, wanted = keys(entries), np.array([document.digest for document in documents], np.uint64)
    kept = set()

    def outdated(stored: Documents) -> Mask:
        theirs = np.isin(stored["key"], changed)
        kept.update(stored["digest"][theirs & ~stored["deleted"]].tolist())
        theirs[theirs] = ~np.isin(stored["digest"][theirs], wanted)
        return theirs

    delete(store, outdated)
    new = (_laid_out(document) for document in documents if document.digest not in kept)
    for batch in batches(new, _FULL, lambda laid_out: len(laid_out[1])):
        rows, texts = zip(*batch, strict=True)
        _save(store, np.array(list(rows), DOCUMENT), postings.of([word for text in texts for word in text]))
    while crowded := _crowded(store):
        _merge(store, store.find(SEGMENTS, {"segment": one_of(crowded)}, order=["segment"]))


def delete(store: Store, chosen: Callable[[Documents], Mask], without_trace: bool = False) -> None:
    """`without_trace` also takes out the postings of all that was deleted before."""
    for segment in store.find(SEGMENTS, {}, order=["segment"]):
        stored = documents_in(segment)
        deleted = stored["deleted"] | chosen(stored)
        if not deleted.any():
            continue
        documents = stored.copy()
        documents["deleted"] = deleted
        left: Row = {"documents": documents.tobytes(), "words": int(documents["length"][~deleted].sum())}
        if without_trace or 2 * left["words"] < documents["length"].sum():
            _merge(store, [segment | left])
        elif left["words"] != segment["words"]:
            store.amend(SEGMENTS, [{"segment": segment["segment"]} | left])


def remove_broken(store: Store) -> None:
    """Postings without their segment, and segments without all their postings."""
    stored = store.count_by(POSTINGS, "segment", {})
    segments = store.find(SEGMENTS, {}, ["segment", "bucket_bits"])
    whole = [row["segment"] for row in segments if stored.get(row["segment"]) == 2 ** row["bucket_bits"]]
    for table in (SEGMENTS, POSTINGS):
        store.delete(table, {"segment": Is("not in", whole)})


def _laid_out(document: Document) -> tuple[tuple[int, ...], list[str]]:
    title = words(document.title[:_MAX_CHARACTERS])
    text = [*title, postings.GAP]
    for part in document.texts:
        text += [*words(part[:_MAX_CHARACTERS]), postings.GAP]
    text += [postings.GAP] * (_LEAST_LENGTH - len(text))
    ids = int(document.entry[:16], 16), int(document.entry[16:], 16), code(document.supplier), document.digest
    return (*ids, document.published_at, len(title), len(text), False), text


def _save(store: Store, documents: Documents, found: postings.Postings) -> str:
    # Named by its content, so that a repeated write lands on the same rows.
    name, bits = hashlib.sha256(documents.tobytes()).hexdigest()[:16], postings.bucket_bits(found)
    segment = {"segment": name, "bucket_bits": bits, "words": int(documents["length"].sum())}
    buckets = enumerate(postings.encoded(found, bits))
    store.put(POSTINGS, ({"bucket": bucket_id(segment, number), "segment": name} | row for number, row in buckets))
    store.put(SEGMENTS, [segment | {"documents": documents.tobytes()}])
    return name


def _crowded(store: Store) -> list[str]:
    """Segments of about one size, so that a word is written again only a few times in its life."""
    alike = defaultdict(list)
    for row in store.find(SEGMENTS, {"words": Is("<", _FULL)}, ["segment", "words"], ["words", "segment"]):
        alike[(max(row["words"], _SMALL).bit_length() - 1) // 3].append(row)
    for rows in alike.values():
        if len(rows) >= _MERGED_AT_ONCE:
            return [row["segment"] for row in next(batches(rows, 2 * _FULL, lambda row: row["words"]))]
    return []


def _merge(store: Store, segments: Sequence[Row]) -> None:
    parts, length, old = [], 0, {segment["segment"] for segment in segments}
    for segment in (segment for segment in segments if segment["words"]):
        documents = documents_in(segment)
        stays = np.repeat(~documents["deleted"], documents["length"])
        moved_to = np.cumsum(stays, dtype=np.uint64) + np.uint64(length) - np.uint64(1)
        for found in map(postings.decoded, store.find(POSTINGS, {"segment": segment["segment"]})):
            positions = found & postings.POSITION
            parts.append((found - positions + moved_to[positions])[stays[positions]])
        length += segment["words"]
    if parts:
        documents = documents_in(*segments)
        old.discard(_save(store, documents[~documents["deleted"]], np.concatenate(parts)))
    for table in (SEGMENTS, POSTINGS):
        store.delete(table, {"segment": one_of(old)})
