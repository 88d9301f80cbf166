"""Our stages against a server that has only upstream's routes."""

import pytest

from r4_common import clock, keys
from r4_common.clock import DAY, HOUR
from r4_common.knowledge import NativeKnowledge, connect
from r4_common.profile.stored import parse_user_embedding
from r4_common.records import CrawlResult, Extraction
from r4_common.settings import Settings
from r4_common.vectors import to_bytes
from support.old_server import OldServer
from support.packages import FEED, configured, entry, follow, many, run, url, urls, write_package
from support.small_world import TOPICS, WordRuntime, page, title, use_word_encoder

NOW = 1_750_000_000
SIX_STAGES = ("embedding", "recall", "prerank", "extractor", "train", "rank")


@pytest.fixture
def server():
    with OldServer() as server, clock.set_to(NOW):
        yield server
    assert server.violations == []


@pytest.fixture
def knowledge(server, monkeypatch):
    monkeypatch.setenv("KNOWLEDGE_BASE_API_URL", server.origin)
    monkeypatch.setenv("TERMINUS_RECOMMEND_SOURCE_NAME", "r4world")
    monkeypatch.setenv("R4_EXTRACTOR_WORKERS", "1")
    use_word_encoder(monkeypatch.setattr)
    client = connect(Settings.from_environment())
    assert not isinstance(client, NativeKnowledge)
    follow(client)
    return client


def article(topic, number):
    text = title(topic, number)
    return entry(f"{topic}/{number}", title=text, embedding=to_bytes(WordRuntime().embed([text])[0]))


def shortlist(knowledge, entries, size=3000):
    write_package(knowledge.settings, entries)
    knowledge.set_configs({"prerank_item_num": size})
    run("recall", knowledge)
    return run("prerank", knowledge)


def crawl_as_the_platform_does(server):
    for number, stored in enumerate(server.entries.values()):
        stored |= {"crawler": True, "raw_content": page("sailing", number) if number < 55 else ""}
    server.config[None, "r4world", "last_crawler_time"] = str(clock.now())


def test_the_six_stages_give_a_list_that_learns(knowledge, server):
    shortlist(knowledge, [article(topic, number) for topic in TOPICS for number in range(60)])
    assert server.config[None, "r4world", "last_prerank_time"] == str(NOW)
    crawl_as_the_platform_does(server)
    assert run("extractor", knowledge).went_out == 55
    assert all(stored["extract"] for stored in server.entries.values())
    run("rank", knowledge)
    assert len(server.ranked()) == len(server.rows) == 120

    read = {url(f"chess/{number}") for number in range(4)}
    with clock.set_to(NOW + HOUR):
        for address in read:
            server.show(address, clicked=True, read_finish=True, read_time=60_000)
        server.show(url("sailing/0"))
    with clock.set_to(NOW + 2 * HOUR):
        for stage in SIX_STAGES:
            run(stage, knowledge, expect="skipped" if stage == "extractor" else "done")
        for stage in SIX_STAGES:
            run(stage, knowledge, expect="skipped")

    best = [(row, stored) for row, stored in server.ranked() if not row["impression"]][:10]
    on_chess = [row for row, stored in best if "chess" in stored["url"]]
    assert len(on_chess) >= 7
    assert on_chess[0]["extra"]["reason_type"] == "ARTICLE" and on_chess[0]["extra"]["reason_data"][0]["url"] in read
    assert len(on_chess[0]["extra"]["embedding"]) == WordRuntime.dimension
    chess, sailing = WordRuntime().embed(TOPICS[::-1]) @ parse_user_embedding(knowledge.config(keys.USER_EMBEDDING))
    assert chess > 0.8 > sailing
    assert server.users == {None}


def test_train_finds_visits_in_impressions_without_times(knowledge, server):
    for day in range(8):
        with clock.set_to(NOW + day * DAY):
            offered = [article(topic, 10 * day + number) for topic in TOPICS for number in range(4)]
            shortlist(knowledge, offered)
        with clock.set_to(NOW + day * DAY + HOUR):
            for each in offered:
                server.show(each.url, clicked="chess" in each.url)
    with clock.set_to(NOW + 8 * DAY):
        report = run("train", knowledge)
    assert report.came_in == 8 and "AUC" in report.summary


def test_our_crawler_can_stand_in_for_the_platforms(knowledge, server, web):
    addresses = [web.add(f"/{number}", page("chess", number)) for number in range(11)] + [f"{web.origin}/gone"]
    shortlist(knowledge, [entry(address, url=address) for address in addresses])
    allowed = configured(knowledge, R4_ALLOWED_NETWORKS="127.0.0.1/32")
    assert run("crawler", allowed).went_out == 11
    assert all(stored["crawler"] for stored in server.entries.values())
    run("crawler", allowed, expect="skipped")


@pytest.mark.parametrize("page_state", ["waiting", "crawled", "extracted"])
def test_prerank_spares_what_was_read_or_starred_though_the_server_would_not(knowledge, server, page_state):
    names = ("clicked", "stared", "starred", "saved", "passed")
    shortlist(knowledge, [entry(name, age=DAY) for name in names])
    if page_state != "waiting":
        knowledge.save_crawled(CrawlResult(url(name), "<p>page</p>") for name in names)
    if page_state == "extracted":
        knowledge.save_extracted(Extraction(url(name), "<p>page</p>") for name in names)
    for name in ("clicked", "stared"):
        server.show(url(name), **{name: True})
    for name in ("starred", "saved"):
        server.entry(url(name))[name] = True
    fresh = many("fresh", 5)
    shortlist(knowledge, fresh, size=5)
    assert {stored["url"] for stored in server.entries.values()} == urls(fresh) | set(map(url, names[:4]))


def test_an_entry_left_without_its_row_is_mended(knowledge, server):
    shortlist(knowledge, many("a", 3))
    server.rows.popitem()
    shortlist(knowledge, many("b", 1))
    assert sorted(row["entry"] for row in server.rows.values()) == sorted(server.entries)


def test_a_row_that_was_created_twice_is_one_candidate(knowledge, server):
    shortlist(knowledge, many("a", 1))
    server.rows["twin"] = next(iter(server.rows.values())) | {"id": "twin"}
    assert len(knowledge.candidates()) == 1


def test_a_click_outlives_its_entry(knowledge, server):
    shortlist(knowledge, [article("chess", 1)])
    server.show(url("chess/1"), clicked=True)
    server.entries.clear()
    assert run("embedding", knowledge).went_out == 1


def test_the_user_header_is_sent_once_a_user_is_named(knowledge, server, monkeypatch):
    monkeypatch.setenv("BFL_USER", "ada")
    server.users.clear()
    named = connect(Settings.from_environment())
    shortlist(named, [entry("a", feed_url=FEED)])
    assert server.users == {"ada"}
    assert (named.settings.nfs_root / "recall/r4world/en.recall").exists()
