"""Miniflux as people use it. A test that takes `account` runs on the stand-in too, which holds it to the real one."""

import os

import httpx
import lxml.html
import pytest

from r4_common import clock
from r4_common.clock import DAY, HOUR
from r4_common.records import FeedItem
from r4_reader.client import ReaderClient
from support.knowledge import serving
from support.miniflux import Account, Installation, miniflux, postgresql
from support.reader import impression_of, offer, parsed, stories
from support.remote_readers import SECRET, RemoteReader, states

MINUTE = 60
every_app = pytest.mark.parametrize("app", ["rest", "greader", "fever"])


@pytest.fixture(scope="module")
def database():
    if not os.environ.get("R4_TEST_MINIFLUX"):
        pytest.skip("R4_TEST_MINIFLUX does not name the folder of Miniflux's binary")
    with postgresql() as database:
        yield database


@pytest.fixture(scope="module")
def installation(database, tmp_path_factory):
    address, psql = database
    with miniflux(address, tmp_path_factory.mktemp("miniflux") / "log", FETCHER_ALLOW_PRIVATE_NETWORKS="1") as origin:
        yield Installation(origin, psql)


@pytest.fixture
def app():
    return "rest"


@pytest.fixture
def real(installation, web, app):
    account = Account(installation, web, app)
    account.allow_apps()
    return account


@pytest.fixture(params=["stand-in", "real"])
def account(request, web, app):
    if request.param == "real":
        return request.getfixturevalue("real")
    return RemoteReader(web, "miniflux", clock.now() - 2 * DAY + 0.1, app)


def connect(r4, account, api="miniflux", *arguments, **options):
    login = ["--token", account.key] if api == "miniflux" else ["--username", account.name, "--password", SECRET]
    return r4("import", api, account.url, *login, *arguments, **options)


@pytest.fixture
def imported(account, knowledge, r4):
    """Imports over both APIs, each for a reader of its own, and gives the titles by state."""

    def run(apis=("miniflux", "greader")):
        results = []
        for api in apis:
            connect(r4, account, api, "--user", api)
            state_of = states(knowledge.as_reader(api))
            results.append({state: {t for t in state_of if state_of[t] == state} for state in state_of.values()})
        assert results[0] == results[-1]
        return results[0]

    return run


def numbered(count):
    return [f"n{number}" for number in range(count)]


@every_app
@pytest.mark.parametrize("chosen", ["abc", "bdf", "fgh"])
def test_three_reads_in_one_sync_are_reading(account, imported, chosen):
    id_of = dict(zip("abcdefgh", account.publish("paper", "abcdefgh"), strict=True))
    account.mark(*(id_of[title] for title in chosen))
    assert imported() == {"read": set(chosen)}


@every_app
@pytest.mark.parametrize("feed", ["paper", None])
def test_marking_all_as_read_is_not_however_few_it_takes(account, imported, feed):
    account.publish("paper", "abc")
    account.publish("blog", "xy")
    account.wait(3 * HOUR)
    account.sweep(feed)
    account.publish("paper", "d")
    assert imported() == {"skipped": set("abc" if feed else "abcxy")}


@every_app
@pytest.mark.parametrize("count", [5, 30])
def test_nor_is_an_apps_own_sweep_of_what_it_had_fetched(account, imported, count):
    fetched = account.publish("paper", numbered(count))
    account.wait(20 * MINUTE)
    account.publish("paper", "z")
    account.mark(*fetched)
    assert imported() == {"skipped": set(numbered(count))}


@every_app
def test_reading_followed_by_a_sweep_of_the_rest_in_the_same_sync(account, imported):
    ids = account.publish("paper", "abcdefg")
    account.mark(*ids[2:5])
    account.sweep()
    assert imported(["miniflux"]) == {"read": set("cde"), "skipped": set("abfg")}


@every_app
def test_a_sitting_is_still_told_in_a_history_that_was_swept_since(account, imported):
    ids = account.publish("paper", "abcdefg")
    account.mark(*ids[2:5])
    account.wait(DAY)
    account.sweep()
    assert imported() == {"read": set("cde"), "skipped": set("abfg")}


def test_the_only_entries_of_three_quiet_feeds_are_reading_while_their_folder_holds_more(account, imported):
    ids = [id for title in "abc" for id in account.publish(f"blog-{title}", title)]
    account.publish("paper", "xy")
    account.mark(*ids)
    assert imported() == {"read": set("abc")}


def test_a_swept_folder_is_no_sitting_though_another_holds_more(account, imported):
    ids = [id for title in "abc" for id in account.publish(f"blog-{title}", title, "Blogs")]
    account.publish("paper", "xy")
    account.mark(*ids)
    assert imported() == {"skipped": set("abc")}


