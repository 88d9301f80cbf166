import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from r4_common import clock
from r4_common.records import Article, Feed, Feedback, FeedItem, Placement, Poll, Subscription
from r4_common.web_records import Selection, feed_key
from r4_knowledge.web import browsing
from r4_reader.client import ReaderClient
from support.reader import impression_of, notice, offer, parsed, stories, text, titles

A, B, C = (f"https://{name}.example/feed" for name in "abc")


def item(name, hours_old=0):
    published_at = clock.now() - 60 - hours_old * clock.HOUR
    return FeedItem(f"https://paper.example/{name}", str(name), content=f"<p>On {name}.</p>", published_at=published_at)


def publish(knowledge, feed, items, folder=""):
    """Into the store, and into nobody's list: as with the articles that recall drops."""
    knowledge.subscribe([Subscription(feed, feed[8].upper(), folder)])
    knowledge.record_polls([Poll(Feed(feed), items)])


def counts(page):
    links = page.xpath("//nav[@class='shelves']//a")
    return {text(link, "bdi"): int(text(link, "span").removesuffix(" unread") or 0) for link in links}


def press(visitor, page, button):
    """Sends the form of the button that this XPath finds, as a browser would."""
    (found,) = page.xpath(button)
    (form,) = found.xpath("ancestor::form")
    fields = dict(form.form_values()) | ({found.get("name"): found.get("value")} if found.get("name") else {})
    return visitor.post(form.get("action"), data=fields)


def every_title(visitor, path):
    seen, following = [], [path]
    while following:
        page = visitor.page(following[0])
        seen += titles(page)
        following = page.xpath("//a[@rel='next']/@href")
    return seen


def pinned(page):
    (frame,) = page.xpath("//*[@id='frame']")
    here = frame.get("data-here")
    return f"{here}{'&' if '?' in here else '?'}pin={frame.get('data-pin')}"


def test_folders_count_an_article_once_and_leave_out_muted_feeds(either_store, server, visitor):
    both = item("both", 2)
    publish(server.knowledge, A, [item("a", 1), both], "News & <more>")
    publish(server.knowledge, B, [item("b", 3), both], "News & <more>")
    publish(server.knowledge, C, [item("c")])

    page = visitor.page("/browse")
    assert counts(page) == {"All feeds": 4, "News & <more>": 3, "A": 2, "B": 2, "C": 1}
    assert titles(page) == ["c", "a", "both", "b"]
    assert visitor.titles(page.xpath("//a[bdi='News & <more>']/@href")[0]) == ["a", "both", "b"]
    assert visitor.titles("/browse", feed=feed_key(B)) == ["both", "b"]

    server.knowledge.add_preference("muted_feeds", A)
    page = visitor.page("/browse")
    assert (counts(page)["All feeds"], titles(page)) == (3, ["c", "both", "b"])
    assert visitor.titles("/browse", feed=feed_key(A)) == ["a", "both"]


