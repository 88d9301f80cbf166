"""Gorse's API, mostly through Gorse's own Python client."""

import json
import random
import socket
import threading
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
import uvicorn
from fastapi.testclient import TestClient
from gorse import Gorse, GorseException

from r4_collab.importing import import_events, import_items, import_users
from r4_collab.log import EventLog
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_server.assembly import assembled
from r4_server.single import collab_app
from support.services import wait_until
from support.shop import PHONE_EVENTS, built

KEY = {"X-API-Key": "secret"}
THEN = "2024-03-01T12:00:00Z"


def settings_in(home, **variables):
    return Settings.from_environment({"R4_HOME": str(home), "R4_TOKEN": "secret", **variables})


def api_in(home, **variables):
    return TestClient(collab_app(settings_in(home, **variables)), base_url="http://localhost/api", headers=KEY)


@contextmanager
def listening(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started, "the server")
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def api(tmp_path):
    return api_in(tmp_path)


def ok(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()


def ids(reply):
    return [row["Id"] for row in ok(reply)]


def feedback(kind, user, item, **more):
    return {"FeedbackType": kind, "UserId": user, "ItemId": item, "Timestamp": THEN, **more}


def stock(api):
    """Item 0 is the most liked, and item 5 the newest. Even ones are `even`, and the first three `low`."""
    items = [
        {"ItemId": str(n), "Timestamp": f"2024-02-0{n + 1}", "Categories": ["even"] * (n % 2 == 0) + ["low"] * (n < 3)}
        for n in range(6)
    ]
    ok(api.post("/items", json=items))
    ok(api.post("/feedback", json=[feedback("like", f"u{u}", str(n)) for n in range(6) for u in range(6 - n)]))


def test_pygorse_works_unchanged(tmp_path):
    built(PHONE_EVENTS, tmp_path, primary="purchase", models=("llr",), encode=False)
    with listening(collab_app(settings_in(tmp_path))) as origin:
        client, one = Gorse(origin, "secret", timeout=60), {"RowAffected": 1}
        item = {
            "ItemId": "pixel",
            "IsHidden": False,
            "Categories": ["new"],
            "Timestamp": THEN,
            "Labels": {"brand": ["google"], "embedding": [0.123456789012345] * 1536},
            "Comment": "Pixel 电话",
        }
        assert client.insert_item(item) == one
        assert client.update_item("pixel", comment="Pixel") == one
        assert client.get_item("pixel") == item | {"Comment": "Pixel"}
        first, cursor = client.get_items(4)
        rest, end = client.get_items(4, cursor)
        assert [row["ItemId"] for row in first + rest] == ["galaxy", "ipad", "iphone", "nexus", "pixel", "surface"]
        assert end == ""

        user = {"UserId": "ann", "Labels": ["dk"], "Comment": ""}
        assert client.insert_user(user) == one
        assert client.insert_users([{"UserId": "bo"}, {"UserId": "cy"}]) == {"RowAffected": 2}
        assert client.get_user("ann") == user == client.get_users(1)[0][0]

        assert client.insert_feedback("purchase", "ann", "iphone", THEN, 2) == one
        stored = feedback("purchase", "ann", "iphone", Value=2, Updated=THEN, Comment="")
        assert client.list_feedbacks("purchase", "ann") == [stored] == client.get_feedbacks(1)[0]
        offered = client.get_recommend("ann")
        assert {score.id for score in offered} == {"galaxy", "ipad", "nexus", "pixel", "surface"}
        assert offered[0].score > offered[-1].score
        assert [score.id for score in client.get_recommend("ann", n=2, offset=1)] == [s.id for s in offered[1:3]]
        assert [score.id for score in client.get_recommend("ann", "new")] == ["pixel"]
        session = client.session_recommend([feedback("purchase", "", "iphone")], n=1)
        assert session == [offered[0].to_dict()]
        assert "ipad" in [row["Id"] for row in client.get_neighbors("iphone", 2)]

        assert client.delete_feedback("ann", "iphone") == one
        assert "iphone" in [score.id for score in client.get_recommend("ann")]
        assert client.delete_item("pixel") == client.delete_user("ann") == one
        for refused, status in (
            (lambda: client.get_item("pixel"), 404),
            (lambda: client.get_user("ann"), 404),
            (lambda: client.search_items("phone"), 400),
            (lambda: Gorse(origin, "wrong").get_user("bo"), 401),
        ):
            with pytest.raises(GorseException) as error:
                refused()
            assert error.value.status_code == status


def test_every_route_but_health_needs_the_key(api):
    [mounted] = [route for route in api.app.routes if getattr(route, "path", "") == "/api"]
    paths = mounted.app.openapi()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods if "/health/" not in path]
    assert len(routes) >= 40
    for key in ("", "wrong"):
        assert {api.request(*route, headers={"X-API-Key": key}, content="{").status_code for route in routes} == {401}
    assert ok(api.get("/health/ready", headers={"X-API-Key": ""}))["Ready"]


