"""The Kafka learner's handling of messages, without a broker."""

import math
import struct
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_collab.events import to_table
from r4_common.errors import R4Error
from r4_protobuf_entity.cofire_pb2 import ENTRY, PRODUCT, USER, Entry, Features, Message, Rating, Update
from r4_stream.kafka.admission import LEAST_WINDOW, MOST_WINDOW, Admission
from r4_stream.kafka.messages import MalformedError, decode_tally
from r4_stream.kafka.stages import Partition, route_rating, route_update
from r4_stream.learning import iterate
from r4_stream.model import BIAS, FACTORS, Model, new_tally
from r4_stream.parameters import RULES, Parameters
from r4_stream.ratings import given_ratings
from support.ratings import made_up_ratings

RANK_2 = Parameters(rank=2)
RATING = Rating(user_id="u", product_id="p", score=4)
TWO = Features(v=[1, 2], bias=0.5)


def partition_of(store, parameters=RANK_2):
    return Partition(store, parameters, new_tally(), new_tally())


def run(partition, first):
    """Follows messages around the loop, and returns all of them."""
    waiting, seen = deque(first), []
    while waiting:
        seen.append(message := waiting.popleft())
        waiting += partition.handle(message.key, message.value)
    return seen


def table_of(partition):
    return {key.decode(): Entry.FromString(value) for _, key, value, *_ in partition.entries()}


def test_the_messages_have_cofires_bytes():
    def double(tag, value):
        return bytes([tag]) + struct.pack("<d", value)

    rating = b"\x0a\x01u\x12\x01p" + double(0x19, 4)
    features = b"\x0a\x10" + struct.pack("<2d", 1, 2) + double(0x11, 0.5)
    assert RATING.SerializeToString() == rating
    for kind in (Entry, Update):
        assert kind(u=TWO, p=TWO).SerializeToString() == b"\x0a\x1b" + features + b"\x12\x1b" + features
    message = Message(stage=USER, rating=RATING, f=TWO, iters=3)
    assert message.SerializeToString() == b"\x08\x02\x12\x0f" + rating + b"\x1a\x1b" + features + b"\x20\x03"


def test_a_rating_visits_user_product_user_and_the_refeeder():
    parameters = Parameters(iterations=2)
    partition = partition_of({}, parameters)
    seen = run(partition, [route_rating(RATING.SerializeToString(), parameters)])
    path = [
        (role, key, Message.FromString(value).stage, Message.FromString(value).iters) for role, key, value, *_ in seen
    ]
    assert path == [
        *[("loop", b"u", ENTRY, 2), ("loop", b"p", PRODUCT, 2), ("loop", b"u", USER, 2)],
        *[("refeed", b"u", ENTRY, 1), ("loop", b"p", PRODUCT, 1), ("loop", b"u", USER, 1)],
    ]
    assert partition.tally[:2].tolist() == [1, 4]


@pytest.mark.parametrize("rule", RULES)
def test_one_rating_at_a_time_it_learns_what_replay_learns(rule):
    events, parameters, store, table = made_up_ratings(300, 12, 12), RULES[rule], {}, {}
    for event in events:
        partition = partition_of(store, parameters)
        rating = Rating(user_id=event.user, product_id=event.item, score=event.score)
        run(partition, [route_rating(rating.SerializeToString(), parameters)])
        table |= table_of(partition)
        store |= partition.changes()

    model = Model.empty(parameters.rank)
    iterate(model, given_ratings(to_table(events), model), parameters, True)
    assert partition.tally.tolist() == model.tally.tolist()
    for side in (model.users, model.products):
        for name, row in zip(side.ids, side.rows, strict=True):
            assert getattr(table[name], side.side) == Features(v=row[FACTORS:], bias=row[BIAS])


def test_an_update_overwrites_one_side_and_keeps_the_other():
    partition = partition_of({})
    run(partition, [route_rating(Rating(user_id="7", product_id="7", score=1).SerializeToString(), RANK_2)])
    before = table_of(partition)["7"]
    run(partition, route_update(b"7", Update(p=TWO).SerializeToString(), RANK_2))
    assert table_of(partition)["7"] == Entry(u=before.u, p=TWO)


@pytest.mark.parametrize(
    ("key", "message", "reason"),
    [
        (None, Message(rating=RATING), "key is empty"),
        (b"\xff", Message(rating=RATING), "not UTF-8"),
        (b"p", Message(rating=RATING), "not the id"),
        (b"u", Message(), "user_id is empty"),
        (b"u", Message(rating=Rating(user_id="u", product_id="p" * 9000)), "longer than"),
        (b"u", Message(rating=Rating(user_id="u", product_id="p", score=math.nan)), "finite"),
        (b"u", Message(stage=7, rating=RATING), "stage"),
        (b"u", Message(rating=RATING, iters=2**31), "too many"),
        (b"p", Message(stage=PRODUCT, rating=RATING, f=Features(v=[1]), iters=1), "rank is 2"),
        (b"u", Message(stage=USER, rating=RATING, f=Features(v=[1, math.inf]), iters=1), "not finite"),
        (b"u", Message(stage=USER), "rank is 2"),
    ],
)
def test_a_malformed_message_changes_nothing(key, message, reason):
    partition = partition_of({})
    with pytest.raises(MalformedError, match=reason):
        partition.handle(key, message.SerializeToString())
    assert (partition.entries(), partition.tally.any()) == ([], False)


@given(st.data())
def test_a_damaged_message_is_learned_or_refused(data):
    value = bytearray(Message(stage=PRODUCT, rating=RATING, f=TWO, iters=1).SerializeToString())
    value[data.draw(st.integers(0, len(value) - 1))] = data.draw(st.integers(0, 255))
    partition = partition_of({})
    try:
        partition.handle(b"p", bytes(value))
    except MalformedError:
        assert table_of(partition) == {}
    else:
        assert all(map(math.isfinite, [*table_of(partition)["p"].p.v, *partition.tally]))


def test_state_of_another_rank_is_refused():
    partition = partition_of({})
    run(partition, [first := route_rating(RATING.SerializeToString(), RANK_2)])
    with pytest.raises(R4Error, match="--rank 2"):
        run(partition_of(partition.changes(), Parameters(rank=5)), [first])


def test_a_tally_of_a_newer_format_is_refused():
    with pytest.raises(R4Error, match="Upgrade"):
        decode_tally(b'{"format": 2}')


def test_ratings_enter_up_to_the_window_and_then_as_the_loop_drains():
    admission = Admission()
    admission.size_for(10**9)
    assert [admission.admit(5), admission.admit(10 * MOST_WINDOW), admission.admit(1)] == [5, MOST_WINDOW - 5, 0]
    admission.earn(30)
    assert admission.admit(MOST_WINDOW) == 0
    admission.earn(1470)
    assert admission.admit(MOST_WINDOW) == 500
    admission.earn(30 * MOST_WINDOW)
    assert admission.admit(10 * MOST_WINDOW) == MOST_WINDOW
    admission.refill()
    assert admission.admit(10 * MOST_WINDOW) == MOST_WINDOW


def test_the_window_grows_with_what_has_been_learned_and_counts_the_ratings_under_way():
    admission = Admission()
    assert admission.admit(10**6) == LEAST_WINDOW
    admission.size_for(100_000)
    assert admission.admit(10**6) == 1000 - LEAST_WINDOW
    admission.size_for(0)
    assert admission.admit(10**6) == 0
