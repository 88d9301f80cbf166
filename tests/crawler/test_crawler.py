import gzip
from dataclasses import replace

import numpy as np
import pytest

from r4_common import clock
from r4_common.clock import DAY, HOUR
from r4_common.knowledge import connect
from r4_common.link_keys import item_address
from r4_common.records import Article, Feed, FeedItem, Poll, Subscription
from r4_common.stage import run_stage
from r4_crawler.politeness import Manners
from r4_crawler.stage import STAGE
from support.old_server import OldServer
from support.web import Reply, Site

NOW = 1_800_000_000


@pytest.fixture
def shortlist(knowledge, web):
    """Makes candidates of links in a feed on `web`, the first with the best score."""

    def choose(*urls, feed=f"{web.origin}/feed"):
        (followed,) = knowledge.follow([Subscription(feed)])
        knowledge.record_polls([Poll(Feed(followed.url), [FeedItem(url) for url in sorted(urls)])])
        knowledge.add_candidates(candidates(urls, followed.url))

    return choose


def candidates(urls, feed):
    return [(Article(url, feed_url=feed, vector=np.ones(4, np.float32)), 1 / n) for n, url in enumerate(urls, 1)]


def crawl(knowledge, at=NOW):
    with clock.set_to(at):
        return run_stage(STAGE, knowledge)


def pages(knowledge):
    return {page.url: page.html for page in knowledge.raw_pages(100)}


def with_variables(knowledge, **variables):
    knowledge.settings = replace(knowledge.settings, environment=variables)
    return knowledge


def test_only_candidates_are_fetched_best_first_and_once(web, knowledge, shortlist):
    urls = [web.add(f"/{name}", f"<p>{name}</p>") for name in "cab"]
    shortlist(*urls)
    knowledge.record_polls([Poll(Feed(f"{web.origin}/feed"), [FeedItem(web.add("/dropped", "x"))])])
    assert crawl(knowledge).went_out == 3
    assert pages(knowledge) == {url: f"<p>{url[-1]}</p>" for url in urls}
    assert crawl(knowledge, NOW + DAY).outcome == "skipped"
    assert web.paths_requested == ["/robots.txt", "/c", "/a", "/b"]


@pytest.mark.parametrize(
    ("text", "encoding", "content_type"),
    [
        ("<p>Привет</p>", "koi8-r", "text/html; charset=KOI8-R"),
        ('<meta charset="gb2312"><p>今日新闻</p>', "gb2312", "text/html"),
        ("<p>It’s here</p>", "cp1252", "text/html; charset=iso-8859-1"),
        ("<p>Größe 日本語</p>", "utf-8", ""),
        ("<p>Größe</p>", "utf-16", "application/xhtml+xml"),
    ],
)
def test_pages_are_decoded(web, knowledge, shortlist, text, encoding, content_type):
    shortlist(web.add("/a", text.encode(encoding), headers={"Content-Type": content_type}))
    crawl(knowledge)
    assert list(pages(knowledge).values()) == [text]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=403), "HTTP 403"),
        (Reply(" \n"), "empty page"),
        (Reply("%PDF-1.7", headers={"Content-Type": "application/pdf"}), "not a web page"),
        (Reply("%PDF-1.7"), "not a web page"),
        (Reply("<tr><td>1</td></tr>" * 300_000), "too large"),
        (Reply(gzip.compress(b" " * 6 * 2**20), headers={"Content-Encoding": "gzip"}), "too large"),
    ],
)
def test_a_hopeless_page_is_tried_once_and_stays_a_candidate(web, knowledge, shortlist, reply, cause):
    web.routes["/bad"] = reply
    bad, good = f"{web.origin}/bad", web.add("/good", "<p>Good</p>")
    shortlist(bad, good)
    assert crawl(knowledge).dropped == {cause: 1}
    assert cause in knowledge.standing(bad).page
    assert (list(pages(knowledge)), len(knowledge.candidates())) == ([good], 2)
    assert crawl(knowledge, NOW + 9 * DAY).outcome == "skipped"


