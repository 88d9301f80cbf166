import json
import os

import numpy as np
import pytest

from r4_common import clock, vectors
from r4_common.clock import DAY, HOUR
from r4_common.formats.neighbours import LINK_KINDS, LinkLists, Neighbours, neighbours_path, write_neighbours
from r4_common.records import Article, Feedback
from r4_common.settings import Channel
from r4_recall import scan, sieve, spool
from r4_recall.files import recall_folder
from support.packages import (
    FEED,
    axis,
    configured,
    entry,
    follow,
    like,
    many,
    recalled,
    run,
    url,
    urls,
    write_package,
)

NOW = 1_750_000_000
BLOG = "https://blog.example/feed"
pytestmark = pytest.mark.usefixtures("reader_with_a_feed")


@pytest.fixture
def opened(monkeypatch):
    """The packages that were read."""
    paths, read_pieces = [], scan.read_pieces
    monkeypatch.setattr(scan, "read_pieces", lambda path, model: paths.append(path) or read_pieces(path, model))
    return paths


@pytest.fixture
def folder(knowledge):
    return recall_folder(knowledge.settings, knowledge.reader)


def keep(knowledge, size):
    knowledge.set_configs({"recall_item_num": size})


def react(knowledge, action, *addresses):
    knowledge.add_candidates((Article(address, feed_url=FEED), 0.5) for address in addresses)
    knowledge.give_feedback(Feedback(address, action) for address in addresses)


def test_the_best_matches_are_kept_best_first_and_whole(knowledge, settings, folder):
    wanted = many("cats", 10, topic=1, author="An author", keyword_list=["a", "b"])
    write_package(settings, many("dogs", 30, topic=2) + wanted)
    like(knowledge, 1)
    keep(knowledge, 10)
    report = run("recall", knowledge)
    assert (report.came_in, report.went_out, report.dropped) == (40, 10, {"below the cut": 30})
    assert (folder / "en.recall").exists()
    result = recalled(knowledge)
    points = [each.recall_point for each in result]
    assert points == sorted(points, reverse=True) and 0 < points[-1] < points[0] < 1
    for each in result:
        each.recall_point = 0
    assert result == sorted(wanted, key=lambda each: -vectors.from_bytes(each.embedding)[1])
    assert knowledge.config("last_recall_time") == str(NOW - HOUR)
    assert knowledge.config("last_recall_exec_time") == str(NOW)


def test_without_a_profile_the_newest_are_kept(knowledge, settings):
    write_package(settings, [entry(age, age=age * HOUR) for age in (5, 1, 9, 3)])
    keep(knowledge, 2)
    run("recall", knowledge)
    assert [each.url for each in recalled(knowledge)] == [url(1), url(3)]


def test_only_new_packages_are_read_and_nothing_new_shuts_the_gate(knowledge, settings, opened):
    first = write_package(settings, many("a", 3))
    run("recall", knowledge)
    run("recall", knowledge, expect="skipped")
    second = write_package(settings, many("b", 2))
    run("recall", knowledge)
    assert opened == [first, second]
    assert len(recalled(knowledge)) == 5


def test_repeated_runs_change_neither_scores_nor_file(knowledge, settings, folder):
    write_package(settings, many("a", 5, age=DAY))
    like(knowledge, 0)
    run("recall", knowledge)
    before = (folder / "en.recall").read_bytes()
    for _ in range(2):
        write_package(settings, [])
        run("recall", knowledge)
    assert (folder / "en.recall").read_bytes() == before


def test_late_and_reissued_packages_are_picked_up(knowledge, settings):
    write_package(settings, [entry("first")], start=NOW - HOUR)
    run("recall", knowledge)
    write_package(settings, [entry("late", age=5 * DAY)], start=NOW - 5 * DAY)
    write_package(settings, [entry("first", title="Corrected"), entry("added", age=2 * HOUR)], start=NOW - HOUR)
    run("recall", knowledge)
    assert [each.title for each in recalled(knowledge)] == ["Corrected", "Article added", "Article late"]


