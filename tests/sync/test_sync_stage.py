import base64
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate

import numpy as np
import pytest

from r4_common import clock
from r4_common.clock import DAY, HOUR
from r4_common.fetch.client import Limits
from r4_common.fetch.errors import FetchError
from r4_common.records import Feedback, Subscription
from r4_common.settings import Settings
from r4_common.stage import run_stage
from r4_common.storage import set_aside
from r4_sync.parser_pool import ParserPool
from r4_sync.parsing import parse_feed
from r4_sync.stage import STAGE
from support.environment import shared_data
from support.knowledge import in_process
from support.packages import read_entries
from support.places import undeclared_files
from support.web import Reply, Site

NOW = 1_800_000_000


def item(name, **more):
    return {"title": f"About {name}", "link": f"https://paper.example/{name}", **more}


def follow(knowledge, *urls):
    knowledge.subscribe(map(Subscription, urls))


def health(knowledge, url):
    return next(feed for feed in knowledge.polled_feeds() if feed.url == url)


def packages(settings):
    return sorted(settings.juicefs_root.glob("entry/*/*/*/*/*.zlib"))


def entries(settings):
    return [entry for path in packages(settings) for entry in read_entries(path, settings.model_name).entries]


def names(settings):
    return sorted(entry.url.rpartition("/")[2] for entry in entries(settings))


def test_without_feeds_it_says_what_to_do(sync):
    report = sync()
    assert report.outcome == "skipped"
    assert "r4 feeds add" in report.summary


def test_a_feeds_footer_is_not_encoded(web, knowledge, settings, sync, encoder):
    drinks = ("tea", "coffee", "cocoa")
    footed = [item(name, description=f"Hot {name}. The post About {name} appeared first on Paper.") for name in drinks]
    follow(knowledge, web.add_feed("/feed", footed))
    sync(NOW)
    assert sorted(encoder.texts) == sorted(f"About {name}. Hot {name}." for name in drinks)
    assert not undeclared_files(settings)


def test_articles_land_in_the_contracts_layout(web, knowledge, settings, sync):
    url = web.add_feed("/feed", [item("tea", pubDate=formatdate(NOW - 200 * DAY), author="Ann", category="drink")])
    follow(knowledge, url)
    assert sync(NOW).summary == "1 feed polled, 1 article packaged, 0 dropped; 1 new, 1 embedded"
    day = NOW - NOW % DAY
    assert packages(settings) == [settings.juicefs_root / f"entry/local/subscriptions/granite_v1/{day}/{NOW}.zlib"]
    (entry,) = entries(settings)
    assert (entry.title, entry.author, entry.feed_url, entry.keyword_list) == ("About tea", "Ann", url, ["drink"])
    assert (entry.created_at, entry.published_at_timestamp, len(entry.embedding)) == (NOW, NOW - 200 * DAY, 12)
    assert knowledge.last_sync_time(settings.own_channel, "granite_v1") == NOW


def test_the_real_encoder_puts_like_articles_together(web, monkeypatch):
    monkeypatch.setenv("EMBEDDING_METHOD", "bert_v2")
    titles = ["The striker scored twice in the cup final", "Football club wins the league", "How to bake rye bread"]
    with in_process(Settings.from_environment()) as knowledge:
        follow(knowledge, web.add_feed("/feed", [item(n, title=title) for n, title in enumerate(titles)]))
        assert run_stage(STAGE, knowledge).went_out == 3
    ordered = sorted(entries(knowledge.settings), key=lambda entry: entry.url)
    cup, league, bread = (np.frombuffer(entry.embedding, np.float32) for entry in ordered)
    assert len(cup) == 384
    assert cup @ league > cup @ bread + 0.1


def test_each_article_is_embedded_once_and_an_idle_run_loads_no_encoder(web, knowledge, settings, sync, encoder):
    follow(knowledge, web.add_feed("/feed", [item("a")]))
    sync(NOW)
    assert "1 feed unchanged" in sync(NOW).summary
    web.add_feed("/feed", [item("a")], title="Restamped")
    assert "1 feed unchanged" in sync(NOW).summary
    assert (encoder.loads, len(web.requests)) == (1, 3)
    web.add_feed("/feed", [item("b"), item("a")])
    sync(NOW)
    assert encoder.texts == ["About a", "About b"]
    assert names(settings) == ["a", "b"]


def test_a_read_item_that_returns_in_disguise_is_still_read(web, knowledge, settings, sync):
    follow(knowledge, web.add_feed("/feed", [item("a", guid="one", link="http://paper.example/a")]))
    sync()
    knowledge.give_feedback([Feedback("http://paper.example/a", "finish")])
    web.add_feed("/feed", [item("a", guid="two")])
    assert sync().went_out == 0
    assert knowledge.closed_urls() == {entry.url for entry in entries(settings)} == {"http://paper.example/a"}


