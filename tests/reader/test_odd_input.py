"""Input that is too long or malformed gets an answer in words."""

import pytest

from r4_common import clock
from support.reader import notice, offer, stories


def test_a_pasted_essay_is_refused_in_words(server, visitor):
    essay = "新闻" * 5000
    assert "too long" in notice(visitor.submit("/preferences/add", kind="interests", value=essay, back="/interests"))
    offer(server.knowledge, stories("a"))
    opml = {"opml": ("feeds.opml", visitor.get("/feeds.opml").content)}
    assert "was not added" in notice(visitor.submit("/welcome", files=opml, interests=f"{essay}\ntides"))
    assert server.knowledge.preferences().interests == ["tides"]


@pytest.mark.parametrize("published_at", [1_700_000_000_000, -(10**12)])
def test_a_date_that_another_program_got_wrong_breaks_no_page(server, visitor, published_at):
    (item,) = stories("a")
    offer(server.knowledge, [item])
    server.knowledge.connection.send("POST", "/entry", [{"url": item.url, "published_at": published_at}])
    assert visitor.titles() == ["a"]
    assert 0 < server.knowledge.listed(1)[0].article.published_at <= clock.now()


def test_values_that_no_store_can_hold_are_refused(either_store, server, visitor):
    (id,) = offer(server.knowledge, stories("a"))
    connection = '{"url": "https://a.example", "kind": "greader", "token": "", "memory": %s}'
    requests = [
        ("PUT", "placements", f'[{{"candidate_id": "{id}", "score": NaN, "method": "test"}}]'),
        ("POST", "reports", '{"stage": "rank", "outcome": "done", "summary": "", "started_at": 1, "seconds": NaN}'),
        ("PUT", "reading/connections?create=true", connection % ('{"a":' * 600 + "1" + "}" * 600)),
    ]
    if server.knowledge.settings.mongodb_uri:
        requests.append(("PUT", "reading/connections?create=true", connection % r'{"\u0000": 1}'))
    for method, route, body in requests:
        headers = {"Content-Type": "application/json"}
        assert visitor.request(method, f"/knowledge/v1/{route}", content=body, headers=headers).is_client_error
    assert visitor.titles() == ["a"]
