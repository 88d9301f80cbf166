import io
import re
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from r4_collab.log import EventLog
from r4_common.console import log
from r4_common.files import write_atomically
from r4_common.records import Feedback
from r4_common.settings import Settings
from r4_knowledge.migrations import newest_format
from r4_knowledge.opening import open_store
from r4_knowledge.tables import TABLES
from r4_rank.registry import ModelRegistry
from r4_server.backup import layout, writing
from support.places import undeclared_files
from support.stocking import link, listed_names, rank
from support.stored import unpack_home


def everything():
    settings = Settings.from_environment()
    with open_store(settings) as store:
        rows = {table.name: store.find(table, {}, order=table.key) for table in TABLES}
    files = {
        path.relative_to(settings.home): (path.read_bytes(), int(path.stat().st_mtime))
        for root in (settings.nfs_root, settings.juicefs_root)
        for path in layout.files_below(root)
    }
    return rows, files


@pytest.fixture
def archive(knowledge, settings, command, tmp_path):
    rank(knowledge, "a", "b", "新闻")
    rank(knowledge.as_reader("other"), "c")
    knowledge.give_feedback([Feedback(link("a"), "star")])
    for name in ("juicefs/entry/a/b/c/0/1.zlib", "nfs/recall/r4/en.recall", "nfs/users/other/embedding/r4/model.npz"):
        write_atomically(settings.home / name, name.encode())
    for registry in (
        ModelRegistry.crowd(settings),
        ModelRegistry.personal(settings, "default"),
        ModelRegistry.personal(settings, "other"),
    ):
        registry.use(1)
    # A restore indexes what still waits, and a search does so now.
    assert "About a" in command("search", "about").out
    command("backup", tmp_path / "backup.tar.gz")
    return tmp_path / "backup.tar.gz"


def test_everything_moves_from_sqlite_to_mongodb_and_back(archive, command, mongodb_uri, monkeypatch, tmp_path):
    original = everything()
    assert archive.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("R4_HOME", str(tmp_path / "cluster"))
    monkeypatch.setenv("R4_MONGODB_URI", mongodb_uri)
    command("restore", archive)
    assert everything() == original
    command("backup", archive, "--force")

    monkeypatch.setenv("R4_HOME", str(tmp_path / "laptop"))
    monkeypatch.delenv("R4_MONGODB_URI")
    command("restore", archive)
    assert everything() == original


def test_nothing_is_replaced_without_force(archive, command, knowledge, settings):
    original = everything()
    knowledge.give_feedback([Feedback(link("b"), "open")])
    ModelRegistry.personal(settings, "later").use(1)
    write_atomically(settings.collab_root / "log" / "stream.npz", b"learned from events that are replaced")
    assert "--force" in command("backup", archive, status=1).err
    assert "--force" in command("restore", archive, status=1).err
    assert listed_names(knowledge) == ["新闻"]
    command("restore", archive, "--force")
    assert everything() == original


def test_a_token_alone_is_data_that_a_restore_does_not_replace(archive, command, monkeypatch, tmp_path):
    monkeypatch.setenv("R4_HOME", str(tmp_path / "new"))
    command("users", "add", "ann")
    assert "--force" in command("restore", archive, status=1).err


def test_other_files_in_the_model_folder_are_left_alone(archive, command, monkeypatch, tmp_path):
    monkeypatch.setenv("MODEL_PATH_ROOT", str(tmp_path / "models"))
    write_atomically(foreign := tmp_path / "models" / "whisper" / "base" / "model-config.json", b"weights")
    command("restore", archive, "--force")
    assert foreign.exists()
    assert ModelRegistry.crowd(Settings.from_environment()).state().in_use == 1


def test_the_event_log_may_grow_and_merge_during_a_backup(command, settings, monkeypatch, tmp_path):
    (tmp_path / "events.csv").write_text("user,item,action,time\nann,a,view,1700000000\n")
    command("collab", "import", tmp_path / "events.csv")
    write_atomically(settings.collab_root / "scratch" / "left-by-a-killed-build", b"")
    events, pack = EventLog(settings), writing._pack

    def pack_while_a_server_appends(*arguments):
        for _ in range(20):
            events.append(events.follow()[0].slice(0, 1))
        pack(*arguments)

    monkeypatch.setattr(writing, "_pack", pack_while_a_server_appends)
    command("backup", tmp_path / "backup.tar.gz")
    monkeypatch.setenv("R4_HOME", str(tmp_path / "new"))
    command("restore", tmp_path / "backup.tar.gz")
    restored = Settings.from_environment()
    assert EventLog(restored).follow()[0]["user"].to_pylist() == ["ann"]
    assert not (restored.collab_root / "scratch").exists()


def test_a_backup_waits_for_a_collaborative_build(settings, monkeypatch, tmp_path):
    from r4_collab.building import workspace

    is_waiting = threading.Event()
    monkeypatch.setattr(log, "info", lambda *_: is_waiting.set())
    with ThreadPoolExecutor() as pool:
        with workspace(settings):
            backup = pool.submit(writing.write_backup, settings, tmp_path / "backup.tar.gz")
            assert is_waiting.wait(120)
            write_atomically(settings.collab_root / "builds" / "current.json", b"{}")
        assert backup.result().files == 1


def with_member(name):
    def change(content):
        rewritten = io.BytesIO()
        with tarfile.open(fileobj=io.BytesIO(content)) as old, tarfile.open(fileobj=rewritten, mode="w:gz") as new:
            for member in old:
                new.addfile(member, old.extractfile(member))
            new.addfile(tarfile.TarInfo(name))
        return rewritten.getvalue()

    return change


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content[:-8] + bytes(8),
        lambda content: b"url,title\n",
        lambda content: b"",
        with_member("entry/../../../outside"),
        with_member("manifest.json"),
    ],
)
def test_a_damaged_backup_changes_nothing(archive, command, damage, tmp_path):
    original = everything()
    archive.write_bytes(damage(archive.read_bytes()))
    assert "Nothing was changed" in command("restore", archive, "--force", status=1).err
    assert everything() == original
    assert not list(tmp_path.rglob("outside"))


def test_a_backup_of_a_later_release_is_refused(command, monkeypatch, tmp_path):
    with monkeypatch.context() as later:
        later.setattr(layout, "FORMAT_VERSION", 99)
        command("backup", tmp_path / "later.tar.gz")
    assert "Upgrade R4" in command("restore", tmp_path / "later.tar.gz", status=1).err


def test_every_stored_file_is_declared_and_only_a_place_joins_a_path_to_a_root(home, monkeypatch):
    unpack_home(newest_format(), home, monkeypatch)
    write_atomically(stray := home / "nfs" / "notes" / "a.json", b"")
    assert undeclared_files(Settings.from_environment()) == {stray}
    joins = re.compile(r"\.(home|(nfs|juicefs|model|collab)_root)(\)? /|\.r?glob)")
    sources = Path(__file__).parents[2].glob("*/r4_*/**/*.py")
    assert {path.name for path in sources if joins.search(path.read_text())} == {"settings.py", "storage.py"}