def test_a_reissued_entry_replaces_the_kept_one_even_if_it_scores_less(knowledge, settings):
    like(knowledge, 1)
    keep(knowledge, 1)
    for topic, best in ((1, "reissued"), (2, "other")):
        write_package(settings, [entry("reissued", topic), entry("other", topic=1, age=DAY)], start=NOW)
        run("recall", knowledge)
        assert urls(recalled(knowledge)) == {url(best)}


def test_a_result_damaged_in_place_is_made_anew_in_one_run(knowledge, settings, folder):
    write_package(settings, many("a", 3))
    run("recall", knowledge)
    before = (path := folder / "en.recall").stat()
    path.write_bytes(b"\xff" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    write_package(settings, many("b", 1))
    assert run("recall", knowledge).went_out == 4


def test_unsound_times_neither_win_nor_block_nor_stay_young(knowledge, settings):
    far = 32_500_000_000
    unsound = [
        entry("future", created_at=far, published_at_timestamp=far),
        entry("undated", created_at=0, published_at_timestamp=0),
    ]
    write_package(settings, unsound, start=NOW - DAY)
    run("recall", knowledge)
    assert int(knowledge.config("last_recall_time")) <= NOW
    write_package(settings, [entry("new"), entry("old", age=2 * DAY)])
    run("recall", knowledge)
    assert [each.url for each in recalled(knowledge)] == [url("new"), url("future"), url("undated"), url("old")]


def test_a_drifting_profile_rescores_what_was_kept(knowledge, settings, opened):
    near = {name: vectors.to_bytes(axis(0) + axis(topic)) for name, topic in (("one", 1), ("two", 2))}
    write_package(settings, [entry(name, embedding=vector) for name, vector in near.items()])
    for name, topic in (("one", 1), ("two", 2)):
        like(knowledge, axis(0) + 0.2 * axis(topic))
        run("recall", knowledge)
        assert recalled(knowledge)[0].url == url(name)
    assert len(opened) == 1


def test_a_new_interest_is_sought_in_what_was_cut(knowledge, settings):
    cats, dogs = many("cats", 8, topic=1), many("dogs", 8, topic=2)
    write_package(settings, cats + dogs)
    keep(knowledge, 8)
    for topic, expected in ((1, cats), (2, dogs)):
        like(knowledge, topic)
        run("recall", knowledge)
        assert urls(recalled(knowledge)) == urls(expected)


def test_a_minor_interest_gets_places(knowledge, settings):
    minor = many("minor", 20, topic=2, age=20 * DAY)
    write_package(settings, many("major", 200, topic=1) + minor)
    like(knowledge, 1, 2, weights=[0.97, 0.03])
    keep(knowledge, 40)
    run("recall", knowledge)
    assert len(urls(recalled(knowledge)) & urls(minor)) == 5


def test_a_months_old_blog_survives_a_busy_feed(knowledge, settings):
    posts = many("post", 3, topic=5, age=200 * DAY, feed_url=BLOG)
    write_package(settings, many("news", 500) + posts)
    follow(knowledge, BLOG)
    like(knowledge, 0)
    knowledge.set_configs({"recall_item_num": 100, "prerank_item_num": 30})
    run("recall", knowledge)
    run("prerank", knowledge)
    assert urls(posts) < knowledge.candidate_scores().keys()


def test_a_lowered_size_shrinks_the_result_and_a_raised_one_refills_it(knowledge, settings):
    write_package(settings, many("a", 20))
    for size in (10, 4, 15):
        keep(knowledge, size)
        run("recall", knowledge)
        assert len(recalled(knowledge)) == size


def test_subscribing_muting_and_leaving_take_effect(knowledge, settings):
    write_package(settings, [entry("news"), entry("post", feed_url=BLOG), entry("news", feed_url=BLOG)])
    for change, expected in (
        (lambda: None, ["news"]),
        (lambda: follow(knowledge, BLOG), ["news", "post"]),
        (lambda: knowledge.add_preference("muted_feeds", BLOG), ["news"]),
        (lambda: knowledge.detach_feeds([FEED]), []),
    ):
        change()
        run("recall", knowledge)
        assert sorted(each.url for each in recalled(knowledge)) == [url(name) for name in expected]


def test_what_was_read_makes_room_and_an_undone_dislike_returns(knowledge, settings):
    write_package(settings, [entry(number, age=number * HOUR) for number in range(1, 7)])
    keep(knowledge, 3)
    run("recall", knowledge)
    react(knowledge, "open", url(1))
    react(knowledge, "less", url(2))
    report = run("recall", knowledge)
    assert (report.came_in, report.dropped) == (6, {"already read or turned down": 2, "below the cut": 1})
    assert urls(recalled(knowledge)) == {url(3), url(4), url(5)}
    react(knowledge, "unless", url(2))
    run("recall", knowledge)
    assert urls(recalled(knowledge)) == {url(2), url(3), url(4)}


def test_every_language_is_kept_unless_some_are_named(knowledge, settings, folder):
    write_package(settings, [entry(tag, language=tag) for tag in ("en", "en-GB", "zh-cn", "da", "", "../x")])
    run("recall", knowledge)
    assert {path.stem for path in folder.glob("*.recall")} == {"en", "en-gb", "zh-cn", "da", "und"}
    run("recall", configured(knowledge, SUPPORT_LANGUAGE="EN, zh-cn"))
    assert {path.stem for path in folder.glob("*.recall")} == {"en", "zh-cn"}
    assert urls(recalled(knowledge)) == {url("en"), url("en-GB"), url("zh-cn")}


def test_why_gives_the_cause_of_a_drop(knowledge, settings):
    nan = vectors.to_bytes(np.full(16, np.nan, np.float32))
    causes = {
        "SUPPORT_LANGUAGE": [entry("danish", language="da")],
        "SUPPORT_TIMELINESS": [entry("old", age=3 * DAY)],
        "could not be judged": [
            *(entry("short", dimension=8), entry("none", embedding=b""), entry("odd", embedding=b"abc")),
            *(entry("zero", embedding=bytes(64)), entry("nan", embedding=nan)),
        ],
    }
    write_package(settings, [entry("good"), entry("nowhere", url=""), *(e for group in causes.values() for e in group)])
    like(knowledge, 0)
    narrowed = configured(knowledge, SUPPORT_LANGUAGE="en", SUPPORT_TIMELINESS=str(DAY))
    run("recall", narrowed)
    write_package(settings, [entry("later")])
    run("recall", narrowed)
    assert urls(recalled(knowledge)) == {url("good"), url("later")}
    for cause, entries in causes.items():
        for each in entries:
            standing = knowledge.standing(each.url)
            assert standing.stage == "recall" and cause in standing.verdict


def test_why_names_recall_for_a_providers_article_below_the_cut(knowledge, settings):
    write_package(settings, [entry("kept"), entry("cut", age=DAY)])
    keep(knowledge, 1)
    run("recall", knowledge)
    standing = knowledge.standing(url("cut"))
    assert standing.stage == "recall" and "not among the best matches" in standing.verdict


def test_a_corrupt_package_is_named_and_set_aside_until_it_changes(knowledge, settings):
    good, bad = write_package(settings, [entry("good")]), write_package(settings, [entry("mended")])
    whole = bad.read_bytes()
    bad.write_bytes(whole[:-9])
    for stray in ("README", ".1.zlib.ab12.tmp", "../notes.txt"):
        (good.parent / stray).write_text("not a package")
    assert f"1 corrupt package set aside: {bad}" in run("recall", knowledge).summary
    assert urls(recalled(knowledge)) == {url("good")}
    run("recall", knowledge, expect="skipped")
    bad.write_bytes(whole)
    run("recall", knowledge)
    assert urls(recalled(knowledge)) == {url("good"), url("mended")}


@pytest.mark.parametrize("name", ["en.recall", "scan.json"])
@pytest.mark.parametrize("damage", [None, b"", b"\xff\xff damaged", b'{"format": 1}'])
def test_a_lost_or_damaged_result_is_made_anew(knowledge, settings, folder, name, damage):
    write_package(settings, many("a", 3))
    run("recall", knowledge)
    (folder / name).unlink() if damage is None else (folder / name).write_bytes(damage)
    run("recall", knowledge)
    assert len(recalled(knowledge)) == 3


def test_a_newer_format_is_refused_by_name(knowledge, settings, folder):
    write_package(settings, many("a", 3))
    run("recall", knowledge)
    (folder / "scan.json").write_text(json.dumps({"format": 99}))
    assert "Upgrade R4" in run("recall", knowledge, expect="failed").summary


def test_the_result_outlives_its_packages_unless_the_version_changes(knowledge, settings):
    pruned = write_package(settings, [entry("pruned")])
    write_package(settings, [entry("present")])
    run("recall", configured(knowledge, RECALL_VERSION="1"))
    pruned.unlink()
    run("recall", configured(knowledge, RECALL_VERSION="1"))
    assert len(recalled(knowledge)) == 2
    run("recall", configured(knowledge, RECALL_VERSION="2"))
    assert urls(recalled(knowledge)) == {url("present")}
    assert knowledge.config("RECALL_VERSION") == "2"


def test_an_expired_article_leaves_the_result_and_the_candidates_with_its_package(knowledge, settings, opened):
    def cycle(day, reader=knowledge):
        with clock.set_to(NOW + day * DAY):
            write_package(settings, [])
            opened.clear()
            run("recall", reader)
            run("prerank", reader, force=True)
        return urls(recalled(knowledge))

    pruned = write_package(settings, [entry("expired"), entry("starred"), entry("still listed")])
    write_package(settings, [entry("still offered")])
    everything = cycle(0)
    react(knowledge, "star", url("starred"))
    with clock.set_to(NOW + 59 * DAY):
        write_package(settings, [entry("still listed", published_at_timestamp=NOW)], start=clock.now())
    pruned.unlink()
    unread = everything - {url("starred")}
    assert cycle(59) == unread
    assert cycle(62, configured(knowledge, R4_RETENTION_DAYS="0")) == unread

    assert cycle(63) == {url("still listed"), url("still offered")}
    assert knowledge.candidate_scores().keys() == everything - {url("expired")}
    assert knowledge.standing(url("expired")).verdict == "Left off the list: past retention."
    assert cycle(63) == {url("still listed"), url("still offered")}
    assert len(opened) == 1


def test_vectors_of_two_encoders_never_meet(knowledge, settings):
    write_package(settings, many("old", 3, topic=1))
    like(knowledge, 1)
    run("recall", knowledge)
    changed = configured(knowledge, EMBEDDING_METHOD="bert_v2")
    assert "no bert_v2 packages" in run("recall", changed).summary
    assert "holds vectors of granite_v1" in run("prerank", changed, expect="failed").summary
    write_package(changed.settings, [entry("like the old profile", topic=1, age=DAY), entry("newer", topic=2)])
    run("recall", changed)
    assert [each.url for each in recalled(knowledge)] == [url("newer"), url("like the old profile")]


def test_a_profile_of_another_length_is_an_error_that_leaves_the_result_alone(knowledge, settings):
    write_package(settings, many("a", 3))
    run("recall", knowledge)
    react(knowledge, "open", url("a0"))
    like(knowledge, axis(0, dimension=8))
    with clock.set_to(NOW + HOUR):
        assert "vector of 8 numbers" in run("recall", knowledge, expect="failed").summary
    assert knowledge.config("last_recall_exec_time") == str(NOW)
    assert len(recalled(knowledge)) == 3


def test_one_source_draws_on_several_feed_names(knowledge, settings):
    for name in ("news", "tech", "sport"):
        write_package(settings, [entry(name), entry("in all")], channel=Channel("acme", name), model="bert_v3")
    report = run("recall", configured(knowledge, SYNC_PROVIDER="acme", SYNC_FEED_NAME="news,tech"))
    assert sorted(each.url for each in recalled(knowledge)) == [url("in all"), url("news"), url("tech")]
    assert (report.came_in, report.went_out) == (3, 3)


def test_readers_share_one_scan_and_one_readers_fault_spares_the_rest(knowledge, settings, opened, monkeypatch):
    monkeypatch.setattr(sieve, "_PROBES_PER_PRODUCT", 2)
    by_topic = {topic: many(f"topic{topic}-", 600, topic=topic) for topic in range(1, 6)}
    packages = [write_package(settings, entries) for entries in by_topic.values()]
    readers = {topic: knowledge.as_reader(f"reader{topic}") for topic in by_topic}
    for topic, reader in readers.items():
        follow(reader)
        like(reader, topic)
        keep(reader, 600)
    keep(knowledge, "plenty")
    assert "'plenty'" in run("recall", knowledge, expect="failed").summary
    assert sorted(opened) == packages
    for topic, reader in readers.items():
        assert urls(recalled(reader)) == urls(by_topic[topic])
    assert (settings.nfs_root / "users/reader1/recall/r4/en.recall").exists()


@pytest.mark.parametrize("many_readers", [1, 10])
def test_readers_keep_their_own_entries_from_run_to_run(knowledge, settings, monkeypatch, many_readers):
    monkeypatch.setattr(spool, "_MANY_READERS", many_readers)
    readers = {topic: knowledge.as_reader(f"reader{topic}") for topic in range(1, 5)}
    for topic, reader in readers.items():
        follow(reader, f"{BLOG}{topic}")
    expected = {topic: set() for topic in readers}
    for turn in ("first", "second"):
        for topic in readers:
            entries = many(f"{turn}{topic}-", 20 * topic, feed_url=f"{BLOG}{topic}")
            write_package(settings, entries)
            expected[topic] |= {(each.url, each.embedding) for each in entries}
        run("recall", knowledge)
        for topic, reader in readers.items():
            assert {(each.url, each.embedding) for each in recalled(reader)} == expected[topic]


def publish_links(settings, read, *also_read):
    count = len(also_read)
    links = LinkLists(np.array([0] + [count] * (count + 1)), np.arange(1, count + 1), np.ones(count, np.float32))
    write_neighbours(settings, Neighbours([read, *also_read], dict.fromkeys(LINK_KINDS, links)))


def test_the_crowd_brings_back_what_was_cut_but_only_from_the_readers_feeds(knowledge, settings):
    unlikely = [entry("also read", topic=7, age=9 * DAY), entry("elsewhere", topic=7, feed_url=BLOG)]
    write_package(settings, many("usual", 100) + unlikely)
    like(knowledge, 0)
    knowledge.set_configs({"recall_item_num": 40, "prerank_item_num": 12})
    react(knowledge, "finish", url("usual0"))
    run("recall", knowledge)
    assert not urls(recalled(knowledge)) & urls(unlikely)
    publish_links(settings, url("usual0"), *urls(unlikely))
    run("recall", knowledge)
    run("prerank", knowledge)
    assert urls(recalled(knowledge)) & urls(unlikely) == {url("also read")}
    assert url("also read") in knowledge.candidate_scores()


def test_a_damaged_crowd_file_does_not_stop_recall(knowledge, settings):
    write_package(settings, many("a", 3))
    publish_links(settings, url("a0"), url("a1"))
    neighbours_path(settings).write_bytes(b"damaged")
    assert run("recall", knowledge).went_out == 3