def test_a_failure_that_may_pass_gets_three_tries(web, knowledge, shortlist):
    shortlist(web.add("/a", b"", status=500))
    tried = [crawl(knowledge, NOW + wait).came_in for wait in (0, 1799, 1800, 6 * HOUR, 7 * HOUR, 9 * DAY)]
    assert tried == [1, 0, 1, 0, 1, 0]
    assert web.paths_requested.count("/a") == 3


def test_robots_txt_is_obeyed_for_our_name_and_at_redirects(web, knowledge, shortlist):
    web.add("/robots.txt", "\ufeffUser-agent: R4\nDisallow: /no\nAllow: /no/but\n\nUser-agent: *\nDisallow: /\n")
    detour = web.add("/detour", b"", status=302, headers={"Location": "/no/2"})
    allowed = web.add("/no/but", "<p>Yes</p>")
    shortlist(web.add("/no/1", "x"), detour, allowed)
    assert crawl(knowledge).dropped == {"forbidden by robots.txt": 2}
    assert web.paths_requested == ["/robots.txt", "/detour", "/no/but"]


def test_the_start_of_a_huge_robots_txt_counts(web, knowledge, shortlist):
    web.add("/robots.txt", "User-agent: *\nDisallow: /no\n#" + "x" * 2**21)
    shortlist(web.add("/no", "x"), web.add("/yes", "x"))
    crawl(knowledge)
    assert list(pages(knowledge)) == [f"{web.origin}/yes"]


def test_while_robots_txt_fails_nothing_is_fetched(web, knowledge, shortlist):
    web.add("/robots.txt", b"", status=503)
    shortlist(web.add("/a", "x"), web.add("/b", "x"))
    crawl(knowledge)
    assert web.paths_requested == ["/robots.txt"]
    del web.routes["/robots.txt"]
    assert crawl(knowledge, NOW + HOUR).went_out == 2


def test_a_long_crawl_delay_is_kept_across_runs(web, knowledge, shortlist):
    web.add("/robots.txt", "User-agent: *\nCrawl-delay: 600\n")
    shortlist(*(web.add(f"/{n}", "x") for n in range(3)))
    assert [crawl(knowledge, NOW + wait).went_out for wait in (0, 599, 601, 1202)] == [1, 0, 1, 1]


def test_retry_after_rests_the_whole_site_and_no_other(web, knowledge, shortlist):
    with Site() as other:
        shortlist(web.add("/a", b"", status=429, headers={"Retry-After": 2 * HOUR}), web.add("/b", "x"))
        shortlist(other.add("/c", "x"), feed=f"{other.origin}/feed")
        assert "1 page put off" in crawl(knowledge).summary
    assert list(pages(knowledge)) == [f"{other.origin}/c"]
    shortlist(web.add("/later", "x"))
    web.add("/a", "x")
    crawl(knowledge, NOW + HOUR)
    assert web.paths_requested == ["/robots.txt", "/a"]
    assert crawl(knowledge, NOW + 2 * HOUR).went_out == 3


def test_a_site_that_keeps_failing_is_left_alone(web, knowledge, shortlist):
    shortlist(*(web.add(f"/{n}", b"", status=502) for n in range(8)))
    report = crawl(knowledge)
    assert (report.dropped, len(web.requests)) == ({"HTTP 502": 5}, 6)
    assert "3 pages put off" in report.summary


@pytest.mark.parametrize(
    ("origin", "seconds", "crawl_delay", "pause"),
    [
        ("https://a.example", 0.1, 0, 0.5),
        ("https://a.example", 1.5, 0, 1.5),
        ("https://a.example", 15, 0, 2),
        ("https://a.example", 0.1, 5, 5),
        ("http://127.0.0.1:8000", 0.1, 0, 0.1),
    ],
)
def test_the_rest_between_two_requests(origin, seconds, crawl_delay, pause):
    manners = Manners(origin)
    manners.note(seconds, crawl_delay, None, NOW)
    assert (manners.pause, manners.closed_until) == (pause, 0)


