"""Each open app's whole sync, replayed, and R4's own importer as one more client."""

import pytest

from r4_common import clock
from r4_common.records import Enclosure, Feedback
from r4_common.web_records import Connection
from r4_reader.client import ReaderClient
from r4_reader.importing.greader import log_in
from r4_reader.importing.merge import import_from
from r4_reader.importing.remote import http_client
from support.apps import READ, STARRED, App, CapyReader, NetNewsWire, ReadYou, ReadYouAsFreshRss, deliver, taught
from support.reader import offer, stories

ODD = "Why <div> &amp; AT&T > you"


@pytest.mark.parametrize("kind", [NetNewsWire, ReadYou, ReadYouAsFreshRss, CapyReader])
def test_an_app_shows_folders_and_the_ranking_and_keeps_in_step(server, kind):
    knowledge, now = server.knowledge, clock.now()
    with clock.set_to(now - 200 * clock.DAY):
        deliver(knowledge, "old", "ancient", folder="R&D + Ünits/Old")
    deliver(knowledge, "radio", ODD, enclosures=[Enclosure("https://radio.example/1.mp3", "audio/mpeg", 9, 0, "audio")])
    deliver(knowledge, "gone", "keepsake")
    knowledge.give_feedback([Feedback("https://gone.example/keepsake", "star")])
    knowledge.unsubscribe("https://gone.example/feed")
    offer(knowledge, stories("best", "second", "third", "fourth"))
    app = kind(server)

    app.sync()

    assert app.shown("For you") == ["best", "second", "third", "fourth"]
    assert app.shown("R&D + Ünits/Old") == ["ancient"]
    assert app.shown(feed="Radio") == [ODD]
    assert app.shown(among=app.starred) == ["keepsake"]

    app.send(app.ids_of("For you", "best"), a=READ)
    app.send(app.ids_of("For you", "third"), a=STARRED)
    knowledge.give_feedback([Feedback("https://old.example/ancient", "read")])
    knowledge.give_feedback([Feedback("https://paper.example/second", "open")])
    with clock.set_to(now + 600):
        deliver(knowledge, "radio", "later", ODD)
        app.sync()

    assert taught(knowledge) == {"best": "open", "second": "open", "third": "star", "keepsake": "star"}
    assert app.shown("For you") == ["third", "fourth"]
    assert sorted(app.shown(feed="The Paper")) == ["fourth", "third"]
    assert app.shown("R&D + Ünits/Old") == []
    assert app.shown(feed="Radio") == ["later", ODD]
    assert app.shown(among=app.starred) == ["third", "keepsake"]


@pytest.mark.parametrize("kind", [NetNewsWire, ReadYou, CapyReader])
def test_an_app_adds_a_feed_by_its_home_page_names_it_and_files_it(server, web, kind):
    feed = web.add_feed("/feed.xml", [{"title": "One", "link": "https://blog.example/1"}])
    home = web.add("/?a=1&b=2", f'<link rel="alternate" type="application/rss+xml" href="{feed}">')
    app = kind(server)

    app.add(home, "C++ & more", "Mine = 100%")
    app.sync()

    assert app.folders() == {"For you": "For you", "Mine = 100%": "C++ & more"}
    assert [each.feed.url for each in server.knowledge.subscriptions()] == [feed]
    assert server.runs_asked == 1


def test_netnewswire_marks_all_as_read_a_thousand_ids_at_a_time_and_teaches_nothing(server):
    deliver(server.knowledge, "busy", *range(1010))
    app = NetNewsWire(server)
    app.sync()
    assert len(app.unread) == 1010

    app.send(sorted(app.unread), a=READ)
    app.sync()

    assert not app.unread and not server.knowledge.impressions()


def test_the_importer_takes_feeds_reading_and_stars_from_another_r4(server, origin):
    paper = deliver(server.knowledge, "paper", "read", "starred", "unread", folder="News")
    busy = deliver(server.knowledge, "busy", *range(30))
    app, now = App(server), clock.now()
    with clock.set_to(now + 60):
        app.tag(paper, "read", a=READ)
        app.tag(paper, "starred", a=STARRED)
    with clock.set_to(now + 120):
        app.post("mark-all-as-read", s=busy)
    ann = server.knowledge.as_reader("ann")

    with http_client(origin) as http:
        token = log_in(http, server.knowledge.settings.default_reader, "any")
    import_from(ReaderClient(ann), Connection(origin, "greader", token), create=True)

    assert {each.title: each.folder for each in ann.subscriptions()} == {"Paper": "News", "Busy": ""}
    assert taught(ann) == {"read": "open", "starred": "star"}
