"""What one node has written counts on the next at once, whatever that node's mount still remembers."""

import pytest

from r4_collab.building import build
from r4_collab.descriptions import read_metadata, update_metadata
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_collab.options import BuildOptions
from r4_collab.recommender import Recommender
from r4_common import clock
from r4_common.files import replacing
from r4_rank.model import Model
from r4_rank.registry import ModelRegistry
from r4_server.backup.restoring import restore_backup
from r4_server.backup.writing import write_backup
from r4_sync.provider.attaching import attach
from support.knowledge import in_process
from support.nodes import SETUPS, MountedNodes, PretendedNodes, two_mounts
from support.packages import FEED, follow, many, recalled, run, url, urls, write_package

NOW = 1_750_000_000
LIGHT = BuildOptions(models=("vav",))


@pytest.fixture(scope="module", params=["stand-in", *SETUPS])
def mounts(request, tmp_path_factory):
    if request.param == "stand-in":
        yield ()
    else:
        with two_mounts(request.param, tmp_path_factory.mktemp("juicefs")) as paths:
            yield paths


@pytest.fixture
def nodes(mounts, tmp_path, monkeypatch):
    with clock.set_to(NOW):
        folders = [mount / tmp_path.name for mount in mounts]
        yield MountedNodes(*folders) if mounts else PretendedNodes(tmp_path, monkeypatch)


def views(*pairs):
    return to_table([Event(user, "view", item, NOW) for user, item in map(str.split, pairs)])


def logged_users(settings):
    return set(EventLog(settings).follow()[0]["user"].to_pylist())


def erase_ada_elsewhere(nodes):
    EventLog(nodes.here).append(views("ada tea", "bo tea"))
    with nodes.elsewhere() as there:
        assert EventLog(there).erase("ada") == 1


def test_a_file_is_whole_though_its_folder_was_listed_while_it_was_written(nodes):
    with nodes.elsewhere() as there, replacing(there.nfs_root / "file") as draft, draft.open("wb", 0) as file:
        file.write(b"half")
        listed = [path.name for path in nodes.here.nfs_root.iterdir() if path.is_file()]
        file.write(b" and half")
    assert (nodes.here.nfs_root / "file").read_bytes() == b"half and half"
    assert not listed


def test_item_facts_from_both_nodes_are_kept(nodes):
    update_metadata(nodes.here, [("tea", 1, {"price": 1})])
    with nodes.elsewhere() as there:
        update_metadata(there, [("cup", 1, {"price": 2})])
    update_metadata(nodes.here, [("pot", 1, {"price": 3})])
    assert read_metadata(nodes.here).keys() == {"tea", "cup", "pot"}


def test_merging_brings_no_erased_events_back(nodes):
    erase_ada_elsewhere(nodes)
    log = EventLog(nodes.here)
    for number in range(20):
        log.append(views(f"cy {number}"))
    assert logged_users(nodes.here) == {"bo", "cy"}
    assert log.erased_since(0)("ada")


def test_a_second_erasure_does_not_undo_the_first(nodes):
    erase_ada_elsewhere(nodes)
    log = EventLog(nodes.here)
    assert log.erase("bo") == 1
    assert not logged_users(nodes.here)
    assert all(map(log.erased_since(0), ["ada", "bo"]))


def test_an_erased_event_can_be_imported_again(nodes):
    erase_ada_elsewhere(nodes)
    assert EventLog(nodes.here).append(views("ada tea", "bo tea"), skip_known=True) == 1


def test_a_build_learns_nothing_from_erased_events(nodes):
    erase_ada_elsewhere(nodes)
    assert build(nodes.here, LIGHT).users == 1


