import json
import socket

import httpx

from r4_common.knowledge import connect
from r4_common.settings import Settings
from support.commands import r4, r4_serve
from support.services import wait_until


def test_another_address_needs_a_token():
    assert "R4_TOKEN" in r4("serve", "--host", "0.0.0.0", status=1).stderr


def test_a_token_that_no_header_can_carry_is_explained(command, monkeypatch):
    monkeypatch.setenv("R4_TOKEN", "schlüssel")
    assert "ASCII" in command("users", "list", status=1).err


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another" in r4("serve", "--port", taken.getsockname()[1], status=1).stderr


def test_the_server_makes_a_list_by_itself_and_ends_cleanly(web, tmp_path):
    feed = web.add_feed("/feed", [{"title": "Tides explained", "link": f"{web.origin}/tides"}])
    variables = {"R4_FEEDS": feed, "R4_TOKEN": "secret", "R4_LOG_FORMAT": "json", "EMBEDDING_METHOD": "bert_v2"}
    with r4_serve(tmp_path / "log", **variables) as (server, origin):
        assert httpx.get(f"{origin}/healthz", timeout=60).status_code == 200
        assert httpx.get(f"{origin}/knowledge/v1/list").status_code == 401
        knowledge = connect(Settings.from_environment(variables | {"KNOWLEDGE_BASE_API_URL": origin}))
        [entry] = wait_until(lambda: knowledge.listed(5), "a list", seconds=300)
        assert entry.article.title == "Tides explained"
        assert 'stage="recall"' in knowledge.connection.http.get("/metrics").text
        knowledge.unsubscribe(feed)
        server.terminate()
        assert server.wait(30) == 0
    assert all(json.loads(line) for line in (tmp_path / "log").read_text().splitlines())

    with r4_serve(tmp_path / "log", "--no-scheduler", **variables) as (_, origin):
        knowledge = connect(Settings.from_environment(variables | {"KNOWLEDGE_BASE_API_URL": origin}))
        assert httpx.get(f"{origin}/knowledge/nothing").json()["code"] == 404
        assert knowledge.feed_urls() == [], "a configured feed that the reader removed stays removed"
