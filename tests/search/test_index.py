"""The index against SQLite's FTS5, over random histories of writes, some of them cut short."""

import random
import sqlite3
from contextlib import closing, suppress
from itertools import count

import numpy as np
import pytest

from r4_common import words
from r4_knowledge.index import scoring, segments
from r4_knowledge.index.segments import Document
from r4_knowledge.opening import open_store
from r4_knowledge.rules import indexing
from r4_knowledge.rules.articles import entry_id
from r4_knowledge.store.base import StoreError
from r4_knowledge.tables import POSTINGS, SEGMENTS
from support.stocking import deliver

WORDS = [f"w{number}" for number in range(300)]
WEIGHTS = [1 / rank for rank in range(1, 301)]


def text(chance, longest):
    return " ".join(chance.choices(WORDS, WEIGHTS, k=chance.randrange(longest)))


def found(store, query):
    return sorted(scoring.best(store, words.query(query), lambda documents, _: np.ones(len(documents), bool)))


def write(store, text_of, entries=()):
    documents = [Document(entry, "feed", 0, title, (body,)) for entry, (title, body) in text_of.items()]
    segments.replace(store, [*text_of, *entries], documents)


@pytest.fixture
def store(either_store, settings):
    with open_store(settings) as store:
        yield store


def test_it_finds_what_fts5_finds_after_edits_deletions_and_merges(store, monkeypatch):
    monkeypatch.setattr(segments, "_FULL", 2**14)
    chance, stored = random.Random(0), {}
    entries = [entry_id(f"https://a.example/{number}") for number in range(300)]
    for _ in range(60):
        changed = chance.sample(entries, chance.choice([1, 4, 4, 30]))
        written = {entry: (text(chance, 6), text(chance, 900)) for entry in changed if chance.random() < 0.8}
        stored = {entry: texts for entry, texts in stored.items() if entry not in changed} | written
        write(store, written, changed)
    assert 1 < store.count(SEGMENTS, {}) < 16
    with closing(sqlite3.connect(":memory:")) as peer:
        peer.execute("CREATE VIRTUAL TABLE texts USING fts5(entry UNINDEXED, title, text)")
        peer.executemany("INSERT INTO texts VALUES (?, ?, ?)", [(entry, *texts) for entry, texts in stored.items()])
        queries = [
            " ".join(f'"{text(chance, 3)} {chance.choice(WORDS[:30])}"' for _ in range(n % 2 + 1)) for n in range(50)
        ]
        expected = [
            sorted(entry for (entry,) in peer.execute("SELECT entry FROM texts(?)", [query])) for query in queries
        ]
    assert sum(map(bool, expected)) > 25
    assert [found(store, query) for query in queries] == expected


class CutError(Exception):
    pass


def test_a_write_that_is_cut_short_anywhere_can_be_repeated(settings, monkeypatch):
    """Each write is its own transaction here, as on MongoDB."""
    entries = [entry_id(f"https://a.example/{number}") for number in range(9)]
    with open_store(settings) as store:
        for last in count():
            for table in (SEGMENTS, POSTINGS):
                store.delete(table, {})
            write(store, dict.fromkeys(entries[:2], ("old", "")))
            for entry in entries[2:8]:
                write(store, {entry: ("old", "")})
            writes, change = count(), {entries[0]: ("new", ""), entries[8]: ("new", "")}

            def cut(writes=writes, last=last):
                if next(writes) == last:
                    raise CutError

            with monkeypatch.context() as patched, suppress(CutError):
                patched.setattr(store, "before_writing", cut)
                write(store, change)
                break
            write(store, change)
            write(store, {}, entries[2:3])
            assert (found(store, "new"), found(store, "old")) == (sorted(change), sorted([entries[1], *entries[3:8]]))
    assert last > 5


def test_a_torn_index_is_named_and_mended(settings, knowledge):
    deliver(knowledge, "walrus")
    with open_store(settings) as store:
        indexing.catch_up(store)
        store.delete(POSTINGS, {})
        with pytest.raises(StoreError, match="search index is missing"):
            found(store, "walrus")
        indexing.mend(store)
        assert len(found(store, "walrus")) == 1
