"""Which items are one article, through real polls."""

from email.utils import formatdate

import pytest

from r4_common import clock
from r4_common.clock import DAY, HOUR
from r4_common.knowledge import RefusedError
from r4_common.link_keys import item_address
from r4_common.records import Extraction, Feed, Feedback, FeedItem, Poll, Subscription
from r4_knowledge.migrations import STEPS
from r4_knowledge.opening import open_store
from r4_knowledge.rules.articles import entry_id
from r4_reader.client import ReaderClient
from support.packages import read_entries

NOW = 1_800_000_000
SITE = "https://paper.example"


def item(title, link, guid=None, hours_ago=5, **more):
    given = {"title": title, "link": link and SITE + link, "guid": guid, "pubDate": formatdate(NOW - hours_ago * HOUR)}
    return {name: value for name, value in (given | more).items() if value}


@pytest.fixture
def poll(either_store, web, knowledge, sync):
    """Publishes the items and syncs. Returns the reader's articles by title."""

    def run(*items, path="/feed", reader=knowledge):
        reader.subscribe([Subscription(web.add_feed(path, items))])
        sync(NOW)
        return articles(reader)

    with clock.set_to(NOW):
        yield run


def cards(knowledge):
    settings = knowledge.settings
    paths = settings.juicefs_root.glob("entry/*/*/*/*/*.zlib")
    urls = {entry.url for path in paths for entry in read_entries(path, settings.model_name).entries}
    return ReaderClient(knowledge).cards(map(entry_id, sorted(urls)))


def articles(knowledge):
    found = cards(knowledge)
    by_title = {card.article.title: card for card in found}
    assert len(by_title) == len(found), [card.article.url for card in found]
    return by_title


def finish(knowledge, *cards):
    knowledge.give_feedback(Feedback(card.article.url, "finish") for card in cards)


def test_episodes_that_share_a_link_are_all_kept_and_read_one_by_one(poll, knowledge):
    episodes = [item(f"Episode {n}", "/show", f"e{n}", 24 * (9 - n)) for n in (3, 2, 1)]
    first = poll(*episodes[1:])
    finish(knowledge, first["Episode 2"])
    later = poll(*episodes)
    assert {title: bool(card.finished_at) for title, card in later.items()} == {
        "Episode 1": False,
        "Episode 2": True,
        "Episode 3": False,
    }
    assert {card.article.link for card in later.values()} == {f"{SITE}/show"}
    with pytest.raises(RefusedError, match="3 articles have the link"):
        knowledge.give_feedback([Feedback(f"{SITE}/show", "finish")])


@pytest.mark.parametrize("keeps_the_old", [True, False])
@pytest.mark.parametrize("guids", [("v1", "v2"), (None, None), ("same", "same")])
def test_a_new_notice_under_a_read_link_is_new(poll, knowledge, guids, keeps_the_old):
    old = item("Outage in the east", "/status", guids[0], 50, description="We are looking into it.")
    finish(knowledge, *poll(old).values())
    new = item("Planned work on Sunday", "/status", guids[1], description="Expect a pause.")
    later = poll(new, *[old] * keeps_the_old)
    if guids[0] == "same" and not keeps_the_old:
        # One guid and one link: nothing tells this from a correction.
        assert list(later) == ["Planned work on Sunday"]
    else:
        assert later["Outage in the east"].finished_at
        assert not later["Planned work on Sunday"].finished_at