def test_one_article_through_two_feeds_is_one_article(web, knowledge, settings, sync, encoder):
    feeds = {
        web.add_feed("/1", [item("a")]),
        web.add_feed("/2", [item("a", link="https://paper.example/a?utm_source=x")]),
    }
    follow(knowledge, *feeds)
    sync()
    assert encoder.texts == ["About a"]
    assert {(entry.url, entry.feed_url) for entry in entries(settings)} == {
        ("https://paper.example/a", f) for f in feeds
    }


@pytest.mark.parametrize("date", ["Fri, 01 Jan 2999 00:00:00 GMT", "", "03/04/05"])
def test_without_a_usable_date_an_article_ages_from_first_sight(web, knowledge, settings, sync, date):
    follow(knowledge, web.add_feed("/feed", [item("a", pubDate=date)]))
    sync(NOW)
    web.add_feed("/feed", [item("a", pubDate=date, description="Edited")])
    follow(knowledge, web.add_feed("/other", [item("a", pubDate=date)]))
    sync(NOW + DAY)
    assert [entry.published_at_timestamp for entry in entries(settings)] == [NOW] * 3


def test_another_encoder_embeds_again_into_its_own_folder(web, knowledge, settings, sync, encoder):
    follow(knowledge, web.add_feed("/feed", [item("a")]))
    sync(NOW)
    with in_process(replace(settings, encoder="bert_v2", model_name="bert_v2")) as changed:
        sync(NOW, client=changed)
    assert [path.parts[-3] for path in packages(settings)] == ["bert_v2", "granite_v1"]
    assert len(encoder.texts) == 2


def test_a_feed_of_two_readers_is_polled_once(web, knowledge, sync):
    url = web.add_feed("/feed", [item("a")])
    follow(knowledge, url)
    follow(knowledge.as_reader("bea"), url)
    assert (sync().came_in, web.paths_requested) == (1, ["/feed"])


def test_validators_are_sent_and_a_304_is_skipped(web, knowledge, sync):
    url = web.add_feed("/feed", [item("a")])
    web.routes["/feed"].headers |= {"ETag": 'W/"é1"', "Last-Modified": formatdate(NOW, usegmt=True)}
    follow(knowledge, url)
    sync()
    web.add("/feed", b"", status=304)
    for _ in range(2):
        assert "1 feed unchanged" in sync().summary
        sent = web.requests[-1][1]
        assert (sent["If-None-Match"], sent["If-Modified-Since"]) == ('W/"é1"', formatdate(NOW, usegmt=True))


@pytest.mark.parametrize(("status", "second_poll"), [(301, ["/new"]), (308, ["/new"]), (302, ["/old", "/new"])])
def test_only_a_permanent_redirect_is_remembered(web, knowledge, settings, sync, status, second_poll):
    old = web.add("/old", b"", status=status, headers={"Location": web.add_feed("/new", [item("a")])})
    follow(knowledge, old)
    sync()
    web.requests.clear()
    sync()
    assert web.paths_requested == second_poll
    assert entries(settings)[0].feed_url == old


def test_a_login_survives_a_remembered_redirect(web, knowledge, sync):
    old = web.add("/old", b"", status=301, headers={"Location": web.add_feed("/new", [item("a")])})
    follow(knowledge, old.replace("//", "//ann:p%40ss@"))
    sync()
    sync()
    assert [base64.b64decode(sent["Authorization"].split()[1]) for _, sent in web.requests] == [b"ann:p@ss"] * 3


def test_a_sites_address_leads_to_its_feed_and_again_when_that_moves(web, knowledge, settings, sync):
    def publish(path, name):
        web.routes.clear()
        web.add("/", f'<html><link type="application/rss+xml" href="{web.add_feed(path, [item(name)])}"></html>')

    publish("/rss", "a")
    follow(knowledge, f"{web.origin}/")
    sync(NOW)
    assert health(knowledge, f"{web.origin}/").location == f"{web.origin}/rss"
    publish("/atom", "b")
    sync(NOW)
    sync(NOW + HOUR)
    assert names(settings) == ["a", "b"]


def test_a_page_in_place_of_a_working_feed_is_an_outage(web, knowledge, settings, sync):
    url = web.add_feed("/feed", [item("a")])
    follow(knowledge, url)
    sync()
    web.add("/feed", f'<html><link type="application/rss+xml" href="{web.add_feed("/ads", [item("ad")])}"></html>')
    sync()
    assert (health(knowledge, url).error, names(settings)) == ("web page, not a feed", ["a"])


def test_410_retires_a_feed_until_it_is_added_again(web, knowledge, sync):
    url = web.add("/feed", b"", status=410)
    follow(knowledge, url)
    sync(NOW)
    assert "1 feed retired" in sync(NOW + 30 * DAY, force=True).summary
    assert len(web.requests) == 1
    follow(knowledge, web.add_feed("/feed", [item("a")]))
    assert sync(NOW + 30 * DAY).went_out == 1


