import random
from collections import Counter

import pytest

from r4_collab import served as record
from r4_collab.bodies import ForItem, ForUser, PostedEvent, ToRerank
from r4_collab.events import to_table
from r4_collab.experiments import Counting
from r4_collab.model import Event
from r4_collab.served import Served, ServedLog
from r4_collab.service import Service
from r4_collab.storage import erase_user
from r4_collab.traffic import summary
from r4_common import clock
from r4_common.clock import DAY, HOUR
from support.shop import home_with

NOON = 20_000 * DAY + 12 * HOUR


@pytest.fixture
def service(tmp_path):
    """Without a build, so everyone is offered a, b and c, as trending."""
    events = [
        Event(f"old{n}", "view", item, NOON - 13 * HOUR) for k, item in enumerate("abc") for n in range(30 - 10 * k)
    ]
    with clock.set_to(NOON):
        yield Service(home_with(events, tmp_path))


def ask(service, user="ann", after=0, **more):
    with clock.set_to(NOON + after):
        return service.recommend(ForUser(user=user, **more))


def post(service, after, *events):
    with clock.set_to(NOON + after):
        service.add_events([PostedEvent(**{"user": "ann", "item": "b"} | event) for event in events])


def measured(service, **counting):
    service.flush()
    with clock.set_to(NOON + 2 * DAY):
        return summary(service.settings, 3, DAY, Counting(**counting))


def recorded(service):
    return ServedLog(service.settings).follow()[0].to_pylist()


def test_every_kind_of_list_is_recorded_when_flushed(service):
    told = []
    service.observers.append(lambda kind, model, seconds: told.append((kind, model, seconds > 0)))
    answers = [
        ask(service, offset=1),
        service.similar(ForItem(item="a")),
        service.rerank(ToRerank(items=["c", "a"], user="bob", model="trending:1w")),
    ]
    assert not recorded(service)
    service.flush()
    service.flush()
    rows = recorded(service)
    assert [[row[name] for name in ("user", "kind", "model", "first", "items")] for row in rows] == [
        ["ann", "recommend", "trending", 2, ["b", "c"]],
        [None, "similar", "content", 1, ["b", "c"]],
        ["bob", "rerank", "trending:1w", 1, ["a", "c"]],
    ]
    assert [(row["request_id"], row["timestamp"]) for row in rows] == [(one.request_id, NOON) for one in answers]
    assert told == [(row["kind"], row["model"], True) for row in rows]


def test_lists_outlast_a_failed_write_up_to_a_bound(service, monkeypatch, caplog):
    monkeypatch.setattr(record, "MOST_WAITING_ITEMS", 30)
    (folder := ServedLog(service.settings).folder).write_text("in the way")
    assert all(ask(service, user).results for user in ("ann", "bob", "cy"))
    with pytest.raises(OSError):
        service.flush()
    assert "1 lists were not recorded" in caplog.text
    folder.unlink()
    service.flush()
    ask(service, "di")
    service.flush()
    assert [row["user"] for row in recorded(service)] == ["ann", "bob", "di"]


def test_erasure_reaches_the_lists_that_any_server_has_yet_to_write(service):
    ask(service), ask(service, "bob"), ask(service, None)
    service.flush()
    ask(service), ask(service, "bob")
    erase_user(service.settings, "ann")
    later = ask(service)
    service.flush()
    assert [row["user"] for row in recorded(service)] == ["bob", None, "bob", "ann"]
    assert recorded(service)[-1]["request_id"] == later.request_id


def test_what_an_event_without_a_request_id_counts_as(service):
    # When it arrives, the event, and the clicks and conversions that it makes.
    cases = {
        "at once": (0, {}, (1, 0)),
        "just in time": (1800, {}, (1, 0)),
        "too late": (1801, {}, (0, 0)),
        "another item": (5, {"item": "unlisted"}, (0, 0)),
        "another user": (5, {"user": "bob"}, (0, 0)),
        "an impression": (5, {"action": "impression"}, (0, 0)),
        "a dislike": (5, {"action": "dislike"}, (0, 0)),
        "a purchase": (5, {"action": "Purchase"}, (1, 1)),
        "a slow purchase": (DAY, {"action": "purchase"}, (0, 1)),
        "too slow a purchase": (DAY + 1, {"action": "purchase"}, (0, 0)),
        "sent late": (9 * HOUR, {"timestamp": NOON + 5}, (1, 0)),
        "done before the list and sent after it": (20, {"timestamp": NOON - 5}, (0, 0)),
        "a clock in another zone": (5, {"timestamp": NOON - 5 * HOUR}, (1, 0)),
        "an old log replayed": (5, {"timestamp": NOON - 4000 * DAY}, (1, 0)),
        "a clock far ahead": (5, {"timestamp": NOON + 4000 * DAY}, (1, 0)),
    }
    ServedLog(service.settings).add([(0, Served(NOON, "", name, "recommend", name, 1, ["b"], 0)) for name in cases])
    for name, (arrives, event, _) in cases.items():
        post(service, arrives, {"user": name} | event)
    found = {one.model: (one.clicks, one.conversions) for one in measured(service).models}
    assert found == {name: expected for name, (_, _, expected) in cases.items()}


def test_history_that_is_sent_after_a_list_is_no_click_and_an_import_counts_by_its_times(service):
    ask(service)
    post(service, 60, {"timestamp": NOON - 600}, {"user": "bob", "timestamp": NOON + 59})
    post(service, 70, {"timestamp": NOON - 90 * DAY}, {"user": "bob", "timestamp": NOON - 80 * DAY})
    service.events.append(to_table([Event("ann", "view", "c", NOON + 9), Event("ann", "view", "a", NOON - 9)]))
    assert [at.clicks for at in measured(service).positions] == [0, 0, 1]