def test_what_a_sweep_spares_or_is_done_after_it_does_not_make_it_a_sitting(account, imported):
    ids = account.publish("paper", "abcde")
    account.publish("paper", "z", ahead=DAY)
    account.wait(2 * HOUR)
    account.sweep("paper")
    account.wait(MINUTE)
    account.mark(ids[0], read=False)
    account.star(ids[1])
    assert imported() == {"skipped": set("cde"), "read starred": {"b"}}


def test_nor_does_what_a_sweep_of_older_entries_leaves(account, imported):
    older = account.publish("paper", "abc")
    account.wait(DAY)
    account.publish("paper", "xy")
    account.wait(3 * HOUR)
    account.mark(*older)
    assert imported() == {"skipped": set("abc")}


def test_nor_does_a_hidden_feed(account, imported):
    account.publish("paper", "ab")
    account.publish("blog", "c")
    account.publish("noise", "z", hidden=True)
    account.sweep()
    assert imported(["miniflux"]) == {"skipped": set("abc")}


@pytest.mark.parametrize("piece", [10, 30])
def test_a_page_marked_read_is_too_long_for_a_sitting_even_in_pieces(account, imported, piece):
    ids = account.publish("paper", numbered(40))
    for start in range(0, 30, piece):
        account.mark(*ids[start : start + piece])
    assert imported() == {"skipped": set(numbered(30))}


@pytest.mark.parametrize(("chosen", "state"), [("cdefgh", "skipped"), ("bcdfgh", "read")])
def test_six_in_a_row_were_marked_from_the_top_but_six_with_a_gap_were_chosen(account, imported, chosen, state):
    id_of = {title: account.publish("paper", title, ahead=(at - 9) * HOUR)[0] for at, title in enumerate("abcdefgh")}
    account.mark(*(id_of[title] for title in chosen))
    assert imported() == {state: set(chosen)}


def test_entries_marked_faster_than_anyone_reads_were_scrolled_past(account, imported):
    ids = account.publish("paper", "abcdefghij")
    account.mark(ids[0])
    account.wait(10)
    account.mark(*ids[1:5])
    account.wait(5 * MINUTE)
    account.mark(*ids[5:9])
    assert imported() == {"read": set("afghi"), "skipped": set("bcde")}


@every_app
@pytest.mark.parametrize("api", ["miniflux", "greader"])
def test_refreshing_brings_each_change_once(account, knowledge, r4, api):
    ids = account.publish("paper", "abcdefghij")
    account.mark(ids[0])
    account.star(ids[1])
    account.wait(HOUR)
    assert connect(r4, account, api) == "1 new feed, 1 read, 1 starred"

    account.mark(*ids[2:5])
    account.star(ids[1], False)
    assert r4("import", "refresh").endswith("0 new feeds, 3 read, 0 starred, 1 unstarred")
    assert r4("import", "refresh").endswith("0 new feeds, 0 read, 0 starred")

    account.publish("blog", "xyz")
    account.sweep("blog")
    assert r4("import", "refresh").endswith("1 new feed, 0 read, 0 starred, 3 skipped (marked read in bulk)")
    assert r4("import", "refresh").endswith("0 new feeds, 0 read, 0 starred")
    assert states(knowledge) == dict.fromkeys("acde", "read") | {"b": ""} | dict.fromkeys("xyz", "skipped")


@pytest.mark.parametrize("api", ["miniflux", "greader"])
def test_a_picture_keeps_its_own_address_and_not_that_of_minifluxs_proxy(account, knowledge, web, r4, api):
    picture = f"{web.origin}/a.png?size=2"
    account.mark(*account.publish("paper", "a", content=f'<p>Text</p><img src="{picture}">'))
    connect(r4, account, api)
    markup = ReaderClient(knowledge).article(url=impression_of(knowledge, "a").article.url).html
    assert lxml.html.fromstring(markup).xpath("//img/@src") == [picture]


def test_markup_left_in_a_title_is_taken_out(web, knowledge, r4):
    account = RemoteReader(web, "miniflux", clock.now())
    for number, title in enumerate(["&#8216;Jokes&#8217;", "<span>₹</span>4,000", "Vec<T> & Q&A"]):
        account.change(account.add(title, url=f"https://paper.example/{number}"), read=True)
    connect(r4, account)
    assert set(states(knowledge)) == {"‘Jokes’", "₹4,000", "Vec<T> & Q&A"}


@pytest.mark.parametrize("api", ["miniflux", "greader"])
def test_a_history_of_many_pages_and_one_date_comes_whole(real, knowledge, r4, api):
    real.publish("paper", numbered(2500))
    ids = real.api("GET", "entries/ids")["entry_ids"]
    real.mark(*ids[::2])
    real.api("PUT", "entries", entry_ids=ids[400:], starred=True)
    assert connect(r4, real, api) == "1 new feed, 1,050 read, 2,100 starred, 200 skipped (marked read in bulk)"
    real.mark(ids[1])
    assert r4("import", "refresh").endswith("0 new feeds, 1 read, 0 starred")