@pytest.mark.parametrize("order", ["newest", "ranked"])
def test_pages_hold_each_article_once_when_many_share_a_date(either_store, server, visitor, order):
    items = [item(number, number // 30) for number in range(65)]
    publish(server.knowledge, A, items[:50])
    publish(server.knowledge, B, items[20:])
    offer(server.knowledge, [items[64], items[40], items[3]], B)

    seen = every_title(visitor, f"/browse?order={order}")

    assert sorted(map(int, seen)) == list(range(65))
    if order == "ranked":
        assert seen[:3] == ["64", "40", "3"]
    ages = [int(title) // 30 for title in seen[3 * (order == "ranked") :]]
    assert ages == sorted(ages)


def test_ranked_pages_follow_the_scores_through_ties_and_folded_copies(either_store, server, visitor):
    ids = offer(server.knowledge, [item(number, 50 - number) for number in range(50)], A)
    leads = [ids[0] if number % 4 == 1 else "" for number in range(50)]
    server.knowledge.place([Placement(id, -(at // 7), "test", story=leads[at]) for at, id in enumerate(ids)])
    assert every_title(visitor, "/browse?order=ranked") == list(map(str, range(50)))


def test_a_large_backlog_is_filed_in_steps_that_the_reader_sees(either_store, server, visitor, monkeypatch):
    monkeypatch.setattr(browsing, "MOST_FILED_FOR_A_PAGE", 2)
    for feed in (A, B, C):
        publish(server.knowledge, feed, [item("shared"), item(f"{feed[8]}1", 1), item(f"{feed[8]}2", 2)])

    for waiting in ("6 articles to go", "3 articles to go"):
        reply = visitor.get("/browse")
        assert (waiting in text(parsed(reply)), reply.headers["Refresh"]) == (True, "0")

    page = visitor.page("/browse")
    assert counts(page) == {"All feeds": 7, "A": 3, "B": 3, "C": 3}
    assert sorted(titles(page)) == ["a1", "a2", "b1", "b2", "c1", "c2", "shared"]


def test_a_providers_articles_can_be_browsed(server, visitor):
    server.knowledge.connection.send("POST", f"/feed/algorithm/{server.knowledge.source}", [{"feed_url": A}])
    server.knowledge.add_candidates([(Article("https://paper.example/p", title="p", feed_url=A), 1.0)])
    assert visitor.titles("/browse") == ["p"]


def test_mark_all_teaches_nothing_spares_later_arrivals_and_is_undone_exactly(either_store, server, visitor):
    offer(server.knowledge, [item("opened"), item("marked"), item("x", 1), item("y", 2)], A)
    publish(server.knowledge, B, [item("other", 3)])
    server.knowledge.give_feedback([Feedback(item("opened").url, "open"), Feedback(item("marked").url, "read")])
    page = visitor.page("/browse", feed=feed_key(A))
    publish(server.knowledge, A, [item("later", 5)])

    reply = press(visitor, page, "//button[@name='days'][@value='0']")

    assert (notice(reply), titles(parsed(reply))) == ("Marked 2 articles as read.", ["later"])
    assert visitor.titles("/") == []
    assert [each.article.title for each in server.knowledge.impressions()] == ["opened"]
    assert titles(parsed(visitor.undo(reply))) == ["x", "y"]
    assert visitor.titles("/browse") == ["x", "y", "other", "later"]


def test_who_marks_all_before_the_first_ranking_is_caught_up(server, visitor):
    publish(server.knowledge, A, [item("a"), item("b")])
    server.knowledge.give_feedback([Feedback(item("a").url, "read")])
    assert text(visitor.page("/"), "//h1") == "Making your list"
    press(visitor, visitor.page("/browse"), "//button[@name='days'][@value='0']")
    assert "You are all caught up" in text(visitor.page("/"))


def test_only_old_articles_can_be_marked(server, visitor):
    publish(server.knowledge, A, [item("today", 2), item("yesterday", 30), item("old", 200)])
    assert titles(parsed(press(visitor, visitor.page("/browse"), "//button[@value='7']"))) == ["today", "yesterday"]
    assert "No unread article" in notice(press(visitor, visitor.page("/browse"), "//button[@value='7']"))


def test_an_article_opened_by_mistake_returns_when_marked_unread(server, visitor):
    first, _ = offer(server.knowledge, stories("a", "b"))
    article = visitor.page(f"/article/{first}")
    assert visitor.titles("/") == ["b"]

    reply = press(visitor, article, "//div[@class='toolbar']//button[@value='unread']")

    assert titles(parsed(reply)) == ["a", "b"]
    assert visitor.titles("/history") == []
    visitor.get(f"/article/{first}", headers={"X-R4-Refresh": "1"})
    assert not impression_of(server.knowledge, "a").opened_at


@pytest.mark.parametrize("action", ["star", "unstar", "less", "read", "unread"])
@pytest.mark.parametrize("earlier", ["", "star", "less", "finish", "read"])
def test_undo_restores_what_was_and_is_offered_only_for_a_change(server, visitor, earlier, action):
    (id,) = offer(server.knowledge, stories("a"))
    if earlier:
        server.knowledge.give_feedback([Feedback("https://paper.example/a", earlier, clock.now() - 99, 40)])

    def state():
        (card,) = ReaderClient(server.knowledge).cards([id])
        return card.opened_at, card.finished_at, card.starred_at, card.less_at, card.unread

    before = state()
    reply = visitor.submit("/act", id=id, action=action, back="/browse")
    assert not (state()[2] and state()[3])
    assert bool(parsed(reply).xpath("//input[@name='key']")) == (state() != before)
    if state() != before:
        visitor.undo(reply)
    assert state() == before


def test_a_form_sent_twice_at_once_acts_once_and_both_can_undo(either_store, server, visitor):
    offer(server.knowledge, stories("a"))
    page = visitor.page("/")
    visitor.headers["Accept"] = "application/json"

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: press(visitor, page, "//button[@value='mute_feed']").json(), range(2))

    assert first == second
    assert first["undo"]


def test_muting_what_is_muted_offers_no_undo(server, visitor):
    (id,) = offer(server.knowledge, stories("a"))
    visitor.submit("/act", id=id, action="mute_site", back="/")
    reply = visitor.submit("/act", id=id, action="mute_site", back="/")
    assert "already" in notice(reply)
    assert not parsed(reply).xpath("//input[@name='key']")
    assert "Everything is muted" in text(parsed(reply))


@pytest.mark.parametrize("path", ["/", "/browse", "/browse?order=ranked"])
def test_a_pinned_list_keeps_its_entries_and_shows_their_present_state(server, visitor, path):
    items = [item(number, number) for number in range(25)]
    offer(server.knowledge, items)
    page = visitor.page(path)
    server.knowledge.give_feedback([Feedback(items[0].url, "star"), Feedback(items[1].url, "less")])
    server.knowledge.give_feedback([Feedback(items[2].url, "open")])
    offer(server.knowledge, [item("new"), *reversed(items[3:])])

    again = visitor.page(pinned(page))

    assert again.xpath("//article/@id") == page.xpath("//article/@id")
    assert again.xpath("//article/@class")[:4] == ["entry", "entry dismissed opened", "entry opened", "entry"]
    assert len(again.xpath("//button[@aria-pressed='true']")) == 1
    assert again.xpath("//a[@rel='next']/@href") == page.xpath("//a[@rel='next']/@href")


def test_another_readers_numbers_feeds_and_marks_reach_nothing(either_store, server, visitor):
    ann = server.knowledge.as_reader("ann")
    publish(ann, B, [item("secret")], "Hers")
    publish(server.knowledge, A, [item("mine")])
    hers = ReaderClient(ann)
    (card,) = hers.browse(Selection(), "newest", True, "").cards

    assert visitor.titles("/browse", pin=f"0~{card.number}~") == []
    assert visitor.titles("/", pin=f"0~{card.number}~") == []
    for query in ({"feed": feed_key(B)}, {"folder": "Hers"}):
        assert visitor.get("/browse", params=query).status_code == 404
        assert visitor.submit("/browse/read", through=0, **query).status_code == 404
    assert visitor.submit("/act", id=card.article.id, action="read").status_code == 404
    assert hers.mark_all(Selection(), "her-own-act", 0, 0) == 1
    ReaderClient(server.knowledge).unmark_all("her-own-act")
    assert hers.shelves().unread == 0


def test_counts_and_lists_follow_any_run_of_arrivals_acts_and_retention(either_store, server):
    chance, knowledge, client = random.Random(14), server.knowledge, ReaderClient(server.knowledge)
    items = [item(number, number % 7) for number in range(18)]
    listed, read, sweeps = {A: set(), B: set(), C: set()}, {}, []
    for feed in listed:
        publish(knowledge, feed, [], "Folder" * (feed != C))
    selections = [(Selection(), listed), (Selection(folder="Folder"), [A, B])]
    selections += [(Selection(feed_key(feed)), [feed]) for feed in listed]

    def unread_in(feeds):
        return {number for feed in feeds for number in listed[feed]} - read.keys()

    for step in range(45):
        number, feed = chance.randrange(len(items)), chance.choice(list(listed))
        match chance.choice(["arrive", "arrive", "act", "act", "sweep", "undo"]):
            case "arrive":
                listed[feed].add(number)
                knowledge.record_polls([Poll(Feed(feed), [items[number]])])
            case "act" if known := sorted(set().union(*listed.values())):
                number, action = chance.choice(known), chance.choice(["open", "less", "read", "unread"])
                knowledge.give_feedback([Feedback(items[number].url, action)])
                if action == "unread":
                    read.pop(number, None)
                elif action != "read" or number not in read:
                    read[number] = action
            case "sweep":
                sweeps.append(f"sweep number {step}")
                read |= dict.fromkeys(unread_in([feed]), sweeps[-1])
                client.mark_all(Selection(feed_key(feed)), sweeps[-1], 0, 0)
            case "undo" if sweeps:
                client.unmark_all(sweep := sweeps.pop())
                read = {number: cause for number, cause in read.items() if cause != sweep}
        selection, feeds = chance.choice(selections)
        cards = client.browse(selection, "newest", True, "").cards
        assert sorted(int(card.article.title) for card in cards) == sorted(unread_in(feeds)), step
        shelves = client.shelves()
        assert (shelves.unread, shelves.folders[0].unread) == (len(unread_in(listed)), len(unread_in([A, B]))), step

    assert unread_in(listed)
    knowledge.record_polls(Poll(Feed(feed), []) for feed in listed)
    with clock.set_to(clock.now() + 400 * clock.DAY):
        assert knowledge.prune()
    assert client.shelves().unread == len(client.browse(Selection(), "newest", True, "").cards) < len(unread_in(listed))


def test_the_view_is_remembered_and_a_wrong_address_says_so(server, visitor):
    publish(server.knowledge, A, [item("a")])
    server.knowledge.give_feedback([Feedback(item("a").url, "read")])
    assert visitor.titles("/browse") == []
    assert visitor.titles("/browse", show="all") == visitor.titles("/browse") == ["a"]
    for order in ("newest", "ranked"):
        assert "out of date" in visitor.get("/browse", params={"after": "x", "order": order}).text