@pytest.mark.parametrize("retry_after", ["7200", formatdate(NOW + 7200, usegmt=True)])
def test_retry_after_is_obeyed_even_by_force(web, knowledge, sync, retry_after):
    follow(knowledge, web.add("/feed", b"", status=429, headers={"Retry-After": retry_after}))
    assert [sync(NOW + wait, force=True).came_in for wait in (0, 7199, 7200)] == [1, 0, 1]


def test_back_off_doubles_up_to_a_day_and_ends_with_a_success(web, knowledge, sync):
    url = web.add("/feed", b"", status=500)
    follow(knowledge, url)
    now, waits = NOW, []
    for _ in range(11):
        sync(now)
        waits.append(health(knowledge, url).next_poll_at - now)
        now += waits[-1]
    assert waits == [*(300 * 2**n for n in range(9)), DAY, DAY]
    assert "1 feed backing off" in sync(now - 1).summary
    web.add_feed("/feed", [item("a")])
    assert sync(now - 1, force=True).went_out == 1
    feed = health(knowledge, url)
    assert (feed.error, feed.failures, feed.next_poll_at) == ("", 0, 0)


def test_bad_feeds_are_named_and_hold_up_no_good_one(web, knowledge, settings, sync, monkeypatch):
    def endless(handler):
        handler.send_response(200)
        handler.end_headers()
        with suppress(OSError):
            while True:
                handler.wfile.write(b"<item>" * 1000)

    monkeypatch.setattr("r4_sync.discovery.FEED_LIMITS", Limits(size=2**20, seconds=5))
    with Site() as other:
        web.routes |= {
            "/dead": lambda handler: None,
            "/slow": lambda handler: handler.rfile.read(1) and None,
            "/endless": endless,
            "/page": Reply("<html><body>Sign in</body></html>"),
            "/own": Reply("<rss><channel><generator>R4</generator></channel></rss>"),
            "/inward": Reply(status=302, headers={"Location": other.add_feed("/feed", [item("private")])}),
        }
        causes = ["unreachable", "too slow", "too large", "web page, not a feed", "R4's own feed", "private address"]
        cause_of = {web.origin + path: cause for path, cause in zip(web.routes, causes, strict=True)}
        follow(knowledge, *cause_of, web.add_feed("/good", [item("a")]))
        report = sync(NOW)
    assert (report.outcome, names(settings), other.requests) == ("done", ["a"], [])
    assert report.dropped == {f"failed ({cause})": 1 for cause in causes}
    for url, cause in cause_of.items():
        assert health(knowledge, url).error.startswith(cause)
        assert health(knowledge, url).next_poll_at > NOW


def test_a_parser_that_runs_out_of_time_is_killed_and_replaced(monkeypatch):
    feed = b"<rss><channel><title>Fine</title></channel></rss>"
    monkeypatch.setattr("r4_sync.parser_pool.MAX_PARSE_SECONDS", 0.2)
    items = b"".join(b"<item><title>%d</title><description>&lt;p>Text</description></item>" % n for n in range(5000))
    with ParserPool() as pool:
        with pytest.raises(FetchError, match="too complex"):
            pool.parse(feed.replace(b"</title>", b"</title>" + items), "", "", "", {})
        assert pool.parse(feed, "", "", "", {}).title == "Fine"


def test_time_in_which_a_parser_gets_no_processor_does_not_count(monkeypatch):
    monkeypatch.setattr("r4_sync.parser_pool.MAX_PARSE_SECONDS", 2)
    items = b"".join(b"<item><title>%d</title><description>&lt;p>Text</description></item>" % n for n in range(500))
    feed = b"<rss><channel>" + items + b"</channel></rss>"
    with ParserPool() as pool, ThreadPoolExecutor() as threads:
        pool.parse(b"<rss></rss>", "", "", "", {})
        (parser,) = pool._running
        parsing = threads.submit(pool.parse, feed, "", "", "", {})
        time.sleep(0.03)
        parser.send_signal(signal.SIGSTOP)
        time.sleep(2.1)
        parser.send_signal(signal.SIGCONT)
        assert len(parsing.result().items) == 500


@pytest.mark.parametrize("step", ["record_polls", "save_vectors", "mark_packaged"])
def test_a_run_that_is_cut_short_loses_nothing(web, knowledge, settings, sync, monkeypatch, step):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    follow(knowledge, web.add_feed("/feed", [item("a")]))
    sync(NOW)
    web.add_feed("/feed", [item("b"), item("a")])
    with monkeypatch.context() as patch:
        patch.setattr(knowledge, step, full_disk)
        assert sync(NOW + 1).outcome == "failed"
    assert knowledge.last_sync_time(settings.own_channel, settings.model_name) == NOW
    sync(NOW + 2)
    assert set(names(settings)) == {"a", "b"}