def test_other_sites_may_call_only_where_a_key_is_needed(api, tmp_path):
    foreign, without_token = {"Origin": "https://shop.example"}, api_in(tmp_path, R4_TOKEN="")
    asking = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "x-api-key", "X-API-Key": ""}
    assert api.options("/feedback", headers=foreign | asking).status_code == 200
    assert api.get("/items", headers=foreign).headers["Access-Control-Allow-Origin"] == "*"
    assert "Access-Control-Allow-Origin" not in without_token.get("/items", headers=foreign).headers
    assert without_token.post("/user", json={"UserId": "u"}, headers=foreign).status_code == 403
    assert without_token.post("/user", json={"UserId": "u"}).status_code == 200


def test_it_stands_beside_the_reader(tmp_path):
    with assembled(settings_in(tmp_path), "http://localhost", scheduled=False) as app:
        api = TestClient(app, base_url="http://localhost/api", headers=KEY)
        stock(api)
        assert ok(api.get("/recommend/ann/?n=2")) == ["0", "1"]
        assert (api.get("/nothing").status_code, api.get("/nothing").text[:22]) == (404, "There is no such route")
        login = "/accounts/ClientLogin"
        at_the_root = api.post(f"http://localhost{login}", data={"Email": "a", "Passwd": "b"})
        assert api.post(f"/greader.php{login}", data={"Email": "a", "Passwd": "b"}).text == at_the_root.text


def test_lists(api):
    for path in ("/recommend/ann", "/latest", "/item/0/neighbors", "/non-personalized/popular", "/latest/even"):
        assert ok(api.get(path)) == []
    stock(api)
    assert ok(api.get("/recommend/u3")) == ["3", "4", "5"]
    assert ok(api.get("/recommend/ann?category=even&category=low")) == ["0", "2"]
    assert ok(api.get("/recommend/ann/odd")) == ok(api.get("/recommend/ann/=even")) == []
    assert ids(api.get("/collaborative-filtering/u3/even")) == ["4"]
    assert ids(api.get("/non-personalized/most_starred_weekly?n=2&offset=1")) == ["1", "2"]
    assert ids(api.get("/popular/even?user-id=u5")) == ["2", "4"]
    assert ok(api.get("/latest/low?n=1")) == [{"Id": "2", "Score": datetime(2024, 2, 3, tzinfo=UTC).timestamp()}]
    assert ids(api.get("/latest?user-id=u2")) == ["5", "4"]
    assert set(ids(api.get("/item-to-item/any/4?category=even&user-id=u5"))) == {"2"}
    assert ids(api.post("/session/recommend/low", json=[feedback("impression", "", "0")])) == ["1", "2"]

    ok(api.patch("/item/0", json={"IsHidden": True}))
    ok(api.put("/item/1/category/even"))
    ok(api.delete("/item/2/category/even"))
    assert ok(api.get("/recommend/ann/even")) == ["1", "4"]


