from xml.etree import ElementTree

import feedparser
import lxml.html
import pytest

from r4_common import clock
from r4_common.records import Feedback, FeedItem, Subscription
from r4_common.settings import Settings
from support.reader import impression_of, notice, offer, parsed, reader_server, stories, text


def turn_on(visitor, per_day=3, action="open", **fields):
    reply = visitor.submit("/settings/outgoing", action=action, per_day=per_day, back="/settings", **fields)
    return parsed(reply).get_element_by_id("address").value


def entries(server, address):
    document = server.visitor().get(address).raise_for_status().content
    ElementTree.fromstring(document)
    feed = feedparser.parse(document)
    assert (feed.bozo, feed.version) == (False, "atom10")
    return feed.entries


def test_the_feed_delivers_the_best_at_the_daily_rate_with_stable_ids(either_store, server, visitor):
    items = stories(*"abcdefgh")
    offer(server.knowledge, items[:2])
    start = clock.now()
    with clock.set_to(start):
        address = turn_on(visitor)
        first = entries(server, address)
    assert [entry.title for entry in first] == ["a", "b"]

    offer(server.knowledge, items[::-1])
    with clock.set_to(start + 23 * clock.HOUR):
        assert [entry.title for entry in entries(server, address)] == ["h", "a", "b"]
        assert [entry.title for entry in entries(server, address)] == ["h", "a", "b"]
    server.knowledge.give_feedback([Feedback(items[6].url, "open")])
    with clock.set_to(start + 9 * clock.DAY):
        later = entries(server, address)

    assert [entry.title for entry in later] == ["f", "e", "d", "h", "a", "b"]
    assert [(entry.id, entry.updated) for entry in later[-2:]] == [(entry.id, entry.updated) for entry in first]
    assert len({entry.id for entry in later}) == 6
    assert not any(impression.shown_at for impression in server.knowledge.impressions())


def test_an_entry_has_its_full_text_and_reason_and_stays_valid_xml(server, visitor):
    markup = '<p>Fish &amp; chips\x08</p><script>alert(1)</script><img src="/a.png">]]>'
    awkward = FeedItem("https://paper.example/?a=1&b=2", "1 < 2 & <b>\x0b", author="A & B", content=markup)
    bare = FeedItem("https://paper.example/bare", summary="Only <this>.")
    (private,) = server.knowledge.follow([Subscription("https://me:hunter2@paper.example/feed")])
    offer(server.knowledge, [awkward, bare], feed=private.url, title="", reason="Like <x>")
    address = turn_on(visitor)

    first, second = entries(server, address)

    content = lxml.html.fromstring(first.content[0].value)
    # Miniflux shows a title as it stands, even one that is declared as HTML.
    assert (first.title, first.title_detail.type, first.author) == ("1 < 2 & <b>", "text/plain", "A & B")
    assert "paper.example · Like <x>" in content.text_content() and "Fish & chips" in content.text_content()
    assert content.xpath("//img/@src") == ["https://paper.example/a.png"]
    assert "Only &lt;this&gt;." in second.content[0].value
    assert not any(word in visitor.get(address).text for word in ("alert", "hunter2", "login-"))


def test_a_story_is_delivered_once_and_outlives_the_list(server, visitor):
    items = stories("a", "twin", "b")
    offer(server.knowledge, items, folded={1: 0})
    address = turn_on(visitor, per_day=1)
    entries(server, address)
    server.knowledge.remove_candidates([items[0].url])
    offer(server.knowledge, items[1:])

    with clock.set_to(clock.now() + clock.DAY):
        assert [entry.title for entry in entries(server, address)] == ["b", "a"]


def test_an_unchanged_feed_answers_304(server, visitor):
    address = turn_on(visitor)
    assert entries(server, address) == []
    tag = {"If-None-Match": visitor.get(address).headers["ETag"]}
    assert visitor.get(address, headers=tag).status_code == 304
    offer(server.knowledge, stories("a"))
    assert visitor.get(address, headers=tag).status_code == 200


@pytest.fixture
def link(server, visitor):
    offer(server.knowledge, stories("a"))
    return entries(server, turn_on(visitor))[0].link


def test_opening_counts_unless_a_machine_does_it(server, link):
    client = server.visitor()
    client.follow_redirects = False
    client.head(link)
    for machine in ({"Sec-Purpose": "prefetch"}, {"X-Moz": "prefetch"}, {"User-Agent": "Mozilla/5.0 (Miniflux/2.2)"}):
        client.get(link, headers=machine)
    assert not impression_of(server.knowledge, "a").opened_at

    assert client.get(link).headers["location"] == "https://paper.example/a"
    assert impression_of(server.knowledge, "a").opened_at