@pytest.mark.parametrize(
    "moved",
    [
        item("Dam repairs begin", "/dam-repairs-begin/", "7"),
        item("Dam repairs put off", "/dam-repairs-put-off", "7"),
        item("Dam repairs begin", "/dam-repairs-begin?expires=2&sig=b", "7"),
        item("Dam repairs begin", "/2027/dam", "7", hours_ago=1),
        item("Dam repairs begin", "/news/dam", "8"),
        item("Dam repairs begin", "/news/dam"),
    ],
)
def test_a_read_article_that_moves_stays_read_and_leads_to_its_new_page(poll, knowledge, moved):
    (before,) = poll(item("Dam repairs begin", "/dam-repairs-begin", "7")).values()
    finish(knowledge, before)
    (after,) = poll(moved).values()
    assert (after.article.id, after.finished_at) == (before.article.id, NOW)
    assert (after.article.title, after.article.link) == (moved["title"], moved["link"])
    knowledge.give_feedback([Feedback(moved["link"], "star")])
    assert articles(knowledge)[moved["title"]].starred_at


def told(title, link, guid, hours_ago, text):
    return item(title, link, guid, hours_ago or 0, description=text) | ({} if hours_ago else {"pubDate": ""})


TWO_ARTICLES = [
    (("Disruption", "/status/eu-west-1", "1", 99, "Disks"), ("Disruption", "/status/eu-west-1", "2", 1, "Network")),
    (("Firmware 1", "/help/rt-88", None, 900, "First"), ("Firmware 2", "/help/rt-88", None, 1, "Safer")),
    (("Firmware 1", "/downloads", None, None, "First"), ("Firmware 2", "/downloads", None, None, "Safer")),
    (("Hourly news", "/news", "1", 2, "The vote"), ("Hourly news", "/news", "2", 1, "The flood")),
    (("Open thread", "/11", "Open thread", 900, "May"), ("Open thread", "/12", "Open thread", 1, "June")),
    (("Nurse", "/job?ref=1001", None, 9, "Ward A"), ("Nurse", "/job?ref=1002", None, 1, "Ward B")),
]
ONE_ARTICLE = [
    (("Dam", "/dam", f"{SITE}/?p=1", 9, "First on A"), ("Dam", ".org/dam", f"{SITE}.org/?p=1", 9, "First on B")),
    (("Dam", "/dam", None, None, ""), ("Dam", ".org/dam", None, None, "")),
    (("Pool shut", "/news/the-pool", None, 9, "For good"), ("Pool open", "/news/the-pool", None, 1, "Soon")),
    (("Pool", "/pool", "p", 9, "For good"), ("Pool", "/the-pool", "p", 1, "For a week")),
]


@pytest.mark.parametrize(("old", "new"), TWO_ARTICLES + ONE_ARTICLE)
def test_what_takes_a_read_items_place(web, knowledge, sync, old, new):
    knowledge.subscribe([Subscription(web.add_feed("/feed", [told(*old)]))])
    sync(NOW)
    finish(knowledge, *cards(knowledge))
    web.add_feed("/feed", [told(*new)])
    sync(NOW)
    is_read = {card.article.summary: bool(card.finished_at) for card in cards(knowledge)}
    assert is_read == ({new[4]: True} if (old, new) in ONE_ARTICLE else {old[4]: True, new[4]: False})


@pytest.mark.parametrize(
    "pair",
    [
        (("Changes", "/v2", None, None, "Added"), ("Changes", "/v2", None, None, "Removed")),
        (("Backup failed", "/host1", None, 5, "See log"), ("Backup failed", "/host1", None, 50, "See log")),
    ],
)
def test_items_of_one_poll_that_differ_in_one_thing_are_two(web, knowledge, sync, pair):
    knowledge.subscribe([Subscription(web.add_feed("/feed", [told(*each) for each in pair]))])
    assert sync(NOW).went_out == 2


@pytest.mark.parametrize(("link", "hours_ago", "count"), [("/", 2, 2), ("/status", 50, 2), ("/a-long-story", 50, 1)])
def test_two_feeds_notices_at_one_standing_page_are_two(poll, link, hours_ago, count):
    poll(told("Disks fail", link, "a", hours_ago, "East"), path="/east")
    assert len(poll(told("No network", link, "b", 1, "West"), path="/west")) == count


