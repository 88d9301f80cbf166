"""The learner, the refeeder and the predictor, met as other programs meet them."""

import json
import math
import signal
from collections import Counter

import httpx
import pytest

from r4_protobuf_entity.cofire_pb2 import ENTRY, Entry, Features, Message, Rating, Update
from support.ratings import made_up_ratings, write_log
from support.services import free_port, listening


def goka_partition(key, count):
    """Sarama's hash partitioner on 32-bit FNV-1a, which is where a Goka view looks for a key."""
    value = 0x811C9DC5
    for byte in key:
        value = (value ^ byte) * 0x01000193 % 2**32
    return abs(value - 2**32 * (value >> 31)) % count


def test_other_programs_share_the_topics_and_bad_messages_stop_nothing(site, stream):
    site.make_topics(partitions=3)
    names = ["007", "7", "NA", "-8845298781299428018", "茶 a:(b)", *map(str, range(20, 40))]
    good = [(user.encode(), Rating(user_id=user, product_id=item, score=4)) for user in names for item in names[:5]]
    unkeyed = [(None, Rating(user_id="7", product_id="7", score=4))]
    bad = [
        b"\xff\xff",
        b'{"user_id": "7"}',
        None,
        *(Rating(user_id="7", product_id="7", score=score).SerializeToString() for score in (math.nan, -math.inf)),
    ]
    site.send("input", [(b"7", value) for value in bad] + good + unkeyed)
    site.send("loop", [(b"7", b"\xff")])
    site.send("update", [(b"7", Update(u=Features(v=[1])))])
    site.start("learner", "learn", "--rank", "2")
    site.settle()

    status = json.loads(stream("status", "--json").out)
    assert (
        status.items() >= {"ratings": 126, "mean": 4, "users": 25, "items": 5, "waiting": 0, "dead_letters": 7}.items()
    )
    letters = [(letter.value(), dict(letter.headers())) for letter in site.read("dead-letter")]
    from_input = [letter for letter in letters if letter[1]["r4-topic"].endswith(b"-input")]
    assert [value for value, _ in from_input] == bad
    assert b"finite" in from_input[-1][1]["r4-reason"]
    table = site.read("table")
    assert {(m.key(), m.partition()) for m in table} == {(n.encode(), goka_partition(n.encode(), 3)) for n in names}

    update = Update(u=Features(v=[1, 2], bias=0.5)), Update(p=Features(v=[3, 4], bias=0.25))
    site.send("update", zip([b"007", b"NA"], update, strict=True))
    site.settle()
    [answer] = json.loads(stream("predict", "--user", "007", "--item", "NA", "--json").out)
    assert answer == {"user": "007", "item": "NA", "score": 4 + 0.5 + 0.25 + 11, "source": "stream"}
    assert stream("predict", "--user", "007", "-n", 1).out.splitlines()[-1].split() == ["NA", "15.75", "stream"]
    assert "NA" not in stream("predict", "--user", "007", "--exclude", "NA").out


def test_the_refeeder_returns_each_rating_after_the_delay_until_its_iterations_are_done(site, stream, tmp_path):
    events, delay = made_up_ratings(3500, 80, 60), 2
    train, test = write_log(tmp_path / "train.csv", events[:3000]), write_log(tmp_path / "test.csv", events[3000:])
    site.make_topics(partitions=2)
    site.send("refeed", [(b"1", b"\xff")])
    stream("produce", train)
    site.start("learner", "learn", "--iterations", "3")
    site.start("refeeder", "refeed", "--delay", delay)
    assert site.settle().summary()["ratings"] == 3000
    assert site.stop("refeeder", signal.SIGTERM) == 0

    def entries(role):
        messages = [message for message in site.read(role) if message.value() != b"\xff"]
        timed = sorted((m.value(), m.timestamp()[1]) for m in messages if Message.FromString(m.value()).stage == ENTRY)
        return [(Message.FromString(value), time) for value, time in timed]

    entered = entries("loop")
    assert Counter(message.iters for message, _ in entered) == {3: 3000, 2: 3000, 1: 3000}
    returned = [entry for entry in entered if entry[0].iters < 3]
    for (left, left_at), (back, back_at) in zip(entries("refeed"), returned, strict=True):
        assert (back, back_at >= left_at + delay * 1000) == (left, True)
    assert [letter.value() for letter in site.read("dead-letter")] == [b"\xff"]
    once = json.loads(stream("replay", train, "--test", test, "--json").out)
    assert json.loads(stream("predict", "--test", test, "--json").out)["test_rmse"] < once["test_rmse"] - 0.02


@pytest.fixture
def serve(site):
    def start():
        port = free_port()
        site.start("predictor", "predict", "--serve", "--port", port)
        client = site.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60))
        site.wait(lambda: listening(port) and client.get("/readyz").status_code != 503, "the predictor")
        return client

    site.make_topics()
    products = [(name.encode(), Entry(p=Features(v=[factor]))) for name, factor in {"a&b": 1, "007": 3, "7": 2}.items()]
    site.send("table", [(b"u", Entry(u=Features(v=[2], bias=0.5))), (b"junk", b"\xff"), *products])
    return start


def test_the_predictor_follows_the_table(site, serve):
    client = serve()

    def top(**query):
        return [
            (answer["item"], answer["score"]) for answer in client.get("/top", params={"user": "u", **query}).json()
        ]

    assert top() == [("007", 6.5), ("7", 4.5), ("a&b", 2.5)]
    assert top(n=2, exclude=["007", "7"]) == [("a&b", 2.5)]
    answer = client.get("/predict", params={"user": "nobody", "item": "a&b"}).json()
    assert answer == {"user": "nobody", "item": "a&b", "score": 0, "source": "item-mean"}
    assert client.get("/status").json()["items"] == 3

    site.send("table", [(b"007", None), (b"a&b", Entry(p=Features(v=[9])))])
    site.wait(lambda: top() == [("a&b", 18.5), ("7", 4.5)], "the new factors and the tombstone")

    for path in ("/top", "/top?user=u&n=0", "/top?user=u&n=1001", "/predict?user=u&item="):
        assert client.get(path).status_code == 422
    assert client.get("/status", headers={"Host": "other.example"}).status_code == 400
    assert site.stop("predictor", signal.SIGTERM) == 0


def test_with_a_token_only_the_probes_are_open(serve, monkeypatch):
    monkeypatch.setenv("R4_TOKEN", "secret")
    client = serve()
    assert client.get("/healthz").is_success
    for path in ("/status", "/top?user=u", "/predict?user=u&item=7"):
        codes = [client.get(path, headers={"Authorization": f"Bearer {t}"}).status_code for t in ("wrong", "secret")]
        assert [client.get(path).status_code, *codes] == [401, 401, 200]
