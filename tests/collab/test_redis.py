from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from r4_collab.api import Event, erase_user
from r4_collab.exports.redis import export_to_redis
from r4_collab.models import vav
from support.services import free_port, program, running
from support.shop import built, fitted

VISITS = {"u1": ["a", "b-1", "c d"], "u2": ["a", "c d"]}
EVENTS = [Event(user, "view", item) for user, items in VISITS.items() for item in items]


@pytest.fixture
def url(tmp_path):
    port = free_port()
    command = [program("valkey-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with running(command, tmp_path / "valkey.log", port=port):
        yield f"redis://127.0.0.1:{port}"


@pytest.fixture
def client(url):
    with redis.Redis.from_url(url, decode_responses=True) as client:
        yield client


def test_update_keeps_the_lists_current_and_other_keys_intact(collab, home, url, client, monkeypatch):
    settings = built(EVENTS, home, models=("vav",))
    monkeypatch.setenv("R4_COLLAB_REDIS_URL", url)
    client.set("session", "kept")
    assert "3 lists written" in collab("update").out
    assert client.lrange("a", 0, -1) == ["c d-2", "b-1-1"]
    assert "Redis" not in collab("update").out
    erase_user(settings, "u1")
    collab("update")
    assert (client.lrange("a", 0, -1), client.exists("b-1"), client.get("session")) == (["c d-1"], 0, "kept")


def test_a_reader_never_sees_a_gap(tmp_path, url, client):
    model = fitted(vav, EVENTS, tmp_path)
    export_to_redis(model, "first", url)
    with ThreadPoolExecutor() as pool:
        exporting, seen = pool.submit(lambda: [export_to_redis(model, str(n), url) for n in range(40)]), set()
        while not exporting.done():
            seen.add(tuple(client.lrange("a", 0, -1)))
        exporting.result()
    assert seen == {("c d-2", "b-1-1")}


def test_a_key_of_something_else_is_not_overwritten(collab, home, url, client):
    built(EVENTS, home, models=("vav",))
    client.set("a", "precious")
    assert "prefix" in collab("export", "--redis", url, code=1).err
    collab("export", "--redis", url, "--prefix", "vav:")
    assert (client.get("a"), client.llen("vav:a")) == ("precious", 2)
    assert "Check its address" in collab("export", "--redis", "localhost", code=1).err


def test_only_a_list_of_neighbours_is_taken_over(collab, home, url, client):
    built([*EVENTS, Event("u2", "view", "r4:vav-keys:"), Event("u2", "view", "r4:vav-build:")], home, models=("vav",))
    client.rpush("a", "send the invoice")
    assert "prefix" in collab("export", "--redis", url, code=1).err
    assert client.lpop("a") == "send the invoice"
    client.rpush("a", "old-3")
    for _ in range(2):
        assert "3 lists" in collab("export", "--redis", url).out
    assert client.lindex("a", 0) == "c d-2"