def test_an_event_just_before_a_list_is_not_its_click(service):
    post(service, 0, {})
    service.rerank(ToRerank(items=["a", "b"], user="ann"))
    assert measured(service).total.clicks == 0


def test_a_request_id_holds_whatever_the_time_and_the_user(service):
    first, _ = ask(service), ask(service, after=3 * HOUR, model="latest")
    post(service, 3 * HOUR + 5, {"request_id": first.request_id, "user": "signed-in"}, {"item": "c"})
    assert {one.model: (one.clicks, one.named_clicks) for one in measured(service).models} == {
        "trending": (1, 1),
        "latest": (1, 0),
    }
    assert measured(service, named_only=True).total.click_through == 0.5


def test_lists_without_a_user_count_only_where_the_site_names_them(service):
    ask(service)
    nobodys = [service.similar(ForItem(item="a")) for _ in range(3)]
    post(service, 5, {})
    assert measured(service).total.click_through == 1
    post(service, 6, {"user": "bob", "request_id": nobodys[0].request_id})
    assert measured(service).total.click_through == 0.5


def test_impressions_count_where_the_site_showed_them(service):
    seen = {"action": "impression", "request_id": ask(service).request_id}
    post(service, 1, seen | {"item": "a"}, seen | {"position": 7}, seen | {"position": 7})
    post(service, 5, {}, {})
    found = measured(service)
    assert [(at.position, at.click_through, at.impressions, at.seen_click_through) for at in found.positions] == [
        (1, 0, 1, 0),
        (2, 1, 0, None),
        (3, 0, 0, None),
        (7, None, 1, 1),
    ]
    assert [(one.start, one.lists, one.events, one.impressions) for one in found.periods] == [
        (20_000 * DAY, 1, 2, 3),
        (20_001 * DAY, 0, 0, 0),
        (20_002 * DAY, 0, 0, 0),
    ]


@pytest.mark.parametrize("seed", range(2))
def test_credits_equal_those_of_a_walk_through_the_traffic(service, seed):
    draw, lists, after, clicked, converted = random.Random(seed), [], 0, set(), Counter()
    for number in range(150):
        after, user = after + draw.choice([0, 0, 1, 300, 1500]), draw.choice("uvw")
        if draw.random() < 0.5 or not lists:
            items, cursor = draw.sample("abcdef", draw.randrange(4)), service.events.revision().end
            lists.append(Served(NOON + after, str(number), user, "recommend", str(number), 1, items, cursor))
            continue
        item, action = draw.choice("abcdef"), draw.choice(["view", "buy"])
        request = draw.choice([None, None, draw.choice(lists).request_id])
        post(service, after, {"user": user, "item": item, "action": action, "request_id": request})
        holding = [one for one in reversed(lists) if item in one.items]
        named = [one for one in holding if one.request_id == request]
        for one in (named or [one for one in holding if one.user == user])[:1]:
            delay = 0 if named else NOON + after - one.timestamp
            clicked |= {(one.model, item)} if delay <= 1800 else set()
            converted[one.model] += action == "buy" and delay <= DAY
    ServedLog(service.settings).add([(0, one) for one in lists])
    found = measured(service).models
    assert len(clicked) > 5
    assert Counter({one.model: one.clicks for one in found}) == Counter(model for model, _ in clicked)
    assert Counter({one.model: one.conversions for one in found}) == converted


def test_a_report_reads_no_rows_of_other_times(service):
    ask(service, after=-10 * DAY)
    service.flush()
    (old,) = ServedLog(service.settings).folder.glob("*.parquet")
    old.write_bytes(b"PAR1" + bytes(200) + old.read_bytes()[204:])
    assert list(ServedLog(service.settings).damage(thorough=True))
    ask(service)
    assert measured(service).total.lists == 1


def test_a_merge_during_a_report_loses_and_doubles_nothing(service):
    log = ServedLog(service.settings)

    def add(numbers):
        for n in numbers:
            log.add([(0, Served(NOON, str(n), None, "recommend", "m", 1, [], 0))])

    add(range(10))
    reading = log.between(["timestamp"], NOON, NOON)
    tables = [next(reading), next(reading)]
    add(range(10, 16))
    assert [n for table in [*tables, *reading] for n in table["position"].to_pylist()] == list(range(16))


def test_the_command(service, collab, monkeypatch):
    monkeypatch.setenv("R4_HOME", str(service.settings.home))
    assert "No lists were served" in collab("traffic").out
    ask(service), ask(service, "bob")
    post(service, 0, {"action": "star"})
    service.flush()
    lines = [" ".join(line.split()) for line in collab("traffic", "--converts", "Star").out.splitlines()]
    assert "recommend trending 2 2 1 50.00% 1 50.00%" in lines
    assert '"click_through": 0.5' in collab("traffic", "--json").out
    assert "10,000 periods" in collab("traffic", "--step", 1, code=1).err
    assert "cannot be a conversion" in collab("traffic", "--converts", "impression", code=1).err


def test_a_batch_whose_times_lie_far_apart_spoils_no_report(service):
    ask(service)
    post(service, 5, {"timestamp": 0, "item": "a"}, {"timestamp": "2100-01-01"})
    assert measured(service).total.clicks == 1
