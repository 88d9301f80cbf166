"""The same requests to R4 and to a real Gorse. R4_TEST_GORSE names the folder that holds `gorse-in-one`."""

import os
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from benchmarks.gorse_peer import KEY, Setup, gorse
from r4_common.settings import Settings
from r4_server.single import collab_app

pytestmark = pytest.mark.skipif(not os.environ.get("R4_TEST_GORSE"), reason="R4_TEST_GORSE is not set")


def feedback(kind, user, item, day=1, **more):
    return {"FeedbackType": kind, "UserId": user, "ItemId": item, "Timestamp": f"2024-03-0{day}T12:00:00Z", **more}


def item(number, *categories, **more):
    return {"ItemId": f"i{number}", "Timestamp": f"2024-02-0{number}T00:00:00Z", "Categories": categories, **more}


# Each is a method and a path, with a body or none.
REQUESTS = [
    "GET /health/live",
    "GET /health/ready",
    *("GET /users", "GET /items", "GET /feedback", "GET /latest", "GET /recommend/ann", "GET /user/ann/feedback"),
    *("GET /user/ann", "GET /item/i1", "GET /item/i1/feedback", "GET /feedback/ann/i1", "GET /item/i1/neighbors"),
    ("POST /session/recommend", []),
    ("POST /user", {"UserId": "ann", "Labels": {"age": 30, "tags": ["a"]}, "Comment": "first"}),
    ("POST /users", [{"userid": "bo", "labels": ["x"], "Unknown": 1}, {"UserId": "çy"}]),
    ("PATCH /user/ann", {"Labels": None, "Comment": "second"}),
    ("PATCH /user/bo", {"Labels": {"new": "y"}}),
    ("PATCH /user/nobody", {"Comment": "none"}),
    *("GET /user/ann", "GET /user/çy", "GET /user/nobody", "GET /users", "GET /users?n=2", "GET /users?n=3"),
    ("POST /item", item(1, "tea", "green", Labels={"e": [0.5, 1]}, Comment="Sencha")),
    ("POST /items", [item(2, "tea"), item(3), item(4, "tea", IsHidden=True), item(5, "cups"), item(6, "green")]),
    ("POST /items", []),
    ("POST /item", {"ItemId": "i7", "Timestamp": "2024/02/07 10:00:00", "Labels": "plain"}),
    ("POST /item", {"ItemId": "i8", "Timestamp": "2024-02-08T10:00:00+02:00", "Labels": []}),
    ("POST /item", item(2, "tea", Comment="again")),
    ("POST /item", {"ItemId": "bare", "IsHidden": True}),
    ("PATCH /item/i3", {"Categories": ["cups"], "Comment": None, "Timestamp": "2024-01-03T00:00:00Z"}),
    ("PATCH /item/i5", {"IsHidden": True}),
    ("PATCH /item/i5", {"IsHidden": False, "Comment": ""}),
    ("PATCH /item/nothing", {"Comment": "none"}),
    *("PUT /item/i6/category/tea", "PUT /item/i6/category/tea", "DELETE /item/i6/category/green"),
    *("GET /item/i1", "GET /item/nothing", "GET /items", "GET /items?n=3", "GET /items?q=tea"),
    *("GET /latest", "GET /latest?n=2&offset=1", "GET /latest/tea", "GET /latest?category=tea&category=green"),
    *("GET /latest/none", "GET /latest?category=", "GET /latest?offset=50", "GET /latest/"),
    ("POST /feedback", [feedback("like", "ann", "i1", 2, Value=1), feedback("read", "ann", "i1", Comment="hm")]),
    ("POST /feedback", [feedback("like", "ann", "i1", 1, Value=2.5), feedback("Star", "dee", "i2")]),
    ("POST /feedback", [feedback("read", "bo", "i1", 3, Value=4), feedback("read", "bo", "i6", Value=1)]),
    ("POST /feedback", []),
    *("GET /feedback", "GET /feedback?n=2", "GET /feedback/read", "GET /feedback/none", "GET /user/dee"),
    *("GET /feedback/ann/i1", "GET /feedback/like/ann/i1", "GET /user/ann/feedback", "GET /user/ann/feedback/"),
    *("GET /user/bo/feedback/read>=3", "GET /item/i1/feedback", "GET /item/i1/feedback/", "GET /item/i1/feedback/read"),
    ("PUT /feedback", [feedback("like", "ann", "i1", 5, Value=7, Comment="now")]),
    *("GET /feedback/like/ann/i1", "GET /latest/tea?user-id=bo", "GET /recommend/bo/tea", "GET /recommend/bo/none"),
    *("GET /recommend/bo/tea?write-back-type=read&write-back-delay=1h", "GET /recommend/bo?category=tea"),
    *("GET /recommend/ann?category=green&offset=1", "GET /user/bo/feedback"),
    *("DELETE /feedback/read/bo/i1", "DELETE /feedback/read/bo/i1", "DELETE /feedback/ann/i1", "GET /feedback"),
    *("GET /recommend/ann/green?write-back-type=seen&write-back-delay=-2s", "GET /recommend/ann/green"),
    *("DELETE /item/i3", "DELETE /item/i3", "GET /item/i3", "GET /latest/cups"),
    *("DELETE /user/dee", "DELETE /user/dee", "GET /user/dee", "GET /user/dee/feedback"),
    ("POST /item", {"ItemId": "bad", "Timestamp": "soon"}),
    ("POST /item", {"ItemId": "bad", "Labels": ["a", 1]}),
    ("POST /item", {"ItemId": "bad", "Labels": {"new": True}}),
    ("POST /item", {"ItemId": "bad", "IsHidden": "yes"}),
    ("POST /items", {"ItemId": "bad"}),
    ("POST /user", {"UserId": "bad", "Labels": [["a"]]}),
    ("POST /feedback", [feedback("like", "ann", "i1", Timestamp="soon")]),
    *("GET /recommend/ann?n=x", "GET /latest?offset=x", "GET /recommend/ann?write-back-delay=1d"),
    *("GET /user/ann/neighbors", "GET /nothing", "DELETE /items"),
]