@pytest.mark.parametrize("mishap", [shutil.rmtree, lambda folder: next(folder.rglob("*.json")).write_bytes(b"\xff{")])
def test_lost_fingerprints_cost_only_time(web, knowledge, settings, sync, mishap):
    follow(knowledge, web.add_feed("/feed", [item("a")]))
    sync(NOW)
    mishap(settings.juicefs_root / "feed")
    web.add_feed("/feed", [item("b"), item("a")])
    sync(NOW + 1)
    assert names(settings) == ["a", "b"]


def test_retention_keeps_what_is_listed_or_read(web, knowledge, settings, sync, encoder):
    follow(knowledge, web.add_feed("/feed", [item("read"), item("gone"), item("listed")]))
    sync(NOW)
    with clock.set_to(NOW):
        knowledge.give_feedback([Feedback("https://paper.example/read", "star")])
    web.add_feed("/feed", [item("new"), item("listed")])
    sync(NOW + 30 * DAY)
    assert "1 article expired, 1 package expired" in sync(NOW + 62 * DAY).summary
    assert names(settings) == ["listed", "new"]
    assert knowledge.closed_urls() == {"https://paper.example/read"}
    assert len(encoder.texts) == 4


def test_an_item_that_only_left_its_feed_expires(web, knowledge, settings, sync):
    follow(knowledge, web.add_feed("/feed", [item("gone"), item("listed")]))
    sync(NOW)
    web.add_feed("/feed", [item("listed")])
    sync(NOW + 1)
    assert "1 article expired" in sync(NOW + 62 * DAY).summary


def test_retention_can_be_switched_off(web, settings, sync):
    with in_process(replace(settings, retention_days=0)) as knowledge:
        follow(knowledge, web.add_feed("/feed", [item("a")]))
        sync(NOW, client=knowledge)
        web.add_feed("/feed", [])
        sync(NOW + 900 * DAY, client=knowledge)
    assert names(settings) == ["a"]


def test_a_removed_feed_and_an_abandoned_draft_leave_no_file(web, knowledge, settings, sync):
    follow(knowledge, web.add_feed("/1", [item("a")]), web.add_feed("/2", []))
    sync(NOW)
    draft = packages(settings)[0].with_name(".1.zlib.ab.tmp")
    draft.touch()
    os.utime(draft, (0, 0))
    knowledge.unsubscribe(f"{web.origin}/1")
    sync(NOW + DAY)
    assert len(list(settings.juicefs_root.glob("feed/_seen/*/*"))) == 1
    assert not draft.exists()


def test_every_real_feed_yields_articles():
    files = [file for file in shared_data("data", "feeds").glob("*/*") if file.suffix not in ("", ".html")]
    assert files
    for file in files:
        first = parse_feed(file.read_bytes(), "", "https://site.example/", "https://site.example/", {})
        again = parse_feed(file.read_bytes(), "", "https://site.example/", "", first.url_by_fingerprint)
        assert first.items, file.name
        assert (again.items, again.title, again.url_by_fingerprint) == ([], first.title, first.url_by_fingerprint)


@pytest.mark.parametrize(
    "harm", [lambda path: path.write_bytes(b""), lambda path: path.write_bytes(b"junk"), set_aside]
)
def test_a_damaged_package_is_made_again_without_encoding(web, knowledge, settings, sync, encoder, harm):
    follow(knowledge, web.add_feed("/feed", [item("tea"), item("jam")]))
    sync(NOW)
    harm(packages(settings)[0])
    assert sync(NOW + DAY).went_out == 2
    assert (names(settings), len(encoder.texts), undeclared_files(settings)) == (["jam", "tea"], 2, set())


@pytest.mark.parametrize("has_worked", [False, True])
def test_a_page_that_only_forwards_leads_to_the_feed(web, knowledge, settings, sync, has_worked):
    follow(knowledge, url := web.add_feed("/old", []))
    if has_worked:
        sync()
    web.add("/old", "<META HTTP-EQUIV=REFRESH CONTENT=\"2;url='/between'\">")
    web.add("/between", '<html><meta http-equiv="refresh" content="0; URL=new"></html>')
    new = web.add_feed("/new", [item("a")])
    sync()
    assert (names(settings), health(knowledge, url).location) == (["a"], new)


def test_pages_that_forward_in_a_circle_are_no_feed(web, knowledge, sync):
    web.add("/b", '<meta http-equiv="refresh" content="0; url=/a">')
    follow(knowledge, url := web.add("/a", '<meta http-equiv="refresh" content="0; url=/b">'))
    sync()
    assert health(knowledge, url).error.startswith("web page, not a feed")
    assert len(web.requests) == 4
