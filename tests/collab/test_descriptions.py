import json
import random

import pytest
from fastapi.testclient import TestClient

from r4_collab import descriptions
from r4_collab.api import BuildOptions, Event, Recommender, build, erase_user
from r4_collab.descriptions import Descriptions, ItemLog, UserLog, read_descriptions, read_metadata, update_metadata
from r4_collab.events import from_table, to_table
from r4_collab.filters import Filters
from r4_collab.log import EventLog
from r4_collab.service import Service
from r4_common import clock
from r4_server.single import collab_app
from support.model_contract import items

CONDITIONS = ["kind=a", "kind!=a", "price<3", "price=2.0", "day>=2024-03-02"]


@pytest.fixture
def client(settings):
    return TestClient(collab_app(settings), "http://localhost")


def data(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["data"]


@pytest.mark.parametrize("seed", range(2))
def test_changes_one_by_one_give_what_reading_afresh_gives(settings, seed, monkeypatch):
    monkeypatch.setattr(descriptions, "_LEAST_TO_COMPACT", 1)
    chance, log, recommender = random.Random(seed), ItemLog(settings), Recommender(settings)
    expected, lagging = {"anchor": {"kind": "a", "price": 1, "day": "2024-03-01"}}, Descriptions(log)
    log.describe([("anchor", 0, expected["anchor"])])
    values = {"kind": ["a", "b", ["a", "b"], None], "price": [1, "2", 5, None], "day": ["2024-03-02", None]}
    for step in range(1, 25):
        item, change = f"i{chance.randrange(4)}", chance.choice(["merge", "merge", "replace", "delete"])
        facts = {field: chance.choice(values[field]) for field in chance.sample(list(values), 2)}
        log.describe([(item, step, facts)], change)
        merged = expected.pop(item, {}) | facts
        if change != "delete":
            expected[item] = {k: v for k, v in (merged if change == "merge" else facts).items() if v is not None}
        if step % 7 == 0:
            lagging.catch_up()
        if step % 10 == 0:
            log.compact()
        condition = chance.choice(CONDITIONS)
        assert set(items(recommender.recommend(where=[condition]))) == Filters(expected).passing(condition)
    lagging.catch_up()
    assert dict(lagging) == dict(fresh := read_metadata(settings)) == expected
    assert fresh.rows_read <= 9 and len(fresh) == len(expected)


def test_the_first_formats_file_is_taken_in_once(settings):
    stored = {"format": 1, "items": {"tea": {"price": 1}, "cup": {"price": 2}}, "times": {"tea": 50, "cup": 50}}
    settings.collab_root.mkdir(parents=True)
    (path := settings.collab_root / "items.json").write_text(json.dumps(stored))
    update_metadata(settings, [("tea", 10, {"price": 9, "leaf": "green"}), ("cup", 60, {"price": 3})])
    assert read_metadata(settings) == {"tea": {"price": 1, "leaf": "green"}, "cup": {"price": 3}}
    assert not path.exists()


def test_items_are_read_paged_and_deleted(client, collab):
    data(client.post("/collab/items", json=[{"item": name, "metadata": {"title": name}} for name in ("b/1", "a", "d")]))
    data(client.post("/collab/events", json=[{"user": "u", "item": "c"}]))
    first = data(client.get("/collab/items?n=3"))
    assert [(row["item"], len(row["metadata"])) for row in first["items"]] == [("a", 1), ("b/1", 1), ("c", 0)]
    assert data(client.get("/collab/items", params={"after": first["next"]}))["items"][0]["item"] == "d"
    assert data(client.delete("/collab/items?item=b/1&item=never")) == {"deleted": 1}
    assert collab("delete-items", "c").out == "1 items deleted\n"
    assert [client.get("/collab/items", params={"item": it}).status_code for it in ("a", "b/1", "c")] == [200, 404, 404]
    assert [row["item"] for row in data(client.get("/collab/items"))["items"]] == ["a", "d"]


def test_users_attributes_are_imported_read_and_erased(client, collab, write, settings):
    imported = collab("import-users", write("ID;Country\nada-lovelace;uk\nbo;dk\n\x1b[32mcy;se\n"))
    assert imported.out == "2 users described, 1 rows rejected\n"
    data(client.post("/collab/users", json=[{"user": "ada-lovelace", "attributes": {"plan": "paid"}}]))
    data(client.post("/collab/events", json=[{"user": "ada-lovelace", "item": "tea", "timestamp": 5}]))
    found = data(client.get("/collab/users?user=ada-lovelace"))
    assert (found["attributes"], found["events"][0]["item"]) == ({"Country": "uk", "plan": "paid"}, "tea")
    erase_user(settings, "ada-lovelace")
    assert client.get("/collab/users?user=ada-lovelace").status_code == 404
    assert read_descriptions(UserLog(settings)) == {"bo": {"Country": "dk"}}
    assert not any(b"lovelace" in path.read_bytes() for path in settings.collab_root.rglob("*") if path.is_file())


def test_an_event_with_an_id_is_stored_once_by_any_server_however_the_log_is_merged(client, settings):
    other = TestClient(collab_app(settings), "http://localhost")
    EventLog(settings).append(to_table([Event("u", "view", "old")]))
    for number in range(40):
        events = [{"user": "u", "item": "i", "id": n} for n in (number, number, number // 2)]
        assert data((client, other)[number % 2].post("/collab/events", json=events)) == {"added": 1}
    plain, shown = {"user": "u", "item": "i"}, {"action": "impression", "request_id": "r", "position": 3}
    assert data(client.post("/collab/events", json=[plain, plain | shown, plain | {"id": 0}])) == {"added": 2}
    assert EventLog(settings).follow_whole()[0].select(["request_id", "rank"]).to_pylist()[-2:] == [
        {"request_id": None, "rank": None},
        {"request_id": "r", "rank": 3},
    ]


def test_retention_removes_old_events_but_not_those_without_a_time(settings, collab, monkeypatch):
    log, now = EventLog(settings), clock.now()
    for age in (400, 300, 200, 5):
        log.append(to_table([Event("u", "view", f"{age} days old", now - age * clock.DAY)]))
    log.append(to_table([Event("u", "view", "timeless")]))
    collab("build", "--models", "popular")
    assert "removed" not in collab("update").out
    monkeypatch.setenv("R4_COLLAB_RETENTION_DAYS", "30")
    assert "3 events removed" in collab("update").out
    assert [event.item for event in from_table(log.follow()[0])] == ["5 days old", "timeless"]
    assert sorted(collab("recommend", "--user", "other").items) == ["5 days old", "timeless"]
    assert len(list(log.folder.glob("*.parquet"))) == 3 and "no new events" in collab("update").out


def test_pages_of_items_and_users_follow_every_change(settings):
    chance, service, known = random.Random(0), Service(settings), {"items": set(), "users": set()}
    for turn, count in enumerate([150, 3, 3, 3, 3]):
        touched, described = ([f"{chance.choice('aZé茶')}{chance.randrange(99)}" for _ in range(count)] for _ in "ab")
        service.events.append(to_table(Event(name, "view", name, 1) for name in touched))
        service.items.describe((name, 1, {"turn": turn}) for name in described + touched[1:])
        service.users.describe((name, 1, {"turn": turn}) for name in described)
        if turn == 1:
            build(settings, BuildOptions(models=()))
        service.delete_items(touched[1:2])
        known["items"] = known["items"].union(touched, described) - {touched[1]}
        known["users"].update(touched, described)
        if turn % 2:
            service.erase(gone := min(known["users"]))
            known["users"].remove(gone)
        for kind, listed in (("items", service.list_items), ("users", service.list_users)):
            found = []
            while page := listed(found[-1] if found else "", 40):
                found += page
            assert found == sorted(known[kind])


def test_threads_that_ask_first_share_one_recommender(settings):
    service = Service(settings)
    assert Service.recommender.func(service) is Service.recommender.func(service)


def test_an_update_goes_on_when_the_last_event_of_the_primary_action_is_erased(settings, collab):
    log = EventLog(settings)
    log.append(to_table([Event("buyer", "buy", "tea"), Event("u", "view", "cup")]))
    collab("build", "--primary", "buy", "--secondary", "view", "--models", "llr")
    collab("erase", "buyer")
    assert "from 1 events" in collab("update").out and collab("recommend", "--user", "new").items == ["cup"]
    log.append(to_table([Event("u", "buy", "pot")]))
    collab("update")
    assert collab("recommend", "--user", "new").items == ["pot"]