def outcome(client, request):
    """Without what may differ: an error's words, a cursor's text, the order of feedback, and null for no rows."""
    line, body = (request, None) if isinstance(request, str) else request
    reply = client.request(*line.split(), json=body, headers={"Content-Type": "application/json"})
    if reply.status_code != 200:
        return reply.status_code
    content = reply.json() or []
    if "Cursor" in content:
        return content | {"Cursor": bool(content["Cursor"])}
    return (
        sorted(content, key=lambda row: list(row.values())[:3])
        if isinstance(content, list) and "feedback" in line
        else content
    )


def test_both_answer_alike(tmp_path):
    settings = Settings.from_environment({"R4_HOME": str(tmp_path / "r4"), "R4_TOKEN": KEY})
    ours = TestClient(collab_app(settings), base_url="http://localhost/api", headers={"X-API-Key": KEY})
    setup = Setup(("latest", "item-to-item/users", "collaborative"), ("like",), ("read",))
    with (
        gorse(Path(os.environ["R4_TEST_GORSE"]), setup, tmp_path / "gorse") as peer,
        httpx.Client(base_url=f"{peer.origin}/api", headers={"X-API-Key": KEY}) as theirs,
    ):
        outcomes = [(request, outcome(ours, request), outcome(theirs, request)) for request in REQUESTS]
        assert "\n".join(str(one) for one in outcomes if one[1] != one[2]) == ""
        assert sum(isinstance(answer, int) for *_, answer in outcomes) < len(REQUESTS) / 4
        for client in (ours, theirs):
            [scored] = client.get("/recommend/çy/green", headers={"X-API-Version": "2"}).json()
            assert (scored["Id"], list(scored)) == ("i1", ["Id", "Score"])
