from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from r4_collab.log import EventLog
from r4_server.single import collab_app
from support.shop import PHONE_EVENTS, built


def client_of(settings):
    return TestClient(collab_app(replace(settings, token="secret")), headers={"Authorization": "Bearer secret"})


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return built(PHONE_EVENTS, tmp_path_factory.mktemp("shop"), primary="purchase")


@pytest.fixture(scope="module")
def client(shop):
    return client_of(shop)


def data(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["data"]


def names(reply):
    return [row["item"] for row in data(reply)["items"]]


def test_every_route_needs_the_token(client):
    paths = client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods if path != "/healthz"]
    assert len(routes) == 24
    assert {client.request(*route, headers={"Authorization": "Bearer no"}).status_code for route in routes} == {401}


def test_pages(client):
    first = data(client.get("/collab/recommendations?user=u1&model=llr&n=2"))
    second = data(client.get(f"/collab/recommendations?user=u1&model=llr&n=2&offset={first['next_offset']}"))
    rows = first["items"] + second["items"]
    assert [row["rank"] for row in rows] == [1, 2, 3]
    assert {row["item"] for row in rows} == {"nexus", "galaxy", "surface"}
    assert second["next_offset"] is None
    assert all(row["source"] and row["reason"] for row in rows)


def test_a_basket_a_history_and_similar_items(client):
    assert names(client.get("/collab/recommendations?basket=ipad&model=llr&n=1")) == ["iphone"]
    asked = {"history": [{"item": "ipad", "action": "Purchase"}], "model": "llr", "n": 1}
    assert names(client.post("/collab/recommendations", json=asked)) == ["iphone"]
    assert names(client.get("/collab/similar?item=ipad&model=vav&exclude=galaxy")) == ["iphone", "nexus"]
    assert data(client.get("/collab/graph-lists?user=u1")).keys() == {"specific", "general", "request_id"}


def test_vav(client):
    assert data(client.get("/vav?item_id=nexus&min_degree=2")) == [
        {"item_id": item, "degree": 2} for item in ("galaxy", "ipad", "iphone")
    ]
    assert data(client.get("/vav?item_id=nexus"))[-1] == {"item_id": "surface", "degree": 1}
    assert data(client.get("/vav?item_id=unknown")) == []


def test_posted_events_count_at_once_and_can_be_erased(client, shop):
    times = (1615525380, 1615525380000, "2021-03-12T05:03:00")
    events = [{"user": -8845298781299428018, "action": "purchase", "item": "ipad", "timestamp": time} for time in times]
    cursor = EventLog(shop).revision().end
    assert data(client.post("/collab/events", json=events)) == {"added": 3}
    assert EventLog(shop).follow(cursor)[0]["timestamp"].to_pylist() == [1615525380] * 3
    assert names(client.get("/collab/recommendations?user=-8845298781299428018&model=llr&n=1")) == ["iphone"]
    assert data(client.get("/collab/status"))["newer_events"] == 3
    assert data(client.delete("/collab/events?user=-8845298781299428018")) == {"erased": 3}


def test_posted_metadata_filters_and_comes_back(client):
    data(client.post("/collab/items", json=[{"item": "nexus", "metadata": {"title": "<b>", "price": 5}}]))
    [row] = data(client.get("/collab/recommendations", params={"user": "u1", "where": "price<6"}))["items"]
    assert (row["item"], row["metadata"]) == ("nexus", {"title": "<b>", "price": 5})


@pytest.mark.parametrize(
    "bad",
    [{"user": ""}, {"item": "a\nb"}, {"item": "x" * 3000}, {"item": 1.5}, {"timestamp": "12-03-2021"}, {"time": 1}],
)
def test_one_bad_event_refuses_the_batch(client, shop, bad):
    before, good = EventLog(shop).revision(), {"user": "u", "item": "i"}
    reply = client.post("/collab/events", json=[good, good | bad])
    assert reply.status_code == 422
    assert f"1.{next(iter(bad))}" in reply.json()["message"]
    assert EventLog(shop).revision() == before


def test_limits_and_mistakes_get_a_message(client, settings):
    assert client.post("/collab/events", json=[{"user": "u", "item": "i"}] * 10_001).status_code == 422
    assert client.post("/collab/items", json=[{"item": "i", "metadata": {"a": "x" * 20_000}}]).status_code == 422
    assert client.get("/collab/recommendations?n=0").status_code == 422
    assert "Choose from" in client.get("/collab/recommendations?model=svd").json()["message"]
    assert "r4 collab build" in client_of(settings).get("/collab/recommendations?user=u").json()["message"]


def test_posted_ids_follow_the_rules_of_files(settings):
    client = client_of(settings)
    assert client.post("/collab/events", json=[{"user": "a\x9b", "item": "x"}]).status_code == 422
    data(client.post("/collab/events", json=[{"user": 41.0, "item": 7}]))
    assert EventLog(settings).follow()[0].select(["user", "item"]).to_pylist() == [{"user": "41", "item": "7"}]
