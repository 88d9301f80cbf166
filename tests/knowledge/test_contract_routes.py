"""Upstream's routes, called as its clients call them, on both stores."""

import pytest

from r4_common import clock

URLS = [f"https://paper.example/{number}" for number in range(5)]


@pytest.fixture
def api(either_store, knowledge):
    def call(method, path, body=None, user=None, expect=200):
        headers = {"X-Bfl-User": user} if user else {}
        reply = knowledge.connection.http.request(method, f"/knowledge{path}", json=body, headers=headers)
        assert reply.status_code == expect, reply.text
        assert (reply.json()["code"] == 0) == (expect == 200)
        return reply.json()["data"]

    return call


@pytest.fixture
def entry_ids(api):
    """What upstream's prerank posts."""
    entries = [{"source": "news", "url": url, "title": url[-1], "keyword": ["k"], "unread": True} for url in URLS]
    ids = [entry["id"] for entry in api("POST", "/entry/", entries)]
    extra = {"prerank_score": 0.5, "embedding": [0.5, -1.0]}
    api("POST", "/algorithm/", [{"source": "news", "entry": entry, "ranked": False, "extra": extra} for entry in ids])
    return ids


def rows_of(api, query=""):
    return api("GET", f"/algorithm?offset=0&limit=100&source=news{query}")["data"]["items"]


def test_config_comes_back_as_text_and_belongs_to_its_reader(api):
    assert api("GET", "/config/news/last_rank_time") is None
    api("POST", "/config/news/last_rank_time", {"value": 1700000000})
    assert api("GET", "/config/news/last_rank_time") == "1700000000"
    assert api("GET", "/config/news/last_rank_time", user="other") is None
    assert api("GET", "/config/sport/last_rank_time") is None


def test_the_crawlers_time_is_shared_by_all_readers(api):
    api("POST", "/config/news/last_crawler_time", {"value": 5})
    assert api("GET", "/config/news/last_crawler_time", user="other") == "5"


def test_feeds_attach_to_one_source_and_detach(api):
    api("POST", "/feed/algorithm/news", [{"feed_url": url, "source": "news", "crawler": True} for url in URLS[:2]] * 2)
    assert api("GET", "/feed/algorithm/news") == URLS[:2]
    assert api("GET", "/feed/algorithm/sport") == []
    api("DELETE", "/feed/algorithm/news", {"feed_urls": URLS[:1]})
    assert api("GET", "/feed/algorithm/news") == URLS[1:2]


@pytest.mark.parametrize("path", ["/entry", "/entry/"])
def test_pages_step_through_everything_once(api, entry_ids, path):
    pages = [api("GET", f"{path}?offset={offset}&limit=2&source=news") for offset in (0, 2, 4)]
    assert [entry["id"] for page in pages for entry in page["items"]] == entry_ids
    assert (pages[1]["count"], pages[1]["offset"], pages[1]["limit"]) == (5, "2", "2")


def test_an_entry_passes_from_crawler_to_extractor_and_keeps_omitted_fields(api, entry_ids):
    api("POST", "/entry/", [{"source": "news", "url": URLS[0], "raw_content": "<p>raw</p>", "crawler": True}])
    assert api("GET", "/entry/?crawler=false&source=news")["count"] == 4
    [waiting] = api("GET", "/entry/?limit=50&crawler=true&extract=false&source=news")["items"]
    assert waiting["raw_content"] == "<p>raw</p>"

    api("POST", "/entry/", [{"url": URLS[0], "full_content": "<p>clean</p>", "crawler": True, "extract": True}])
    entry = api("GET", f"/entry/{entry_ids[0]}")
    assert (entry["title"], entry["keyword"], entry["full_content"]) == ("0", ["k"], "<p>clean</p>")
    assert entry["created_at"].endswith("Z")
    assert api("GET", "/entry?extract=true&source=news&fields=url")["items"] == [{"id": entry_ids[0], "url": URLS[0]}]


