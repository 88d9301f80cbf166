"""Homes that released formats stored, into which logins are written as those releases kept them."""

import json
import shutil
import sqlite3
from contextlib import closing, suppress
from itertools import count

import pytest

from r4_common import clock
from r4_common.settings import Settings
from r4_common.urls import masked, with_login
from r4_knowledge import clear_logins
from r4_knowledge.keyring import Keyring
from r4_knowledge.migrations import FORMAT, tables_of
from r4_knowledge.opening import connect_store, open_store
from r4_knowledge.rules.articles import packed
from r4_knowledge.rules.versions import feed_supplier
from r4_knowledge.store.sqlite import SqliteStore
from r4_knowledge.tables import BODIES, CONFIG, CONNECTIONS, ENTRIES, FEEDS, LISTINGS, LOGINS, SUBSCRIPTIONS, VERSIONS
from r4_protobuf_entity.entry_pb2 import RecallFile
from r4_reader.client import ReaderClient
from support.knowledge import in_process
from support.private_feed import places_with
from support.stored import STORED, holds, unpack_home

PASSWORD, IMPORT_KEY = "a-stored-password", "a-stored-import-key"
LOGIN = f"ann:{PASSWORD}"


def give_a_login(home):
    """To a feed that both readers follow. Returns its address without it."""
    with closing(sqlite3.connect(home / "knowledge.sqlite")) as database, database:
        (bare,) = database.execute("SELECT min(url) FROM feeds").fetchone()
        url = with_login(bare, LOGIN)
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in database.execute(columns).fetchall():
            for old, new in ((bare, url), (feed_supplier(bare), feed_supplier(url))):
                database.execute(f"UPDATE {table} SET `{column}` = ? WHERE `{column}` = ?", [new, old])
        for table, row in {
            "connections": {"source": "r4", "url": "https://other.example", "kind": "miniflux", "token": IMPORT_KEY}
            | {"memory": json.dumps({"feeds": [url]})},
            "config": {"scope": "r4", "key": "r4_configured_feeds", "value": url},
            "preferences": {"source": "r4", "kind": "muted_feeds", "value": with_login(f"{bare}/removed", LOGIN)},
        }.items():
            values = ["second" if table == "preferences" else "default", *row.values()]
            database.execute(f"INSERT INTO {table} (reader, {', '.join(row)}) VALUES (?{', ?' * len(row)})", values)
    for path in entry_files(home):
        stored = RecallFile.FromString(path.read_bytes())
        for entry in (entry for entry in stored.entries if entry.feed_url == bare):
            entry.feed_url = url
        path.write_bytes(stored.SerializeToString())
    return bare


def entry_files(home):
    return [*home.rglob("*.zlib"), *home.rglob("*.recall")]


def move_to_mongodb(settings, version):
    path = settings.home / "knowledge.sqlite"
    with closing(SqliteStore(path)) as source, closing(connect_store(settings)) as target:
        source.create(tables_of(version))
        for table in (FORMAT, *tables_of(version)):
            target.put(table, source.find(table, {}))
    path.unlink()


@pytest.mark.parametrize(
    ("version", "either_store"), [(1, "sqlite"), (2, "mongodb"), (3, "sqlite")], indirect=["either_store"]
)
def test_a_released_home_keeps_all_and_shows_no_secret(version, either_store, home, monkeypatch, command):
    now = unpack_home(version, home, monkeypatch)
    bare, settings = give_a_login(home), Settings.from_environment()
    if settings.mongodb_uri:
        move_to_mongodb(settings, version)
    assert any(PASSWORD.encode() in path.read_bytes() for path in entry_files(home))
    answers = json.loads((STORED / f"format-{version}" / "answers.json").read_text())["answers"]

    with clock.set_to(now), in_process(settings) as knowledge:
        for reader, question in {"default": "top -n 30 --json", "second": "--user second top -n 5 --json"}.items():
            own = masked(with_login(bare, LOGIN), reader)
            then = json.loads(json.dumps(answers[question]).replace(f'"{bare}"', f'"{own}"'))
            assert holds(json.loads(command(*question.split()).out), then)
            client = knowledge.as_reader(reader)
            assert {url: login.text for url, login in client.own_logins().items()} == {own: LOGIN}
            articles = sorted(item.articles for item in client.subscriptions())
            assert articles == sorted(feed["articles"] for feed in answers["feeds list --json"])
        assert [each.token for each in ReaderClient(knowledge).connections()] == [IMPORT_KEY]
        assert places_with(PASSWORD, settings) == places_with(IMPORT_KEY, settings) == []
        # From the packages alone, each reader finds the feed's articles again.
        shutil.rmtree(home / "nfs" / "users" / "second" / "recall")
        command("recall", "--force")
    recalled = (RecallFile.FromString(path.read_bytes()) for path in (home / "nfs" / "users").rglob("*.recall"))
    assert {entry.feed_url for file in recalled for entry in file.entries if "@" in entry.feed_url} == {own}


