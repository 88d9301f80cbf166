"""How often a rating is learned when learners come, go, die and freeze, and when the broker compacts and restarts."""

import json
import shutil
import signal

import httpx
import numpy as np
import pytest
from confluent_kafka import Producer

from r4_protobuf_entity.cofire_pb2 import ENTRY, USER, Message
from r4_stream.kafka import offsets, topics
from r4_stream.kafka.admission import LEAST_WINDOW
from r4_stream.kafka.messages import encode_tally
from support.kafka import as_messages, steps_for
from support.ratings import made_up_ratings, write_log
from support.services import free_port, listening


def test_learners_join_and_leave_during_a_backlog_and_learn_as_well_as_a_replay(site, stream, tmp_path):
    events = made_up_ratings(26_000, 400, 300)
    train, test = events[:24_000], write_log(tmp_path / "test.csv", events[24_000:])
    site.make_topics()
    site.start("a", "learn", "--state", tmp_path / "a")
    site.wait_for_sharing("a")
    site.start("b", "learn", "--state", tmp_path / "b")
    site.wait(lambda: "Learning from" in site.output("b"), "the second learner")
    site.send("input", as_messages(train))
    site.wait_for_sharing("a", "b")
    site.wait(lambda: site.read("stats"), "learning to begin")
    assert site.stop("a", signal.SIGTERM) == 0
    site.settle()

    assert site.steps() == steps_for(train)
    on_kafka = json.loads(stream("predict", "--test", test, "--json").out)
    alone = json.loads(stream("replay", write_log(tmp_path / "all.csv", train), "--test", test, "--json").out)
    assert (on_kafka["ratings"], on_kafka["mean"]) == (len(train), pytest.approx(alone["mean"]))
    assert on_kafka["test_rmse"] == pytest.approx(alone["test_rmse"], abs=0.02)


@pytest.mark.parametrize("learned", [1, 1_000_000])
def test_only_a_group_that_has_learned_much_lets_many_ratings_onto_the_loop(site, learned):
    site.make_topics(partitions=1)
    site.send("stats", [(b"0", encode_tally(np.array([1.0, 3, 10, 1]) * learned, 10))])
    site.send("input", as_messages(made_up_ratings(3000, 50, 50)))
    site.start("learner", "learn")
    site.settle()
    stages = [Message.FromString(message.value()).stage for message in site.read("loop")]
    under_way = np.cumsum([(stage == ENTRY) - (stage == USER) for stage in stages])
    assert (under_way.max() > 3 * LEAST_WINDOW) == (learned > 1)


@pytest.mark.parametrize("flags", [[], ["--exactly-once"]], ids=["at-least-once", "exactly-once"])
def test_a_learner_killed_between_sending_and_committing(site, tmp_path, flags):
    events = made_up_ratings(6000, 200, 100)
    site.make_topics()
    site.start("survivor", "learn", "--state", tmp_path / "survivor", *flags)
    victim = site.start_struck("victim", signal.SIGKILL, "before-committing", "learn", *flags)
    site.wait_for_sharing("survivor", "victim")
    site.send("input", as_messages(events))
    assert victim.wait(120) == -signal.SIGKILL
    model = site.settle()
    if flags:
        assert site.steps() == steps_for(events)
        assert model.summary()["ratings"] == len(events)
    else:
        assert site.steps() > steps_for(events)
        assert model.summary()["ratings"] >= len(events)


def test_a_refeeder_killed_between_sending_and_committing_returns_each_rating_once(site):
    events = made_up_ratings(200, 20, 20)
    site.make_topics(partitions=1)
    site.send("input", as_messages(events))
    site.start("learner", "learn", "--iterations", 4, "--exactly-once")
    refeed = ("refeed", "--delay", 0, "--exactly-once")
    assert site.start_struck("victim", signal.SIGKILL, "before-committing", *refeed).wait(120) == -signal.SIGKILL
    site.start("refeeder", *refeed)
    site.settle()
    assert site.steps() == steps_for(events, iterations=4)


@pytest.mark.parametrize(
    ("moment", "flags"),
    [("before-sending", []), ("before-committing", ["--exactly-once"])],
    ids=["at-least-once", "exactly-once"],
)
def test_a_frozen_learner_overwrites_nothing_and_joins_again(site, tmp_path, moment, flags):
    events = made_up_ratings(6000, 200, 100)
    site.make_topics()
    site.send("input", as_messages(events))
    frozen = site.start_struck("frozen", signal.SIGSTOP, moment, "learn", *flags)
    site.wait(lambda: "Struck" in site.output("frozen"), "the learner to freeze")
    site.start("other", "learn", "--state", tmp_path / "other", *flags)
    site.settle()
    frozen.send_signal(signal.SIGCONT)
    site.wait(lambda: site.partitions_of("frozen") != [0, 1, 2, 3] or frozen.poll() is not None, "it to join")
    assert frozen.poll() is None, site.output("frozen")
    assert site.steps() == steps_for(events)

    site.send("input", as_messages(events[:500]))
    assert site.settle().summary()["ratings"] == len(events) + 500
    assert site.steps() == steps_for(events + events[:500])


