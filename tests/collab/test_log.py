import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from r4_collab.builds import current_manifest
from r4_collab.descriptions import read_metadata
from r4_collab.events import from_table, to_table
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_collab.storage import erase_user
from r4_common.errors import R4Error
from support.shop import built


def view(user, item="i", time=1):
    return Event(user, "view", item, time)


@pytest.fixture
def log(settings):
    return EventLog(settings)


def test_a_cursor_survives_merging(log):
    events, seen, cursor = [view(str(n)) for n in range(100)], [], 0
    for number, event in enumerate(events):
        log.append(to_table([event]))
        if number % 9 == 0:
            table, cursor = log.follow(cursor)
            seen += from_table(table)
    assert seen == events
    assert len(list(log.folder.glob("*.parquet"))) < 20


def test_single_events_do_not_rewrite_a_large_file(log):
    log.append(to_table([view("a")] * 500))
    (large,) = log.folder.glob("*.parquet")
    for _ in range(40):
        log.append(to_table([view("b")]))
    assert large.exists() and len(log.follow()[0]) == 540


def test_writers_at_once_lose_nothing(settings):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: EventLog(settings).append(to_table([view(str(n))])), range(60)))
    assert sorted(map(int, EventLog(settings).follow()[0]["user"].to_pylist())) == list(range(60))


def test_known_events_are_skipped_but_a_files_own_repeats_stay(log):
    assert log.append(to_table([view("a"), view("a")]), skip_known=True) == 2
    assert log.append(to_table([view("a"), view("a")]), skip_known=True) == 0
    assert log.append(to_table([view("a"), view("a"), view("a"), view("a", time=2)]), skip_known=True) == 2


def test_a_snapshot_is_not_reached_by_later_appends(log, tmp_path):
    log.append(to_table([view("a")]))
    assert log.snapshot(tmp_path / "snapshot").end == 1
    for _ in range(20):
        log.append(to_table([view("b")]))
    assert pq.read_table(list((tmp_path / "snapshot").glob("*.parquet")))["user"].to_pylist() == ["a"]


def test_erasing_leaves_no_trace_of_the_name_and_keeps_the_others(log, settings):
    assert erase_user(settings, "ada-lovelace") == 0
    log.append(to_table([view("ada-lovelace"), view("b"), view("ada-lovelace", "j")]))
    (log.folder / "learned.npz").write_text("ada-lovelace")
    before = log.revision()
    assert erase_user(settings, "ada-lovelace") == 2
    assert from_table(log.follow()[0]) == [view("b")]
    assert log.revision() != before
    assert not any(b"ada-lovelace" in path.read_bytes() for path in log.folder.iterdir())


def test_the_name_of_the_home_is_not_read_as_a_column(tmp_path):
    settings = built([view("a"), view("a", "j")], tmp_path / "item=z", models=())
    assert current_manifest(settings).items == 2
    assert EventLog(settings).append(to_table([view("a")]), skip_known=True) == 0


def test_a_newer_format_is_refused(log):
    log.append(to_table([view("a")]))
    (log.folder / "state.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(R4Error, match="Upgrade R4"):
        log.append(to_table([view("a")]))


def test_the_collab_folder_may_be_a_symbolic_link(settings, tmp_path):
    (tmp_path / "large-disk").mkdir()
    settings.nfs_root.mkdir(parents=True)
    settings.collab_root.symlink_to(tmp_path / "large-disk")
    assert read_metadata(settings) == {} and not list(settings.collab_root.iterdir())