@pytest.mark.parametrize("api", ["miniflux", "greader"])
@pytest.mark.parametrize("zone", ["Asia/Kolkata", "America/Los_Angeles"])
def test_times_hold_in_the_users_time_zone_and_a_flushed_history_is_no_signal(real, knowledge, r4, api, zone):
    real.api("PUT", f"users/{real.id}", timezone=zone)
    ids = real.publish("paper", "abcdef")
    real.mark(ids[0])
    real.wait(DAY)
    connect(r4, real, api)
    assert impression_of(knowledge, "a").opened_at == pytest.approx(clock.now() - DAY, abs=5 * MINUTE)
    real.api("PUT", "flush-history")
    real.mark(*ids[1:4])
    r4("import", "refresh")
    assert states(knowledge) == dict.fromkeys("abcd", "read")


def test_a_login_that_was_never_allowed_or_is_withdrawn_says_what_to_do(installation, web, knowledge, r4):
    account = Account(installation, web)
    assert "Settings, Integrations" in connect(r4, account, "greader", status=1)
    connect(r4, account)
    account.api("DELETE", f"api-keys/{account.api('GET', 'api-keys')[0]['id']}")
    assert "refused the credentials" in r4("import", "refresh", status=1)


@pytest.fixture
def browser(server):
    with serving(server.app) as origin, type(server.visitor())(base_url=origin, follow_redirects=True) as browser:
        yield browser


def outgoing(browser, action="open", per_day=5):
    handle = "".join(browser.page("/settings").xpath("(//input[@name='handle'])[1]/@value"))
    reply = browser.submit("/settings/outgoing", action=action, per_day=per_day, handle=handle, back="/settings")
    return parsed(reply).get_element_by_id("address").value


def poll(account, feed_id):
    account.api("PUT", f"feeds/{feed_id}/refresh")
    assert account.api("GET", f"feeds/{feed_id}")["parsing_error_count"] == 0
    return {entry["title"]: entry | {"feed": None} for entry in account.entries(feed_id)}


@every_app
@pytest.mark.parametrize("api", ["miniflux", "greader"])
def test_the_outgoing_feed_goes_there_and_its_reading_comes_back(real, server, browser, r4, api):
    feed_id = real.subscribe(outgoing(browser))
    assert poll(real, feed_id) == {}
    offer(server.knowledge, stories(*"abcdefghijk"))
    first = poll(real, feed_id)
    assert sorted(first) == list("abcde")
    assert poll(real, feed_id) == poll(real, feed_id) == first
    assert set(states(server.knowledge).values()) == {""}

    real.mark(*(first[title]["id"] for title in "abc"))
    real.star(first["d"]["id"])
    assert connect(r4, real, api) == "0 new feeds, 3 read, 1 starred"
    assert states(server.knowledge) == dict.fromkeys("abc", "read") | {"d": "starred", "e": ""}

    with clock.set_to(clock.now() + DAY):
        real.api("PUT", f"feeds/{feed_id}", feed_url=outgoing(browser, "rotate"))
        later = poll(real, feed_id)
    assert len(real.entries(feed_id)) == 10
    assert [title for title, entry in sorted(later.items()) if entry["status"] == "read"] == list("abc")
    assert httpx.get(later["e"]["url"]).headers["location"] == "https://paper.example/e"
    assert states(server.knowledge)["e"] == "read"


def test_miniflux_shows_an_entry_as_written_and_its_fetching_is_no_reading(real, server, browser, web):
    title, url = "1 < 2 & <b> 新闻", web.add("/story", f"<article><p>{'The original. ' * 40}</p></article>")
    offer(server.knowledge, [FeedItem(url, title, author="A & B", content="<p>Fish &amp; chips</p>")], reason="Why")
    ((shown, entry),) = poll(real, real.subscribe(outgoing(browser))).items()

    content = lxml.html.fromstring(entry["content"])
    assert (shown, entry["author"]) == (title, "A & B")
    assert "The Paper · Why" in content.text_content() and "Fish & chips" in content.text_content()
    assert "More like this" in httpx.get(content.xpath("//a[.='More like this']/@href")[0]).text
    assert "The original." in real.api("GET", f"entries/{entry['id']}/fetch-content")["content"]
    assert states(server.knowledge) == {title: ""}


def test_miniflux_refuses_a_private_address_by_default(database, web, browser, tmp_path):
    with miniflux(database[0], tmp_path / "log") as origin, pytest.raises(AssertionError, match="private network"):
        Account(Installation(origin, None), web).subscribe(outgoing(browser))