def test_a_post_that_another_feed_lists_twice_keeps_its_page(poll, knowledge, command):
    command("users", "add", "stranger")
    twice = item("The budget", "/budget-2027", "a"), item("Other", "/budget-2027", "b")
    poll(*twice, path="/twice", reader=knowledge.as_reader("stranger"))
    assert poll(item("The budget", "/budget-2027"))["The budget"].article.url == f"{SITE}/budget-2027"


def test_a_correction_that_moves_takes_the_old_pages_text_with_it(poll, knowledge):
    (card,) = poll(item("Budget passed", "/passed", "b", description="It passed.")).values()
    knowledge.save_extracted([Extraction(card.article.url, "<p>It passed, at length.</p>", "It passed, at length.")])
    (card,) = poll(item("Budget put off", "/put-off", "b", description="It did not.")).values()
    assert (ReaderClient(knowledge).article(card.article.id).html, card.article.extracted) == ("It did not.", False)


def test_a_feeds_picture_stands_above_the_page_for_its_own_readers_alone(poll, knowledge, command):
    command("users", "add", "stranger")
    stranger, picture = knowledge.as_reader("stranger"), f'<img src="{SITE}/strip.png">'
    poll(item("Strip", "/strip-41", description=picture), path="/theirs", reader=stranger)
    (card,) = poll(item("Strip", "/strip-41", description="Words")).values()
    knowledge.save_extracted([Extraction(card.article.url, "<p>Page</p>", "Page")])
    assert ReaderClient(knowledge).article(card.article.id).html == "<p>Page</p>"
    assert ReaderClient(stranger).article(card.article.id).html == f"{picture}<p>Page</p>"


def test_a_correction_arrives_is_embedded_again_and_stays_read(poll, knowledge, encoder):
    finish(knowledge, *poll(item("Pool to shut", "/pool", "p", description="For good.")).values())
    (card,) = poll(item("Pool stays open", "/pool", "p", description="But for a week.")).values()
    assert (card.article.title, card.article.summary, card.finished_at) == ("Pool stays open", "But for a week.", NOW)
    assert "But for a week." in ReaderClient(knowledge).article(card.article.id).html
    assert "Pool stays open" in encoder.texts[-1]


def test_a_text_that_changes_at_every_poll_is_not_embedded_for_ever(poll, encoder):
    for count in range(8):
        (card,) = poll(item("A thread", "/thread-1", "t", description=f"{count} replies")).values()
    assert (card.article.summary, len(encoder.texts)) == ("7 replies", 4)


SPELLINGS = [
    *("/a?x=1&y=2#comments", "/a/?x=1&y=2", "/a?y=2&x=1", "/a?x=1&ref=home&y=2"),
    *("/a?x=1&y=2&mtm_campaign=c", "/a?itm_source=s&x=1&y=2"),
]


def test_spellings_of_a_link_are_one_article_for_sync_imports_and_why(poll, knowledge):
    (card,) = poll(item("One", "/a?x=1&y=2")).values()
    for number, link in enumerate(SPELLINGS):
        assert list(poll(item("One", link), path=f"/{number}")) == ["One"]
        assert ReaderClient(knowledge).adopt([(FeedItem(SITE + link, "One"), "")]) == [card.article.url]
        assert knowledge.standing(SITE + link) == knowledge.standing(card.article.url)
    assert knowledge.standing(f"{SITE}/a?x=1") != knowledge.standing(card.article.url)


def test_fragments_and_queries_that_name_posts_stay_apart(poll):
    links = ["/log#post-1", "/log#post-2", "/?id=1", "/?id=2"]
    assert [card.article.url for _, card in sorted(poll(*(item(link, link, "x") for link in links)).items())] == [
        SITE + link for link in sorted(links)
    ]


