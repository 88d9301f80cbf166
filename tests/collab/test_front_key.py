"""The public key for shop fronts, and /metrics, in both servers."""

import json
import os
import re

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from r4_collab.descriptions import ItemLog
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_server.assembly import assembled
from r4_server.single import collab_app
from support.shop import PHONE_EVENTS, PHONES, built

VARIABLES = {
    "R4_TOKEN": "secret",
    "R4_COLLAB_FRONT_KEY": "public,older",
    "R4_COLLAB_FRONT_FIELDS": "Title, labels,forks",
    "R4_COLLAB_REBUILD_SECONDS": "0",
}
OWNER, FRONT = {"Authorization": "Bearer secret"}, {"Authorization": "Bearer public", "Origin": "https://shop.example"}
FRONT_ROUTES = {
    *(("get", f"/collab/{name}") for name in ("recommendations", "similar", "graph-lists")),
    *(("post", f"/collab/{name}") for name in ("recommendations", "rerank", "events")),
    ("get", "/vav"),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    settings = Settings.from_environment(VARIABLES | {"R4_HOME": str(tmp_path_factory.mktemp("shop"))})
    facts = {"stars": 50, "forks": 1, "labels": {"a": 1}}
    ItemLog(settings).describe((item, 1, facts | {"title": item.title()}) for item in PHONES)
    built(PHONE_EVENTS, settings.home, primary="purchase", models=("llr", "vav", "graph"))
    EventLog(settings).append(to_table([Event("newcomer", "purchase", "ipad")]))
    return settings


@pytest.fixture(scope="module")
def whole(shop):
    with assembled(shop, "http://127.0.0.1", scheduled=False) as app, TestClient(app) as client:
        yield client


@pytest.fixture(scope="module")
def alone(shop):
    with TestClient(collab_app(shop)) as client:
        yield client


@pytest.fixture(params=["alone", "whole"])
def client(request):
    return request.getfixturevalue(request.param)


def test_the_key_opens_lists_and_events_and_nothing_else(client):
    paths = client.get("/openapi.json").json()["paths"]
    routes = {(method, path) for path, methods in paths.items() for method in methods} | {("get", "/dashboard/")}
    assert {*FRONT_ROUTES, ("delete", "/collab/events"), ("get", "/metrics")} < routes
    for method, path in {route for route in routes if not route[1].startswith("/knowledge/") or "/list" in route[1]}:
        address = re.sub(r"{.*?}", "x", path)
        for reply in (client.request(method, address, headers=FRONT), client.request(method, f"{address}?key=public")):
            assert reply.status_code in ((200, 422) if (method, path) in FRONT_ROUTES else (403,)), (method, path)
    assert client.get("/collab/recommendations?key=older").status_code == 200
    for query in ("", "?key=", "?key=wrong", "?key=secret", "?key=%ff"):
        assert client.get(f"/collab/recommendations{query}").status_code == 401


def test_a_readers_token_opens_none_of_it(whole, shop, command, monkeypatch):
    monkeypatch.setenv("R4_HOME", str(shop.home))
    token = command("users", "add", "ann").out.strip()
    for path in ("/collab/recommendations", "/collab/status", "/metrics"):
        assert whole.get(path, headers={"Authorization": f"Bearer {token}"}).status_code == 403
    for typed, status in ((token, 401), ("secret", 200)):
        assert whole.post("/dashboard/sign-in", data={"token": typed, "back": "/dashboard/rules"}).status_code == status
    whole.cookies.clear()
    assert whole.get("/dashboard").url.path == "/dashboard/"


def test_only_replies_to_the_key_may_be_read_by_other_sites(client):
    asking = {"Origin": FRONT["Origin"], "Access-Control-Request-Headers": "authorization,content-type"}

    def allowed(method, path):
        reply = client.options(path, headers=asking | {"Access-Control-Request-Method": method})
        return reply.status_code == 200 and reply.headers.get("access-control-allow-origin") == "*"

    assert allowed("POST", "/collab/events")
    assert not allowed("DELETE", "/collab/events") and not allowed("POST", "/collab/items")
    for query in ("n=1", "n=0"):
        reply = client.get(f"/collab/recommendations?{query}", headers=FRONT)
        assert reply.headers["access-control-allow-origin"] == "*"
    assert "access-control-allow-origin" not in client.get("/collab/recommendations", headers=FRONT | OWNER).headers


def test_the_same_lists_come_without_reasons_scores_and_private_fields(alone):
    for method, path, body, key in (
        ("GET", "/collab/recommendations?user=u1&model=llr&where=labels.a=1", None, "items"),
        ("GET", "/collab/similar?item=ipad", None, "items"),
        ("GET", "/collab/graph-lists?user=newcomer", None, "specific"),
        ("POST", "/collab/rerank", {"user": "u1", "items": PHONES}, "items"),
    ):
        full, bare = (alone.request(method, path, json=body, headers=who).json()["data"][key] for who in (OWNER, FRONT))
        assert full and all(row["reason"] and row["metadata"].pop("stars") for row in full)
        assert bare == [row | {"reason": "", "score": 0} for row in full]
    degrees = [alone.get("/vav?item_id=nexus", headers=who).json()["data"] for who in (OWNER, FRONT)]
    assert [min(row["degree"] for row in rows) for rows in degrees] == [1, 2]


@pytest.mark.parametrize("query", ["where=stars>5", "where=STARS=7", "unseen=1", "n=201", "offset=195", "model=stream"])
def test_what_would_reveal_or_cost_more_is_refused(alone, query):
    reply = alone.get(f"/collab/recommendations?user=u1&{query}", headers=FRONT)
    assert reply.status_code == 403 and "front key" in reply.json()["message"]


def test_a_beacon_is_stored_at_the_servers_time_unless_it_is_large(client, shop):
    event, as_text = {"user": "u7", "item": "ipad", "timestamp": "2199-01-01"}, {"Content-Type": "text/plain"}
    cursor, large = EventLog(shop).revision().end, json.dumps([event] * 2000).encode()
    with clock.set_to(1_700_000_000):
        assert client.post("/collab/events?key=public", content=json.dumps([event]), headers=as_text).is_success
    for body, status in ((large, 413), (iter([large[:40_000], large[40_000:]]), 413), (b"[{", 422), (b"\xff", 400)):
        assert client.post("/collab/events?key=public", content=body, headers=as_text).json()["code"] == status
    assert EventLog(shop).follow(cursor)[0]["timestamp"].to_pylist() == [1_700_000_000]


def test_the_public_is_not_told_the_servers_paths(alone, shop, monkeypatch):
    def failing(_):
        raise OSError(5, os.strerror(5))

    monkeypatch.setattr(os, "fsync", failing)
    told = [alone.post("/collab/events", json=[{"user": "a", "item": "b"}], headers=who) for who in (OWNER, FRONT)]
    assert [(reply.status_code, str(shop.home) in reply.text) for reply in told] == [(503, True), (503, False)]


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"R4_TOKEN": ""}, "Set R4_TOKEN"),
        ({"R4_OPEN_ACCESS": "true"}, "unset R4_OPEN_ACCESS"),
        ({"R4_TOKEN": "older"}, "must differ"),
        ({"R4_COLLAB_FRONT_KEY": "a+b&c"}, "Use letters"),
    ],
)
def test_a_key_that_would_mislead_is_refused(change, advice, home):
    with pytest.raises(R4Error, match=advice):
        collab_app(Settings.from_environment(VARIABLES | change | {"R4_HOME": str(home)}))


