"""The first release's store, brought up to today's format."""

import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from dataclasses import replace
from itertools import count

import pytest

from r4_common.settings import Settings
from r4_knowledge import migrations
from r4_knowledge.migrations import FORMAT, STEPS, Step, newest_format, tables_of
from r4_knowledge.opening import connect_store, open_store
from r4_knowledge.store import transfer
from r4_knowledge.store.base import StoreError
from r4_knowledge.tables import FEEDS, SHOWINGS, TABLES
from support.commands import R4, r4
from support.stored import STORED, unpack_home

# Ends without any clean-up, as a kill does, after that many writes.
KILLED = """
import os, sys
from r4_common.settings import Settings
from r4_knowledge import migrations, opening
from r4_knowledge.store import lease

lease.SECONDS = 0.5
store, left = opening.connect_store(Settings.from_environment()), int(sys.argv[1])

def then_die(write):
    def counted(*arguments):
        global left
        write(*arguments)
        if not (left := left - 1):
            os._exit(9)
    return counted

for name in ("keep_copy", "create", "put", "amend"):
    setattr(store, name, then_die(getattr(store, name)))
migrations.migrate(store, Settings.from_environment())
"""


@pytest.fixture
def first_release(either_store, home, monkeypatch, tmp_path):
    """Returns a function that puts the store back as that release left it."""
    unpack_home(1, home, monkeypatch)
    settings = Settings.from_environment()
    shutil.copy(home / "knowledge.sqlite", tmp_path / "released.sqlite")
    with tarfile.open(STORED / "format-1" / "backup.tar.gz") as archive:
        dumps = {name: archive.extractfile(name).read() for name in archive.getnames() if name.startswith("tables/")}

    def put_back():
        for path in home.glob("knowledge.*"):
            path.unlink()
        if not settings.mongodb_uri:
            shutil.copy(tmp_path / "released.sqlite", home / "knowledge.sqlite")
            return
        with closing(connect_store(settings)) as store:
            for table in (FORMAT, *tables_of(1)):
                store.delete(table, {})
                (tmp_path / "dump").write_bytes(dumps.get(f"tables/{table.name}.jsonl", b""))
                if table.name not in ("vectors", "bodies"):  # no step reads them
                    transfer.load(store, table, tmp_path / "dump")
            store.put(FORMAT, [{"name": "knowledge", "version": 1}])

    put_back()
    return put_back


def everything():
    with open_store(Settings.from_environment()) as store:
        return {table.name: store.find(table, {}, order=table.key) for table in TABLES}


def test_every_showing_becomes_a_row(first_release):
    answers = json.loads((STORED / "format-1" / "answers.json").read_text())["answers"]
    before = sorted(moment for row in answers["users export default"]["reading"] for moment in row["shown_at"])
    assert len(before) == 480
    assert sorted(row["shown_at"] for row in everything()[SHOWINGS.name]) == before


def test_a_kill_after_any_write_loses_nothing(first_release):
    expected = everything()
    for writes in count(1):
        first_release()
        status = subprocess.run([sys.executable, "-c", KILLED, str(writes)]).returncode
        assert everything() == expected
        if status != 9:
            break
    assert status == 0 and writes > 5


def test_of_processes_that_start_at_once_one_migrates(first_release):
    expected = everything()
    first_release()
    started = [subprocess.Popen([*R4, "top"], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) for _ in range(3)]
    logs = b"".join(process.communicate()[1] for process in started)
    assert [process.returncode for process in started] == [0, 0, 0], logs
    assert logs.count(b"Migrating the store") == 1
    assert everything() == expected


def test_sqlite_is_copied_first_and_erasure_takes_the_copy(home, monkeypatch):
    unpack_home(1, home, monkeypatch)
    r4("top")
    copy = home / "knowledge.format-1.sqlite"
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("SELECT * FROM format").fetchall() == [("knowledge", 1)]
        assert database.execute("SELECT count(*) FROM impressions WHERE shown_at != '[]'").fetchone()[0] > 100
    assert copy.stat().st_mode & 0o077 == 0
    r4("users", "erase", "second", "--yes")
    assert not copy.exists()


def test_a_new_column_reaches_stored_rows_and_the_older_server_stops_writing(either_store, settings, monkeypatch):
    wider = replace(FEEDS, columns={**FEEDS.columns, "icon": "none"})
    with open_store(settings) as older:
        older.put(FEEDS, [{"url": "a"}])
        with monkeypatch.context() as later:
            later.setattr(migrations, "TABLES", [wider if table is FEEDS else table for table in TABLES])
            later.setitem(STEPS, newest_format() + 1, Step())
            with open_store(settings) as newer:
                newer.put(wider, [{"url": "b", "icon": "b.png"}])
                assert newer.find(wider, {}, ["icon"], ["url"]) == [{"icon": "none"}, {"icon": "b.png"}]
        with pytest.raises(StoreError, match="Upgrade R4"):
            older.put(FEEDS, [{"url": "c"}])
    with pytest.raises(StoreError, match=f"format {newest_format() + 1}.*Upgrade R4"), open_store(settings):
        pass


def test_tables_change_only_with_a_step(home, monkeypatch):
    """If this fails, add a step to `migrations.STEPS`, and a fixture with tests/stored/make.py."""
    unpack_home(newest_format(), home, monkeypatch)
    with closing(sqlite3.connect(home / "knowledge.sqlite")) as database:
        for table in TABLES:
            stored = database.execute("SELECT name FROM pragma_table_info(?)", [table.name])
            assert {name for (name,) in stored} == set(table.columns), table.name
