import random
from dataclasses import replace

import pytest

from r4_collab.api import Event, erase_user
from r4_collab.builds import current_manifest
from r4_collab.events import from_table, to_table
from r4_collab.log import EventLog
from r4_collab.update import update
from r4_common.errors import R4Error
from r4_common.formats.neighbours import neighbours_path, neighbours_revision, read_neighbours
from r4_common.records import Activity, Feed, Feedback, FeedItem, Poll, Subscription
from support.shop import PHONE_EVENTS, built


def url(name):
    return f"https://news.example/{name}"


def opened(reader, name, **times):
    return replace(Activity(reader, url(name), [1], 10, 0, 0, 0), **times)


READING = {"ann": "ab", "bo": "ab", "cy": "c", "di": "ab"}
CROWD = [opened(reader, name) for reader, names in READING.items() for name in names]


def run(settings, activity):
    return "; ".join(update(settings, activity))


def logged(settings):
    return sorted(event[:3] for event in from_table(EventLog(settings).follow()[0]))


@pytest.fixture
def light(home):
    """A shop's build, whose flags the updates keep."""
    return built(PHONE_EVENTS, home, models=("vav",), interval=60)


def test_with_nothing_to_do_it_says_so(collab, home):
    assert "nothing to learn" in collab("update").out
    assert not (home / "knowledge.sqlite").exists()


def test_readers_feedback_becomes_neighbours(collab, knowledge, settings):
    feed = url("feed")
    for name in READING:
        knowledge.as_reader(name).subscribe([Subscription(feed)])
    knowledge.record_polls([Poll(Feed(feed), [FeedItem(url(name), name) for name in "abc"])])
    for name, articles in READING.items():
        knowledge.as_reader(name).give_feedback([Feedback(url(article), "open") for article in articles])
    assert "neighbours of 2 articles" in collab("update").out
    for kind in ("llr", "vav"):
        assert read_neighbours(settings).also_read({url("a"): 2.0}, kind) == {url("b"): (2.0, url("a"))}

    published = neighbours_revision(settings)
    assert collab("update").out == "collab: no new events since the latest build\n"
    assert neighbours_revision(settings) == published


def test_a_shops_items_and_flags_stay_its_own(light):
    run(light, CROWD)
    assert read_neighbours(light).urls == [url(name) for name in "ab"]
    assert current_manifest(light).options.interval == 60


def linked(settings):
    neighbours = read_neighbours(settings)
    return {
        (source, target)
        for kind in neighbours.links
        for source in neighbours.urls
        for target in neighbours.also_read({source: 1.0}, kind)
    }


def test_a_link_takes_three_who_read_both_articles(light, monkeypatch):
    """Further acts, a "less" and the users of an imported log are no further readers."""
    monkeypatch.setattr("r4_collab.readers._LINKS_AT_ONCE", 7)
    chance, names = random.Random(15), "abcdefghijkl"
    EventLog(light).append(to_table(Event(f"guest{n}", "open", url(name), 10) for n in range(3) for name in names))
    acts = [{}, {"finished_at": 11, "starred_at": 12}, {"less_at": 11}]
    activity = [opened(f"r{n}", name, **chance.choice(acts)) for n in range(9) for name in chance.sample(names, 8)]
    readers_of = {url(name): {a.reader for a in activity if a.url == url(name) and not a.less_at} for name in names}
    shared = {(a, b): len(readers_of[a] & readers_of[b]) for a in readers_of for b in readers_of if a != b}

    run(light, activity)

    assert {1, 2, 3} <= set(shared.values())
    assert linked(light) == {pair for pair, count in shared.items() if count >= 3}


def test_four_readers_with_nothing_in_common_have_no_links(light):
    run(light, [opened(reader, f"{reader}{number}") for reader in READING for number in range(2)])
    assert not read_neighbours(light)


def test_an_earlier_releases_links_are_not_used_and_are_made_again(light, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("r4_common.formats.neighbours.FORMAT", 1)
        earlier.setattr("r4_collab.readers.LEAST_READERS", 1)
        run(light, [*CROWD, opened("cy", "private")])
        assert (url("c"), url("private")) in linked(light)
        watched = neighbours_revision(light)
    # Rank's gate opens, so that the reasons which it stored go too.
    assert not linked(light) and neighbours_revision(light) != watched
    assert "no new events" in run(light, [*CROWD, opened("cy", "private")])
    assert linked(light) == {(url("a"), url("b")), (url("b"), url("a"))}


def test_one_reader_is_no_crowd(light):
    run(light, CROWD)
    run(light, CROWD[:2])
    assert not read_neighbours(light)
    assert not {"bo", "cy"} & {user for user, _, _ in logged(light)}


def test_what_a_reader_takes_back_leaves_the_log_and_imported_events_stay(light):
    EventLog(light).append(to_table([Event("ann", "open", url("imported"), 5)]))
    before = logged(light)
    run(light, [opened("ann", "a", starred_at=20), opened("ann", "b"), opened("ann", "c")])
    assert "1 events of readers added, 3 taken back" in run(light, [opened("ann", "a"), opened("ann", "b", less_at=30)])
    assert logged(light) == sorted([*before, ("ann", "open", url("a")), ("ann", "less", url("b"))])


def test_erasing_the_last_user_removes_the_build(home):
    settings = built([Event("ann", "view", "a")], home, models=())
    erase_user(settings, "ann")
    assert "nothing to learn" in run(settings, None)
    assert current_manifest(settings) is None


def test_a_damaged_neighbour_file_names_the_cure(settings):
    settings.collab_root.mkdir(parents=True)
    neighbours_path(settings).write_bytes(b"half a file")
    with pytest.raises(R4Error, match="r4 collab update"):
        read_neighbours(settings)
