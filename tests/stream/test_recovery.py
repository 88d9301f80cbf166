"""Learners in processes of their own, which are killed, cut off and replaced."""

import json
import re
import shutil
import signal
from collections import Counter

import numpy as np
import pytest

from r4_protobuf_entity.cofire_pb2 import USER, Entry, Features, Message, Rating
from r4_stream.kafka.messages import encode_tally
from r4_stream.kafka.offsets import has_commits
from r4_stream.kafka.topics import require
from r4_stream.model import FACTORS, STEPS
from support.ratings import made_up_ratings, write_log


def assignments(site, name):
    return [json.loads(found) for found in re.findall(r"has the partitions (.*)", site.output(name))]


def wait_for_sharing(site, *names):
    def shared():
        latest = [assignments(site, name)[-1:] for name in names]
        return all(latest) and sorted(number for [held] in latest for number in held) == [0, 1, 2, 3]

    site.wait(shared, "the learners to share the partitions")


def steps_in_state(site):
    """How many steps each user and product has taken, by the backup of the learners' state."""
    latest = {message.key().partition(b"|")[2].decode(): message.value() for message in site.read("changelog")}
    return Counter({key: np.frombuffer(value)[STEPS] for key, value in latest.items() if key != "tally"})


def test_no_rating_is_lost_when_a_learner_is_killed_and_its_state_emptied(site, stream, tmp_path):
    events = made_up_ratings(26_000, 400, 300)
    train, test = events[:24_000], write_log(tmp_path / "test.csv", events[24_000:])
    site.make_topics()
    survivor, _ = (site.start(name, "learn", "--state", tmp_path / name) for name in "ab")
    wait_for_sharing(site, "a", "b")
    stream("produce", write_log(tmp_path / "first.csv", train[:14_000]))
    assert site.settle().summary()["ratings"] == 14_000

    stream("produce", write_log(tmp_path / "second.csv", train[14_000:]))
    site.wait(lambda: site.model().summary()["ratings"] > 14_000, "the second half to be under way")
    site.stop("b", signal.SIGKILL)
    shutil.rmtree(tmp_path / "b")
    site.start("b-again", "learn", "--state", tmp_path / "b")
    wait_for_sharing(site, "a", "b-again")
    site.settle()

    on_the_loop = (Message.FromString(message.value()) for message in site.read("loop"))
    finished = Counter((m.rating.user_id, m.rating.product_id, m.rating.score) for m in on_the_loop if m.stage == USER)
    assert finished >= Counter((event.user, event.item, event.score) for event in train)
    assert steps_in_state(site) >= Counter(key for event in train for key in (f"u{event.user}", f"p{event.item}"))

    on_kafka = json.loads(stream("predict", "--test", test, "--json").out)
    alone = json.loads(stream("replay", write_log(tmp_path / "all.csv", train), "--test", test, "--json").out)
    assert on_kafka["ratings"] >= len(train)
    assert on_kafka["mean"] == pytest.approx(alone["mean"], abs=0.01)
    assert on_kafka["test_rmse"] == pytest.approx(alone["test_rmse"], abs=0.02)

    # A learner that stands still for longer than its session loses its partitions, and then joins again.
    survivor.send_signal(signal.SIGSTOP)
    site.wait(lambda: assignments(site, "b-again")[-1] == [0, 1, 2, 3], "the other learner to take over")
    survivor.send_signal(signal.SIGCONT)
    wait_for_sharing(site, "a", "b-again")
    assert [site.stop(name, signal.SIGTERM) for name in ("a", "b-again")] == [0, 0]
    assert "Traceback" not in site.output("a")


def test_the_mean_and_the_factors_survive_a_restart_with_empty_state(site, stream, tmp_path):
    site.make_topics(partitions=2)
    events = made_up_ratings(500, 10, 10)
    stream("produce", write_log(tmp_path / "log.csv", events))
    site.start("first", "learn", "--state", tmp_path / "first")
    before = site.settle()
    assert site.stop("first", signal.SIGINT) == 0
    assert "--rank 10" in stream("learn", "--rank", 5).err

    site.send("input", [(b"1", Rating(user_id="1", product_id="1", score=3))])
    site.start("second", "learn", "--state", tmp_path / "second", "--gamma", "0")
    after = site.settle()
    assert after.summary()["ratings"] == 501
    assert after.mean == pytest.approx((sum(event.score for event in events) + 3) / 501)
    [old], [new] = (model.users.gather(model.users.find(["1"])) for model in (before, after))
    assert new[FACTORS:].tolist() == old[FACTORS:].tolist()
    assert new[0] != old[0]


def test_a_learner_carries_on_from_cofires_table(site, stream, tmp_path):
    for role in ("input", "loop", "update", "refeed"):
        site.make_topic(role)
    site.make_topic("table", config={"cleanup.policy": "compact"})
    theirs = Entry(u=Features(v=[1, 2], bias=0.5), p=Features(v=[3, 4], bias=-0.5))
    site.send("table", [(b"7", theirs)], partitioner="fnv1a_random")
    site.send("input", [(b"7", Rating(user_id="7", product_id="new", score=3))])
    stream("topics")
    assert "--rank 2" in stream("learn").err
    assert not has_commits(site.group, require(site.group))

    site.start("learner", "learn", "--rank", "2", "--gamma", "0")
    site.settle()
    ours = [Entry.FromString(message.value()) for message in site.read("table") if message.key() == b"7"][-1]
    assert (ours.u.v, ours.p) == (theirs.u.v, theirs.p)
    assert ours.u.bias < theirs.u.bias


def test_a_learner_carries_on_from_the_table_when_the_groups_commits_have_expired(site):
    site.make_topics(partitions=1)
    site.send("table", [(b"7", Entry(u=Features(v=[1, 2], bias=0.5)))])
    site.send("stats", [(b"0", encode_tally(np.array([9.0, 18, 40, 1]), 2))])
    site.send("input", [(b"7", Rating(user_id="7", product_id="new", score=12))])
    site.start("learner", "learn", "--rank", "2", "--gamma", "0")
    model = site.settle()
    assert (model.summary()["ratings"], model.mean) == (10, 3)
    assert model.users.rows[0, FACTORS:].tolist() == [1, 2]


def test_a_learner_that_is_handed_its_own_backup_goes_on(site, stream, tmp_path, monkeypatch):
    """librdkafka can lose a pause that directly follows an assignment. Here it loses them all."""
    lost_pauses = "from quixstreams.internal_consumer import InternalConsumer\nInternalConsumer.pause = lambda *_: None"
    (tmp_path / "sitecustomize.py").write_text(lost_pauses)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    site.make_topics(partitions=1)
    site.start("learner", "learn")
    log = write_log(tmp_path / "log.csv", made_up_ratings(50, 10, 10))
    for learned in (50, 100):
        stream("produce", log)
        assert site.settle().summary()["ratings"] == learned
    assert site.stop("learner", signal.SIGTERM) == 0