def test_the_copy_keeps_its_format_and_gives_the_logins_back_at_the_next_upgrade(home, monkeypatch):
    unpack_home(3, home, monkeypatch)
    give_a_login(home)
    settings = Settings.from_environment()
    with open_store(settings):
        pass
    (home / "knowledge.format-3.sqlite").replace(home / "knowledge.sqlite")
    with closing(sqlite3.connect(home / "knowledge.sqlite")) as database:
        assert database.execute("SELECT DISTINCT version FROM format").fetchall() == [(3,)]
    with in_process(settings) as knowledge:
        assert [login.text for login in knowledge.own_logins().values()] == [LOGIN]
        assert [each.token for each in ReaderClient(knowledge).connections()] == [IMPORT_KEY]


def test_files_that_cannot_be_mended_are_named_and_tried_again(home, monkeypatch, command):
    unpack_home(3, home, monkeypatch)
    (home / "knowledge.format-2.sqlite").write_text("not a database" * 100)
    assert "format-2.sqlite is damaged" in command("feeds", "list").err
    assert "logins in clear" in command("doctor", status=1).out
    (home / "knowledge.format-2.sqlite").unlink()
    command("feeds", "list")
    command("doctor")


class CutShortError(Exception):
    pass


def test_cut_short_after_any_write_it_goes_on_to_the_same_end(settings, monkeypatch):
    """Outside a transaction, so that nothing is rolled back, as on MongoDB."""
    old, new, wrong = (f"https://ann:{password}@paper.example/feed" for password in ("old", PASSWORD, "wrong"))
    follows = [("ann", old, "Mine"), ("ann", new, ""), ("bob", new, ""), ("cy", wrong, "")]
    rows = {
        FEEDS: [{"url": old, "succeeded_at": 1}, {"url": new, "succeeded_at": 2}, {"url": wrong}],
        SUBSCRIPTIONS: [
            {"reader": reader, "source": "r4", "feed_url": url, "title": title, "polled": True}
            for reader, url, title in follows
        ],
        LISTINGS: [{"feed_url": url, "entry": entry} for url, entry in ((old, "a"), (new, "a"), (new, "b"))],
        ENTRIES: [
            {"id": "a", "supplier": feed_supplier(old)},
            {"id": "b", "supplier": feed_supplier(new), "enclosures": [{"url": f"{new}.mp3"}]},
        ],
        VERSIONS: [{"entry": "a", "supplier": feed_supplier(new)}],
        BODIES: [{"entry": "b", "feed_content": packed(f'<a href="{new}.mp3">')}],
        CONNECTIONS: [{"reader": "ann", "source": "r4", "url": "https://other.example", "token": IMPORT_KEY}],
        CONFIG: [{"reader": "ann", "scope": "r4", "key": "r4_configured_feeds", "value": new}],
    }

    def migrated(store, writes):
        """Also returns how many writes the first try made."""
        for table in clear_logins.TOUCHED:
            store.delete(table, {})
            store.put(table, rows.get(table, []))
        done = count(1)

        def cutting(write):
            def counted(*arguments):
                write(*arguments)
                if next(done) == writes:
                    raise CutShortError

            return counted

        with monkeypatch.context() as patch, suppress(CutShortError):
            for name in ("put", "amend", "update", "delete"):
                patch.setattr(store, name, cutting(getattr(store, name)))
            clear_logins.protect(store, settings)
        clear_logins.protect(store, settings)
        found = {table: store.find(table, {}, order=table.key) for table in clear_logins.TOUCHED}
        for table, column in ((LOGINS, "login"), (CONNECTIONS, "token")):
            found[table] = [row | {column: Keyring(settings).decrypt(row[column])} for row in found[table]]
        return found, next(done) - 1

    with open_store(settings) as store:
        whole, writes = migrated(store, 0)
        assert writes > 30 and all(migrated(store, cut)[0] == whole for cut in range(1, writes))
        store.compact()
    assert places_with(PASSWORD, settings) == []
    assert {row["reader"]: row["login"] for row in whole[LOGINS]} == {"ann": LOGIN, "bob": LOGIN, "cy": "ann:wrong"}
    assert [(row["reader"], row["title"]) for row in whole[SUBSCRIPTIONS]] == [("ann", "Mine"), ("bob", ""), ("cy", "")]
    assert {(row["feed_url"], row["entry"]) for row in whole[LISTINGS]} == {
        (masked(new, reader), entry) for reader in ("ann", "bob") for entry in "ab"
    }
