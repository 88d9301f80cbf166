import io
import tarfile

import pytest

from r4_cli.backup import layout
from r4_common.files import write_atomically
from r4_common.records import Feedback
from r4_common.settings import Settings
from r4_knowledge.store import all_tables, open_store
from support.stocking import link, listed_names, rank


def everything():
    settings = Settings.from_environment()
    with open_store(settings) as store:
        rows = {table.name: store.find(table, {}, order=table.key) for table in all_tables()}
    files = {
        (name, path.relative_to(folder)): (path.read_bytes(), int(path.stat().st_mtime))
        for name, folder in layout.folders(settings).items()
        for path in layout.files_below(folder)
    }
    return rows, files


@pytest.fixture
def archive(knowledge, settings, command, tmp_path):
    rank(knowledge, "a", "b", "新闻")
    rank(knowledge.as_reader("other"), "c")
    knowledge.give_feedback([Feedback(link("a"), "star")])
    for name, folder in layout.folders(settings).items():
        write_atomically(folder / "inner" / "file", name.encode())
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
    write_atomically(settings.model_root / "later", b"")
    assert "--force" in command("backup", archive, status=1).err
    assert "--force" in command("restore", archive, status=1).err
    assert listed_names(knowledge) == ["新闻"]
    command("restore", archive, "--force")
    assert everything() == original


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