def test_waiting_counts_a_transactional_producers_ratings_and_reaches_zero(site, stream):
    def status():
        found = json.loads(stream("status", "--json").out)
        return found["waiting"], found["ratings"], found["dead_letters"]

    def send_in_a_transaction(values):
        producer.begin_transaction()
        for value in values:
            producer.produce(site.group.topic("input"), value, partition=0)
        producer.flush(60)

    ratings = [rating.SerializeToString() for _, rating in as_messages(made_up_ratings(30))]
    site.make_topics(partitions=2)
    producer = Producer(site.group.config("producer") | {"transactional.id": f"{site.group.name}-shop"})
    producer.init_transactions(60)
    send_in_a_transaction([*ratings, b"\xff"])
    producer.commit_transaction()
    send_in_a_transaction(ratings)
    producer.abort_transaction()
    site.wait(lambda: status() == (31, 0, 0), "the aborted ratings to count for nothing")
    site.start("learner", "learn", "--exactly-once")
    site.settle()
    assert status() == (0, 30, 1)

    send_in_a_transaction(ratings[:5])
    assert status() == (5, 30, 1)
    producer.commit_transaction()
    site.settle()
    assert status() == (0, 35, 1)


def test_a_backlog_beyond_what_is_counted_one_by_one_is_reckoned_from_offsets(site, monkeypatch):
    monkeypatch.setattr(offsets, "COUNTED", 10)
    site.make_topics(partitions=1)
    site.send("input", as_messages(made_up_ratings(9000)))
    producer = Producer(site.group.config("producer") | {"transactional.id": f"{site.group.name}-shop"})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(site.group.topic("input"), b"", partition=0)
    producer.flush(60)
    producer.abort_transaction()
    site.wait(lambda: offsets.backlog(site.group)["waiting"] == 9002, "the aborted message and its marker to count")


def test_state_and_table_are_whole_after_compaction(own_broker, site, tmp_path):
    eager = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    for role in topics.COMPACTED:
        site.make_topic(role, 1, eager)
    site.make_topics(partitions=1)
    # The later ratings leave most ids alone, whose only rows then lie in compacted segments.
    events, later = made_up_ratings(3000, 50, 50), []
    site.send("input", as_messages(events))
    site.start("first", "learn", "--state", tmp_path / "state", "--exactly-once")
    site.settle()

    def is_compacted():
        later.extend(more := made_up_ratings(2, 2, 2))
        site.send("input", as_messages(more))
        return all(site.read(role)[0].offset() > 0 for role in topics.COMPACTED)

    site.wait(is_compacted, "the broker to compact")
    site.settle()
    assert site.stop("first", signal.SIGTERM) == 0
    shutil.rmtree(tmp_path / "state")
    site.send("input", as_messages(events))
    assert site.model().summary().items() >= {"users": 50, "items": 50, "ratings": len(events + later)}.items()
    site.start("second", "learn", "--state", tmp_path / "state")
    assert site.settle().summary()["ratings"] == len(events * 2 + later)
    assert site.steps() == steps_for(events * 2 + later)


def test_learner_refeeder_and_predictor_outlast_a_broker_that_is_killed(own_broker, site):
    events, port = made_up_ratings(12_000, 200, 100), free_port()
    site.make_topics()
    site.start("learner", "learn", "--iterations", 2, "--exactly-once")
    site.start("refeeder", "refeed", "--delay", 0, "--exactly-once")
    site.start("predictor", "predict", "--serve", "--port", port)

    def predictors_count():
        return listening(port) and httpx.get(f"http://127.0.0.1:{port}/status", timeout=60).json().get("ratings")

    site.wait(lambda: predictors_count() is not False and "Returning" in site.output("refeeder"), "all to start")
    site.send("input", as_messages(events[:100]))
    site.settle()
    site.send("input", as_messages(events[100:]))
    site.wait(lambda: (predictors_count() or 0) > 100, "learning to be under way")
    own_broker.kill()
    try:
        assert predictors_count() > 100
    finally:
        own_broker.start()
    site.settle()
    assert site.steps() == steps_for(events, iterations=2)
    site.wait(lambda: predictors_count() == len(events), "the predictor to follow again")