def test_write_back_keeps_items_off_after_its_delay_and_teaches_nothing(api, tmp_path):
    stock(api)
    trending, now, other_server = ok(api.get("/popular")), clock.now(), api_in(tmp_path)
    with clock.set_to(now):
        assert ok(api.get("/recommend/ann?n=2&write-back-type=like")) == ["0", "1"]
        assert ok(other_server.get("/recommend/ann?n=2&write-back-type=read&write-back-delay=1h30m")) == ["2", "3"]
    with clock.set_to(now + 5399):
        assert ok(api.get("/recommend/ann")) == ["2", "3", "4", "5"]
        assert ok(api.get("/user/ann/feedback/read")) == []
    with clock.set_to(now + 5400):
        assert ok(api.get("/recommend/ann")) == ok(api_in(tmp_path).get("/recommend/ann")) == ["4", "5"]
        assert [row["ItemId"] for row in ok(api.get("/user/ann/feedback/read"))] == ["2", "3"]
        assert ok(api.get("/popular")) == trending
        assert ok(other_server.delete("/feedback/read/ann/3")) == {"RowAffected": 1}
        assert ok(api.get("/recommend/ann")) == ["3", "4", "5"]
        ok(other_server.delete("/user/ann"))
        assert len(ok(api.get("/recommend/ann"))) == 6


def test_feedback_types_become_the_actions_that_are_set(tmp_path):
    api = api_in(tmp_path, R4_GORSE_ACTIONS="star:like, read>=3:like, read:impression, skip:dislike")
    stock(api)
    sent = [("star", 0), ("read", 3), ("read", 2), ("skip", 0), ("Share", 0)]
    ok(api.post("/feedback", json=[feedback(kind, "ann", str(n), Value=v) for n, (kind, v) in enumerate(sent)]))
    actions = EventLog(settings_in(tmp_path)).follow()[0]["action"].to_pylist()
    assert actions[-5:] == ["like", "like", "impression", "dislike", "share"]
    assert sorted((row["FeedbackType"], row["Value"]) for row in ok(api.get("/user/ann/feedback"))) == sorted(sent)
    assert ok(api.get("/recommend/ann")) == ["5"]
    with pytest.raises(R4Error, match="R4_GORSE_ACTIONS holds 'star=like'"):
        api_in(tmp_path, R4_GORSE_ACTIONS="star=like")


def test_replacement_brings_back_what_was_viewed_but_not_bought(tmp_path):
    built(PHONE_EVENTS, tmp_path, primary="purchase", models=("popular",), encode=False)
    assert ok(api_in(tmp_path).get("/recommend/u1")) == ["surface"]
    assert set(ok(api_in(tmp_path, R4_GORSE_REPLACEMENT="true").get("/recommend/u1"))) == {"surface", "nexus", "galaxy"}


def test_feedback_reads_as_a_table_with_one_row_for_each_type_user_and_item(api):
    chance, table = random.Random(0), {}
    for _ in range(60):
        key = kind, user, item = chance.choice(["like", "Like", "read"]), chance.choice("ab"), chance.choice("xy")
        value, time = chance.randrange(4), f"2024-03-0{chance.randrange(1, 9)}T00:00:00Z"
        method = chance.choice(["POST", "POST", "POST", "PUT", "DELETE"])
        if method == "DELETE":
            assert ok(api.delete(f"/feedback/{kind}/{user}/{item}"))["RowAffected"] == bool(table.pop(key, None))
            continue
        row = feedback(*key, Value=value, Timestamp=time, Updated=time, Comment=chance.choice(["", "good"]))
        ok(api.request(method, "/feedback", json=[row]))
        if method == "POST" and (held := table.get(key)):
            times = {"Timestamp": min(held["Timestamp"], time), "Updated": max(held["Updated"], time)}
            row |= times | {"Value": held["Value"] + value}
        table[key] = row
        assert ok(api.get(f"/feedback/{kind}/{user}/{item}")) == row
    pages = [ok(api.get("/feedback?n=2"))]
    while cursor := pages[-1]["Cursor"]:
        pages.append(ok(api.get("/feedback", params={"n": 2, "cursor": cursor})))
    assert len(pages) > 3
    assert [row for page in pages for row in page["Feedback"]] == [table[key] for key in sorted(table)]