def test_metrics(client):
    def scraped():
        families = text_string_to_metric_families(client.get("/metrics", headers=OWNER).text)
        return {
            (each.name.removeprefix("r4_collab_"), *each.labels.values()): each.value
            for family in families
            for each in family.samples
        }

    before = scraped()
    client.get("/collab/similar?item=ipad&model=vav", headers=FRONT)
    client.get("/collab/similar?item=ipad&model=vav", headers=OWNER)
    client.get("/collab/similar?item=ipad&model=typed", headers=OWNER)
    client.get("/api/item/typed", headers={"X-API-Key": "secret"})
    client.request("TYPED", "/collab/typed")
    client.post("/collab/events", json=[{"user": "u8", "item": "ipad"}] * 3, headers=FRONT)
    after = scraped()
    expected = {
        ("requests_total", "GET", "/collab/similar", "200"): 2,
        ("requests_total", "GET", "/collab/similar", "400"): 1,
        ("request_seconds_count", "GET", "/collab/similar"): 3,
        ("list_seconds_count", "similar", "vav"): 2,
        ("requests_total", "GET", "/api/item/{item}", "404"): 1,
        ("events_total",): 3,
        ("newer_events",): 3,
    }
    assert {key: after[key] - before.get(key, 0) for key in expected} == expected
    assert (after["build_events",], after["build_failures",], after["build_serves", "llr"]) == (len(PHONE_EVENTS), 0, 1)
    assert "typed" not in str(after).lower()