def test_an_item_without_a_link_takes_feedback_and_corrections(poll, knowledge, command):
    first = poll(item("Rain", None, "r", description="All day"), item("Sun", None, "s"))
    url = first["Rain"].article.url
    assert first["Rain"].article.link == ""
    command("feedback", url, "finish")
    later = poll(item("Rain, then snow", None, "r", description="All week"), item("Sun", None, "s"))
    assert {title: bool(card.finished_at) for title, card in later.items()} == {"Rain, then snow": True, "Sun": False}
    assert "read" in command("why", url).out


@pytest.mark.parametrize("stranger_is_first", [True, False])
@pytest.mark.parametrize("by_import", [True, False])
def test_one_readers_feed_cannot_word_what_another_reader_sees(poll, knowledge, command, stranger_is_first, by_import):
    command("users", "add", "stranger")
    stranger = knowledge.as_reader("stranger")

    def plant(words):
        forged = item(words, "/budget-2027", "b", description=words, author=words, comments=f"{SITE}/forged")
        if by_import:
            planted = FeedItem(forged["link"], words, words, words, f"<p>{words}</p>")
            ReaderClient(stranger).adopt([(planted, "")])
        else:
            poll(forged, path="/forged", reader=stranger)

    if stranger_is_first:
        plant("Forged")
    poll(item("The budget", "/budget-2027", "b", description="True words"))
    plant("Forged again")
    (card,) = cards(knowledge)
    whole = ReaderClient(knowledge).article(card.article.id)
    assert (whole.article.title, whole.article.summary) == ("The budget", "True words")
    assert "forged" not in repr(whole).lower()
    assert "Forged" in ReaderClient(stranger).article(card.article.id).article.title


def test_a_released_home_keeps_its_articles_and_gains_those_that_it_lost(web, knowledge, settings, poll):
    feed = web.origin + "/feed"
    # As that release stored them: by link alone, with no guid, a misread date and a title without its tag.
    stored = [
        FeedItem(f"{SITE}/show", "Episode 2", published_at=NOW - 7 * DAY + 9 * HOUR),
        FeedItem(f"{SITE}/tags?ref=rss", "Never use twice", summary="Words", published_at=NOW - 3 * HOUR),
        FeedItem(f"{SITE}/downloads", "Firmware 1", summary="First", published_at=NOW - 20 * DAY),
        FeedItem(item_address(feed, "Rain\nAll day"), "Rain", summary="All day"),
    ]
    knowledge.subscribe([Subscription(feed)])
    knowledge.record_polls([Poll(Feed(feed), stored)])
    knowledge.give_feedback(Feedback(each.url, action) for each in stored for action in ("finish", "star"))
    with open_store(settings) as store, store.transaction():
        STEPS[3].move(store, settings)

    episodes = (item(f"Episode {number}", "/show", f"e{number}", 24 * (9 - number)) for number in (3, 2, 1))
    tags = item("Never use <br> twice", "/tags?ref=rss", "t", description="Words")
    firmware = item("Firmware 2", "/downloads", "2", description="Safer")
    found = poll(*episodes, tags, firmware, item("Rain", None, "r", description="All day"))
    kept = {title: card.article.id for title, card in found.items() if card.finished_at and card.starred_at}
    assert kept == dict(
        zip(["Episode 2", tags["title"], "Firmware 1", "Rain"], (entry_id(each.url) for each in stored), strict=True)
    )
    assert found.keys() - kept.keys() == {"Episode 1", "Episode 3", "Firmware 2"}


def test_an_undated_archive_does_not_arrive_as_news(poll):
    archive = [item(f"Post {number}", f"/{number}", pubDate="") for number in range(40, 0, -1)]
    poll()
    first = poll(*archive)
    assert [title for title, card in first.items() if card.article.published_at > NOW - DAY] == ["Post 40"]
    later = poll(*(item(f"Post {number}", f"/{number}", pubDate="") for number in (42, 41)), *archive)
    assert [later[f"Post {number}"].article.published_at for number in (42, 41, 38)] == [NOW, NOW, NOW - 2 * DAY]
    assert all(card.article.undated for card in later.values())