def test_an_imported_dump_reads_as_if_it_was_posted(tmp_path, write):
    dumps = {
        "items": [
            {"ItemId": "a", "IsHidden": False, "Categories": ["x"], "Timestamp": THEN, "Labels": {"tags": ["t"]}},
            {"ItemId": "b", "IsHidden": True, "Categories": [], "Timestamp": "0001-01-01T00:00:00Z", "Comment": "12"},
            {"ItemId": "c", "IsHidden": False, "Categories": None, "Timestamp": THEN, "Labels": ["t"], "Comment": ""},
        ],
        "users": [{"UserId": "ann", "Labels": ["dk"], "Comment": "first"}],
        "feedback": [
            feedback("like", "ann", "c", Value=0),
            feedback("read", "bo", "a", Timestamp="0001-01-01T00:00:00Z"),
        ],
    }
    posted, imported = api_in(tmp_path / "posted"), api_in(tmp_path / "imported")
    for (name, rows), load in zip(dumps.items(), (import_items, import_users, import_events), strict=True):
        ok(posted.post(f"/{name}", json=rows))
        load(settings_in(tmp_path / "imported"), [write("\n".join(map(json.dumps, rows)), f"{name}.jsonl")])
    for path in ("/items", "/users", "/feedback", "/latest/x", "/recommend/ann"):
        assert ok(posted.get(path)) == ok(imported.get(path)) != []


def test_inserting_an_item_again_replaces_only_gorses_fields(api):
    own, bearer = "http://localhost/collab/items", {"Authorization": "Bearer secret"}
    ok(api.post(own, json=[{"item": "a", "metadata": {"price": 3}}], headers=bearer))
    ok(api.post("/item", json={"ItemId": "a", "Labels": ["old"], "IsHidden": True}))
    ok(api.post("/item", json={"itemId": "a", "comment": "new", "Unknown": 1}))
    [item] = ok(api.get(own, headers=bearer))["data"]["items"]
    assert item["metadata"] == {"price": 3, "IsHidden": False, "Comment": "new"}


@pytest.mark.parametrize("written", ["2024-03-01 13:00:00 +0100 CET", "1709294400", "2024/03/01 12:00", 1709294400000])
def test_times_may_be_written_in_many_ways(api, written):
    ok(api.post("/feedback", json=[feedback("like", "ann", "a", Timestamp=written)]))
    assert ok(api.get("/feedback/like/ann/a"))["Timestamp"] == THEN


def test_bad_requests_are_explained_and_store_nothing(api):
    good = feedback("like", "ann", "a")
    for method, path, body, said in [
        ("POST", "/feedback", [good, good | {"Timestamp": "soon"}], "'soon' is no time"),
        ("POST", "/feedback", [good, good | {"Timestamp": "1900-01-01"}], "between 1970"),
        ("POST", "/feedback", [good, good | {"UserId": ""}], "UserId"),
        ("POST", "/feedback", [good | {"Comment": "\ud800"}], "surrogates"),
        ("POST", "/feedback", [good | {"Value": float("nan")}], "finite"),
        ("POST", "/feedback", good, "list"),
        ("POST", "/item", {"ItemId": "a", "Labels": ["x", 1]}, "labels are"),
        ("POST", "/item", {"ItemId": "a", "Comment": "\ud800"}, "surrogates"),
        ("POST", "/item", {"ItemId": "a", "Comment": "x" * 200_000}, "may take"),
        ("GET", "/recommend/ann?n=many", None, "query.n"),
        ("GET", "/recommend/ann?write-back-type=read&write-back-delay=1d", None, "like 10m"),
        ("GET", "/feedback?cursor=WyJhIl0=", None, "cursor"),
        ("GET", "/user/ann/feedback/read>>3", None, "read>=3"),
    ]:
        reply = api.request(method, path, content=json.dumps(body), headers={"Content-Type": "application/json"})
        assert (reply.status_code, said in reply.text) == (400, True), reply.text
    assert ok(api.get("/feedback"))["Feedback"] == ok(api.get("/items"))["Items"] == []