def test_when_time_is_up_the_rest_waits_for_the_next_run(web, knowledge, shortlist):
    web.add("/robots.txt", "User-agent: *\nCrawl-delay: 20\n")
    shortlist(web.add("/a", "x"), web.add("/b", "x"))
    with_variables(knowledge, R4_CRAWL_SECONDS="1")
    assert "1 page put off" in crawl(knowledge).summary
    assert crawl(knowledge).went_out == 1


def test_links_and_redirects_reach_no_private_origin_but_their_feeds(web, knowledge, shortlist):
    with Site() as other:
        # That a reader follows a feed there opens it to no other feed's links.
        knowledge.subscribe([Subscription(f"{other.origin}/feed")])
        shortlist(
            other.add("/admin", "x"), web.add("/a", b"", status=302, headers={"Location": f"{other.origin}/admin"})
        )
        assert crawl(knowledge).dropped == {"private address": 2}
        assert other.requests == []
        shortlist(other.add("/wiki", "x"))
        assert crawl(with_variables(knowledge, R4_ALLOWED_NETWORKS="127.0.0.1/32")).went_out == 1


def test_an_item_without_a_link_causes_no_request(web, knowledge, shortlist):
    shortlist(f"{web.origin}/feed#item-0123", feed=f"{web.origin}/feed".replace("//", "//ann:secret@"))
    assert (crawl(knowledge).dropped, web.requests) == ({"without a page": 1}, [])


def test_an_item_that_shares_its_link_causes_no_request(web, knowledge, shortlist):
    episode = item_address(web.add("/show", "<p>All episodes</p>"), "Episode 2")
    shortlist(episode)
    assert (crawl(knowledge).dropped, web.requests) == ({"without a page": 1}, [])
    assert "keeps the feed's text" in knowledge.standing(episode).page
    assert "shares its link" in knowledge.standing(episode).page


def test_links_that_differ_by_fragment_cost_one_request(web, knowledge, shortlist):
    page, bad = web.add("/changes", "<p>All</p>"), web.add("/bad", b"", status=500)
    links = [f"{page}#v3", f"{page}?all#v3", page, f"{page}#v1"]
    shortlist(*links, f"{bad}#1", f"{bad}#2")
    assert crawl(knowledge).dropped == {"HTTP 500": 2}
    assert pages(knowledge) == dict.fromkeys(links, "<p>All</p>")
    assert web.paths_requested == ["/robots.txt", "/changes", "/changes?all", "/bad"]


def test_the_page_is_that_which_all_spellings_of_its_link_share(web, knowledge, shortlist):
    page = web.add("/doc?v=2", "<p>Ours</p>")
    shortlist(f"{page}&ref=fork", web.add("/job?ref=1001", "<p>Nurse</p>"))
    crawl(knowledge)
    assert sorted(pages(knowledge).values()) == ["<p>Nurse</p>", "<p>Ours</p>"]


def test_a_fragment_gives_a_strangers_feed_no_share_of_a_private_page(web, knowledge, shortlist):
    page = web.add("/wiki", "<p>Private</p>")
    shortlist(f"{page}#ours")
    shortlist(f"{page}#theirs", feed="https://stranger.example/feed")
    assert crawl(knowledge).dropped == {"private address": 1}
    assert list(pages(knowledge)) == [f"{page}#ours"]


def test_it_needs_only_upstreams_routes(web, settings):
    good, bad = web.add("/good", "<p>Good</p>"), web.add("/bad", b"", status=500)
    with OldServer() as server:
        client = connect(replace(settings, knowledge_url=server.origin))
        client.add_candidates(candidates([good, bad], "https://paper.example/feed"))
        assert crawl(with_variables(client, R4_ALLOWED_NETWORKS="127.0.0.1/32")).went_out == 1
        assert (server.entry(good)["raw_content"], server.violations) == ("<p>Good</p>", [])
        assert crawl(client, NOW + DAY).outcome == "skipped"