@pytest.mark.parametrize(("verdict", "mark"), [("more", "starred_at"), ("less", "less_at")])
def test_more_and_less_need_a_press_of_the_button(server, link, verdict, mark):
    client, address = server.visitor(), f"{link}/{verdict}"
    assert text(client.page(address), "//main//button") == f"{verdict.title()} like this"
    client.post(address)
    assert not impression_of(server.knowledge, "a").closed

    assert f"You will see {verdict} like this" in client.post(address, data={"undo": "false"}).text
    assert getattr(impression_of(server.knowledge, "a"), mark)
    client.post(address, data={"undo": "true"})
    assert not impression_of(server.knowledge, "a").closed


def test_an_entrys_link_opens_nothing_else_and_ends_with_the_address(server, visitor, link):
    (other,) = offer(server.knowledge, stories("b"))
    address, signed = turn_on(visitor), link.rpartition("/")[0]
    ids = [entry.id for entry in entries(server, address)]
    assert [visitor.get(f"{signed}/{end}").status_code for end in ("feed.atom", f"{other}/more")] == [404, 404]

    rotated = turn_on(visitor, action="rotate", handle=address.split("/")[-3])

    assert [visitor.get(old).status_code for old in (address, f"{link}/more")] == [404, 404]
    assert [entry.id for entry in entries(server, rotated)] == ids
    visitor.submit("/settings/outgoing", action="close")
    assert visitor.get(rotated).status_code == 404


def test_the_feed_needs_no_sign_in_and_links_to_the_public_address(monkeypatch):
    monkeypatch.setenv("R4_TOKEN", "service")
    monkeypatch.setenv("R4_PUBLIC_URL", "https://r4.example/")
    with reader_server(Settings.from_environment()) as server:
        offer(server.knowledge, stories("a"))
        address = turn_on(server.visitor("service"))
        (entry,) = entries(server, address.removeprefix("https://r4.example"))
    assert entry.link.startswith("https://r4.example/out/")


def test_ending_the_address_is_asked_first_and_done_once(server, visitor):
    address = turn_on(visitor)
    page = visitor.page("/settings")
    ending = page.xpath("//button[@value='rotate' or @value='close']")
    assert [len(button.xpath("ancestor::details[not(@open)]")) for button in ending] == [1, 1]

    handle = page.xpath("//input[@name='handle']/@value")[0]
    rotated = turn_on(visitor, action="rotate", handle=handle)

    assert address != rotated == turn_on(visitor, action="rotate", handle=handle) == turn_on(visitor)


def test_off_and_on_again_delivers_the_days_share_once(either_store, server, visitor):
    offer(server.knowledge, stories(*"abcdef"))
    start = clock.now()
    with clock.set_to(start):
        first = turn_on(visitor, per_day=2)
        entries(server, first)
    with clock.set_to(start + clock.HOUR):
        visitor.submit("/settings/outgoing", action="close")
        second = turn_on(visitor, per_day=2)
        assert (len(entries(server, second)), visitor.get(first).status_code) == (2, 404)
    with clock.set_to(start + clock.DAY):
        assert len(entries(server, second)) == 4


@pytest.mark.parametrize("action", ["save", "rotate"])
def test_an_older_tab_does_not_turn_the_feed_on_again(visitor, action):
    turn_on(visitor)
    visitor.submit("/settings/outgoing", action="close")
    reply = visitor.submit("/settings/outgoing", action=action, per_day=5, back="/settings")
    assert "is turned off" in notice(reply) and not parsed(reply).xpath("//input[@id='address']")


def press(client, address):
    form = client.page(address).forms[0]
    button = form.xpath(".//button")[0]
    return client.post(address, data={**form.fields, button.get("name"): button.get("value")})


def test_the_later_verdict_stands_alone_and_its_undo_brings_back_the_earlier(server, link):
    def marks():
        impression = impression_of(server.knowledge, "a")
        return bool(impression.starred_at), bool(impression.less_at)

    client = server.visitor()
    press(client, f"{link}/more")
    assert "takes the star away" in text(client.page(f"{link}/less"))

    noted = press(client, f"{link}/less")

    assert marks() == (False, True)
    assert "You will see more" not in text(client.page(f"{link}/more"))
    client.post(f"{link}/more", data={"undo": "true", "replaced": "true"})  # the Undo of an older tab
    assert marks() == (False, True)
    press(client, str(noted.url))
    assert marks() == (True, False)


@pytest.mark.parametrize(
    ("agent", "counts"),
    [
        ("Mozilla/5.0 (Linux; Android 10; CUBOT X30) AppleWebKit/537.36 Chrome/120.0 Mobile Safari/537.36", True),
        ("Mozilla/5.0 (Linux; Android 9; CUBOT_X19 Build/PPR1) [FB_IAB/FB4A;FBMF/CUBOT ;FBDV/X19]", True),
        ("Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X) Mobile Safari/537.36 (compatible; Googlebot/2.1)", False),
        ("Slackbot-LinkExpanding 1.0", False),
        ("TelegramBot (like TwitterBot)", False),
    ],
)
def test_a_cubot_phone_is_no_bot(server, link, agent, counts):
    server.visitor().get(link, headers={"User-Agent": agent}, follow_redirects=False)
    assert bool(impression_of(server.knowledge, "a").opened_at) == counts