def test_the_server_moves_to_a_build_that_removed_its_own(nodes):
    EventLog(nodes.here).append(views("ada tea", "ada cup", "bo tea", "bo pot"))
    build(nodes.here, LIGHT)
    recommender = Recommender(nodes.here)
    assert dict(recommender.degrees("tea")) == {"cup": 1, "pot": 1}
    with nodes.elsewhere() as there:
        EventLog(there).erase("ada")
        build(there, LIGHT)
    assert dict(recommender.degrees("tea")) == {"pot": 1}


def test_the_server_sees_new_events_and_facts(nodes):
    EventLog(nodes.here).append(views("ada tea"))
    update_metadata(nodes.here, [("tea", 1, {"price": 1})])
    recommender = Recommender(nodes.here)
    assert (recommender.users(), recommender.describe(["tea"])) == (["ada"], [{"price": 1}])
    with nodes.elsewhere() as there:
        EventLog(there).append(views("bo tea"))
        update_metadata(there, [("tea", 2, {"price": 2})])
    assert (recommender.users(), recommender.describe(["tea"])) == (["ada", "bo"], [{"price": 2}])


def test_no_model_is_written_over(nodes):
    def promote(settings, trees):
        with (registry := ModelRegistry.crowd(settings)).locked():
            return registry.record_attempt(NOW, Model(trees, ["age"], NOW, NOW, 9))

    promote(nodes.here, "first")
    with nodes.elsewhere() as there:
        promote(there, "second")
    assert promote(nodes.here, "third") == 3
    assert ModelRegistry.crowd(nodes.here).load(2).trees == "second"


def test_a_providers_feed_that_the_reader_removed_stays_away(nodes):
    first, second = ({address: {"feed_url": address}} for address in (FEED, url("other-feed")))
    with in_process(nodes.here) as knowledge:
        attach(knowledge, first, is_complete=True)
        with nodes.elsewhere() as there, in_process(there) as other:
            attach(other, first | second, is_complete=True)
        knowledge.detach_feeds(list(second))
        attach(knowledge, first | second, is_complete=True)
        assert [each.feed.url for each in knowledge.subscriptions()] == [FEED]


@pytest.fixture
def recalled_elsewhere(nodes):
    """This node's client. It has worked through three articles, and the other node has recalled two more."""
    with in_process(nodes.here) as knowledge:
        follow(knowledge)
        write_package(nodes.here, many("old", 3))
        run("recall", knowledge)
        run("prerank", knowledge)
        with nodes.elsewhere() as there, in_process(there) as other:
            write_package(there, many("new", 2))
            run("recall", other)
        yield knowledge


def test_recall_is_not_repeated(recalled_elsewhere):
    run("recall", recalled_elsewhere, expect="skipped")


def test_prerank_takes_the_latest_result(recalled_elsewhere):
    assert run("prerank", recalled_elsewhere).came_in == 5


def test_a_reissued_package_is_read_again(nodes):
    """It is one of many, since a mount renews only the first names of a long listing."""
    with in_process(nodes.here) as knowledge:
        follow(knowledge)
        last = write_package(nodes.here, many("old", 1), start=NOW - 1)
        for start in range(NOW - 600, NOW - 1):
            last.with_stem(str(start)).touch()
        run("recall", knowledge)
        with nodes.elsewhere() as there:
            write_package(there, many("new", 1), start=NOW - 1)
        run("recall", knowledge)
        assert url("new0") in urls(recalled(knowledge))


def test_the_stages_go_on_from_a_restore(nodes, tmp_path):
    with in_process(nodes.here) as knowledge:
        follow(knowledge)
        write_package(nodes.here, many("old", 3))
        run("recall", knowledge)
        write_backup(nodes.here, tmp_path / "backup.tar.gz")
        write_package(nodes.here, many("new", 2))
        run("recall", knowledge)
        with nodes.elsewhere() as there:
            restore_backup(there, tmp_path / "backup.tar.gz", replace=True)
        assert run("prerank", knowledge).came_in == 3
        run("recall", knowledge, force=True)
        assert urls(recalled(knowledge)) == urls(many("old", 3))
