"""An article's files, comments and present link, on its pages and in the outgoing feed."""

import feedparser
import pytest

from r4_common import clock
from r4_common.link_keys import item_address
from r4_common.records import Enclosure, FeedItem
from support.reader import offer, parsed, text

SHOW, FILE, THREAD = "https://show.example/", "https://files.example/e.mp3?a=1&b=2", "https://board.example/t/1"


def delivered(server, visitor):
    reply = visitor.submit("/settings/outgoing", action="open", per_day=3, back="/settings")
    feed = feedparser.parse(server.visitor().get(parsed(reply).get_element_by_id("address").value).content)
    assert not feed.bozo
    return feed.entries


def test_an_episode_keeps_its_file_length_and_comments(either_store, server, visitor):
    audio = Enclosure(FILE, "audio/mpeg", 56_000_000, 3480, "audio")
    episode = FeedItem(item_address(SHOW, "1"), "One", reading_seconds=9, link=SHOW, comments_url=THREAD)
    episode.enclosures = [audio]
    (entry,) = offer(server.knowledge, [episode])

    (sent,) = delivered(server, visitor)
    assert [(file.href, file.type, file.length) for file in sent.enclosures] == [(FILE, "audio/mpeg", "56000000")]
    assert ([link.href for link in sent.links if link.rel == "replies"], sent.itunes_duration) == ([THREAD], "3480")

    assert "58 min listen" in text(visitor.page("/"))
    page = visitor.page(f"/article/{entry}")
    assert "Audio at files.example · 58 min · 56.0 MB" in text(page)
    assert {FILE, THREAD, SHOW} <= set(page.xpath("//main//a/@href"))


@pytest.mark.parametrize("link", ["https://show.example/moved", ""])
def test_the_outgoing_link_leads_to_where_the_article_is_now(server, visitor, link):
    (entry,) = offer(server.knowledge, [FeedItem(item_address(SHOW, "1"), "One", link=link)])
    (sent,) = delivered(server, visitor)
    assert visitor.get(sent.link, follow_redirects=False).headers["location"] == (link or f"/article/{entry}")


def test_a_guessed_date_is_not_shown(server, visitor):
    offer(server.knowledge, [FeedItem(f"{SHOW}1", "Dated", published_at=clock.now() - 9), FeedItem(f"{SHOW}2", "Not")])
    assert (visitor.titles(), len(visitor.page("/").xpath("//p[@class='byline']/time"))) == (["Dated", "Not"], 1)