def test_ranking_merges_extra_and_orders_the_recommendations(api, entry_ids):
    reason = {"reason_type": "ARTICLE", "reason_data": [{"id": "x", "title": "Read before", "url": URLS[0]}]}
    updates = [
        {"id": row["id"], "score": number / 10, "ranked": True, "extra": reason}
        for number, row in enumerate(rows_of(api, "&ranked=false"))
    ]
    api("POST", "/algorithm", updates)
    row = rows_of(api, "&ranked=true")[0]
    assert row["extra"] == {"prerank_score": 0.5, "embedding": [0.5, -1.0], **reason}
    assert api("GET", f"/algorithm/integer_id/{row['integer_id']}") == api("GET", f"/algorithm/{row['id']}") == row
    assert [entry["url"] for entry in api("GET", "/algorithm/recommend/news/2")] == [URLS[4], URLS[3]]

    api("POST", f"/impression/fire/news/{entry_ids[4]}")
    assert [entry["url"] for entry in api("GET", "/algorithm/recommend/news/2")] == [URLS[3], URLS[2]]
    assert len(rows_of(api, "&impression=0")) == 4


def test_an_impression_is_updated_in_part_and_carries_its_time(api, entry_ids):
    with clock.set_to(1_800_000_000):
        made = api("PUT", "/impression", {"entry_id": entry_ids[1], "source": "news", "clicked": True})
    api("PUT", "/impression", {"id": made["id"], "read_finish": True, "read_time": 42000, "stared": True})
    api("POST", f"/impression/fire/news/{entry_ids[2]}")
    [row] = api("GET", "/impression?source=news&clicked=true")["items"]
    assert (row["clicked"], row["read_finish"], row["stared"], row["read_time"]) == (True, True, True, 42000)
    assert row["opened_at"] == api("GET", f"/entry/{entry_ids[1]}")["last_opened"] == 1_800_000_000
    assert row["algorithm_extra"]["embedding"] == [0.5, -1.0]
    assert api("GET", "/impression?source=news")["count"] == 2
    api("GET", f"/impression/{row['id']}", user="other", expect=404)


def test_deleting_spares_what_was_read_and_what_another_source_holds(api, entry_ids):
    api("PUT", "/impression", {"entry_id": entry_ids[0], "source": "news", "clicked": True})
    api("POST", "/entry/", [{"source": "sport", "url": URLS[1]}])
    api("DELETE", "/entry/news", {"entry_urls": URLS})
    assert api("GET", "/entry/algorithm/news") == URLS[:1]
    assert api("GET", f"/entry/{entry_ids[1]}")["sources"] == ["sport"]
    api("GET", f"/entry/{entry_ids[2]}", expect=404)


def test_rank_traces_are_kept_for_upstreams_rank(api):
    api("POST", "/recommendtraceinfo", {"source": "news", "rank_time": 7, "score_enum": "x"})
    api("POST", "/userembedding", {"source": "news", "unique_id": "u", "user_embedding": "1;2"})
    assert api("GET", "/recommendtraceinfo/ranktimes/news") == [7]
    assert api("GET", "/recommendtraceinfo/findBySourceAndRankTime?source=news&rank_time=7")["score_enum"] == "x"
    assert api("GET", "/userembedding/findByUniqueId/u")["user_embedding"] == "1;2"


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/entry/", {"url": "not a list"}, 422),
        ("POST", "/entry/", [{"url": URLS[0], "published_at": 10**30}], 422),
        ("POST", "/algorithm/", [{"source": "news", "entry": "unknown"}], 404),
        ("GET", "/entry?limit=100000", None, 422),
        ("GET", f"/impression/{10**30}", None, 404),
        ("PUT", "/impression", {"entry_id": {"$ne": ""}}, 422),
    ],
)
def test_bad_requests_are_refused_in_the_envelope(api, method, path, body, status):
    assert api(method, path, body, expect=status) is None
