import re
from contextlib import contextmanager

import httpx
import pytest

from r4_common.settings import Settings
from r4_knowledge.opening import open_store
from r4_knowledge.rules.readers import token_hash
from r4_knowledge.tables import READERS
from r4_server import access as guard
from r4_server.app import knowledge_app
from r4_server.in_process import InProcessTransport

SERVICE = {"Authorization": "Bearer service-token"}
READER = {"Authorization": "Bearer reader-token"}


@contextmanager
def client(home, **variables):
    settings = Settings.from_environment({"R4_HOME": str(home), **variables})
    with open_store(settings) as store, InProcessTransport(knowledge_app(settings, store)) as transport:
        store.put(READERS, [{"reader": "first", "token_hash": token_hash("reader-token")}, {"reader": "second"}])
        yield httpx.Client(base_url="http://localhost", transport=transport)


@pytest.fixture
def guarded(home):
    with client(home, R4_TOKEN="service-token") as http:
        yield http


def every_route(http):
    paths = http.get("/openapi.json").json()["paths"]
    return [(method, re.sub(r"\{\w+\}", "1", path)) for path, methods in paths.items() for method in methods]


@pytest.mark.parametrize("authorization", [None, "Bearer ", "Bearer wrong", "Basic service-token"])
def test_only_the_health_check_answers_without_a_valid_token(guarded, authorization):
    headers = {"Authorization": authorization} if authorization else {}
    routes = every_route(guarded)
    assert len(routes) > 50
    answered = [path for method, path in routes if guarded.request(method, path, headers=headers).status_code != 401]
    assert answered == ["/healthz"]


def test_a_readers_token_cannot_name_another_reader(guarded):
    headers = READER | {"X-Bfl-User": "second"}
    routes = every_route(guarded)
    answered = [path for method, path in routes if guarded.request(method, path, headers=headers).status_code != 403]
    assert answered == ["/healthz"]


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/knowledge/v1/readers"),
        ("GET", "/knowledge/v1/activity"),
        ("GET", "/knowledge/v1/feeds"),
        ("PUT", "/knowledge/v1/config"),
        ("POST", "/knowledge/entry/"),
        ("POST", "/knowledge/config/r4/last_crawler_time"),
        ("GET", "/metrics"),
    ],
)
def test_a_readers_token_reaches_nothing_that_readers_share(guarded, method, path):
    assert guarded.request(method, path, headers=READER).status_code == 403


def test_a_readers_token_cannot_fetch_another_readers_article_by_id(guarded):
    posted = [{"source": "r4", "url": "https://paper.example/private"}]
    entry = guarded.post("/knowledge/entry/", json=posted, headers=SERVICE | {"X-Bfl-User": "second"}).json()["data"][0]
    assert guarded.get(f"/knowledge/entry/{entry['id']}", headers=READER).status_code == 404
    assert guarded.post(f"/knowledge/impression/fire/r4/{entry['id']}", headers=READER).status_code == 404
    assert guarded.get("/knowledge/v1/hello", headers=READER).json()["data"]["reader"] == "first"


def test_open_access_serves_old_clients_under_any_name(home):
    with client(home, R4_TOKEN="service-token", R4_OPEN_ACCESS="true") as http:
        assert http.get("/knowledge/feed/algorithm/r4", headers={"Host": "knowledge:3010"}).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "[::1]:3010"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_without_a_token_only_this_machines_own_pages_may_write(home, headers, status):
    with client(home) as http:
        assert http.post("/knowledge/v1/preferences/interests?value=x", headers=headers).status_code == status


@pytest.mark.parametrize("name", ["../up", "sync", "a b"])
def test_nothing_is_stored_under_an_unfit_reader_name(guarded, name):
    reply = guarded.post("/knowledge/v1/preferences/interests?value=x", headers=SERVICE | {"X-Bfl-User": name})
    assert reply.status_code == 400


@pytest.mark.parametrize("declared", [True, False])
def test_a_request_past_the_limit_is_refused(guarded, monkeypatch, declared):
    monkeypatch.setattr(guard, "MAX_REQUEST_BYTES", 1000)
    body = b"[" + b" " * 1000 + b"]"
    reply = guarded.post("/knowledge/entry/", content=body if declared else iter([body]), headers=SERVICE)
    assert reply.status_code == 413


def test_a_readers_token_may_send_less(guarded):
    body, path = b"[" + b" " * guard.MAX_READER_REQUEST_BYTES + b"]", "/knowledge/v1/feedback"
    replies = [
        guarded.post(path, content=body, headers=who | {"Content-Type": "application/json"})
        for who in (SERVICE, READER)
    ]
    assert [reply.status_code for reply in replies] == [200, 413]


def test_a_stranger_is_refused_before_their_request_is_read(guarded):
    headers = {"Content-Type": "application/json"}
    assert guarded.post("/knowledge/entry/", content=b"[not json", headers=headers).status_code == 401


def test_deep_nesting_is_refused(guarded):
    headers = SERVICE | {"Content-Type": "application/json"}
    assert guarded.post("/knowledge/entry/", content=b"[" * 100_000, headers=headers).status_code == 400
