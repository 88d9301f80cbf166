import json

import numpy as np
import pytest

from r4_common import clock
from r4_common.knowledge.connection import RefusedError
from r4_common.records import Article, Extraction, Feed, Feedback, FeedItem, Poll, Subscription
from r4_common.settings import Settings
from r4_common.web_records import HistoryPage, SearchPage, feed_key
from r4_knowledge.index import postings
from r4_knowledge.opening import open_store
from r4_knowledge.rules import indexing
from r4_knowledge.tables import POSTINGS
from support.knowledge import in_process
from support.stocking import FEED, link
from support.stored import unpack_home

OTHER_FEED = "https://other.example/feed"


def item(name, title="", text="", **more):
    return FeedItem(link(name), title, content=text, **more)


def publish(knowledge, *items, feed=FEED, folder=""):
    knowledge.subscribe([Subscription(feed, folder=folder)])
    knowledge.record_polls([Poll(Feed(feed), list(items))])


def search(knowledge, query, **more):
    return knowledge.get(SearchPage, "/reading/search", q=query, **more)


def names(page):
    return [card.article.url.rpartition("/")[2] for card in page.cards]


def found(knowledge, query, **more):
    return names(search(knowledge, query, **more))


def excerpt(card):
    return "".join(f"[{text}]" if matches else text for text, matches in card.excerpt)


def is_indexed(settings, term):
    """Also as a posting of a deleted document, which no search shows."""
    with open_store(settings) as store:
        indexing.catch_up(store)
        return any(len(postings.positions_of(postings.term_hash(term), row)) for row in store.find(POSTINGS, {}))


def test_words_are_found_as_people_type_them(either_store, knowledge):
    publish(
        knowledge,
        item("swiss", "Andrew’s week in Zürich", "<p><b>N</b>adal won the Da&shy;vis Cup, &amp; more.</p>"),
        item("cup", "A cup for Davis", '<p>Canadal<a href="/page" title="a > b">ia</a></p><p>tea</p>', author="Ada Ng"),
        item("china", "今天北京的天气", "<p>其中，国家队用iPhone拍照</p>"),
        item("japan", "ニュース", "<p><ruby>東<rt>とう</rt></ruby><ruby>京<rt>きょう</rt></ruby>のガイド</p>"),
        item("thai", summary="วันนี้ฝนตกที่กรุงเทพมหานคร"),
    )
    expected = {
        **dict.fromkeys(
            ["Andrew's", "andrew", "zurich", '"Davis Cup"', "“davis cup", "Nadal,", "NADAL zurich"], "swiss"
        ),
        "ada ng": "cup",
        "canadalia tea": "cup",
        "北京": "china",
        "iphone 国家队": "china",
        "東京": "japan",
        "ｶﾞｲﾄﾞ": "japan",
        "กรุงเทพ": "thai",
    }
    assert {query: found(knowledge, query) for query in expected} == {query: [name] for query, name in expected.items()}
    for query in ["page", "paper", "amp", "b", "中国", "京北", "nadal tea", '"zurich nadal"', "", " ", '"', "?!"]:
        assert found(knowledge, query) == [], query


def test_a_query_is_text_and_never_syntax(either_store, knowledge):
    publish(knowledge, item("a", "Cats or dogs, not near fish"), item("b", "Cats"))
    for query in ["cats OR dogs", "cats NOT fish", "cats -dogs", "NEAR(fish) cats", "{$or: cats}", "dogs*", "^fish\0"]:
        assert found(knowledge, query) == ["a"], query
    with pytest.raises(RefusedError, match="up to 200 characters"):
        search(knowledge, "cats " * 50)


def test_the_best_comes_first_however_old(knowledge):
    filler = " and so on" * 30
    texts = {"once": f"otter{filler}", "often": f"otter otter otter{filler}", "long": f"otter{filler * 9}"}
    publish(
        knowledge, item("title", "The otter", filler, published_at=1000), *(item(n, "", t) for n, t in texts.items())
    )
    publish(knowledge, item("apart", "", "sea and lion"), item("together", "", "and sea lion", published_at=1000))
    assert found(knowledge, "otter") == ["title", "often", "once", "long"]
    assert found(knowledge, "sea lion") == ["together", "apart"]


def test_pages_follow_one_another_and_equals_come_latest_first(either_store, knowledge):
    publish(knowledge, *(item(str(number), "Same", published_at=1000 + number) for number in range(5)))
    pages = [search(knowledge, "same", start=start, limit=2) for start in (0, 2, 4, 99)]
    assert [(names(page), page.next) for page in pages] == [(["4", "3"], 2), (["2", "1"], 4), (["0"], 0), ([], 0)]


def test_an_excerpt_shows_the_words_where_they_meet(knowledge):
    text = f"<p>A café. {'Then more. ' * 40}The <i>Café</i> in Zü&shy;rich &lt;b&gt; shut. {'And on. ' * 60}</p>"
    publish(knowledge, item("a", "Title", text), item("b", "", "“今天北京下雨。”"))
    shown = excerpt(search(knowledge, "zurich cafe").cards[0])
    assert "The [Café] in [Zü\xadrich] <b> shut." in shown
    assert shown[0] == shown[-1] == "…" and len(shown) < 260
    assert excerpt(search(knowledge, "北京").cards[0]) == "“今天[北京]下雨。”"
    assert search(knowledge, "title").cards[0].excerpt == []


def test_a_search_can_be_narrowed(either_store, knowledge):
    publish(knowledge, item("read", "Tea"), item("starred", "Tea"), folder="Home")
    publish(knowledge, item("unread", "Tea"), feed=OTHER_FEED)
    knowledge.give_feedback([Feedback(link("read"), "open"), Feedback(link("starred"), "star")])
    knowledge.add_preference("muted_feeds", OTHER_FEED)
    assert len(found(knowledge, "tea")) == 3
    assert found(knowledge, "tea", within="starred") == ["starred"]
    assert (
        {*found(knowledge, "tea", within="history")} == {*found(knowledge, "tea", folder="Home")} == {"read", "starred"}
    )
    assert found(knowledge, "tea", feed=feed_key(OTHER_FEED)) == ["unread"]
    assert found(knowledge, "tea", feed=feed_key(OTHER_FEED), within="history") == []


def test_the_index_follows_edits_pages_and_retention(either_store, settings, knowledge):
    publish(knowledge, item("a", "Walrus", "teaser"), item("kept", "Walrus"))
    assert len(found(knowledge, "walrus")) == 2
    publish(knowledge, item("a", "Narwhal", "teaser"))
    knowledge.save_extracted([Extraction(link("a"), "<p>Under the ice</p>", "Under the ice")])
    assert (found(knowledge, "walrus"), found(knowledge, "narwhal teaser ice")) == (["kept"], ["a"])
    assert [excerpt(search(knowledge, word).cards[0]) for word in ("ice", "teaser")] == ["Under the [ice]", "[teaser]"]

    knowledge.give_feedback([Feedback(link("kept"), "star")])
    knowledge.unsubscribe(FEED)
    assert (found(knowledge, "walrus"), found(knowledge, "narwhal")) == (["kept"], [])
    with clock.set_to(clock.now() + 9 * clock.DAY):
        knowledge.call("POST", "/prune", retention_days=1)
    assert found(knowledge, "walrus") == ["kept"]
    assert not is_indexed(settings, "ice")


def test_a_reader_finds_only_the_versions_that_reached_them(either_store, knowledge):
    other = knowledge.as_reader("other")
    publish(other, item("both", "Members only", "secret"), item("theirs", "Open secret"), feed=OTHER_FEED)
    publish(knowledge, item("both", "Open to all", "teaser"))
    knowledge.save_extracted([Extraction(link(name), "<p>page</p>", "page") for name in ("both", "theirs")])
    assert [found(knowledge, query) for query in ("secret", "members", "open", "page")] == [[], [], ["both"], ["both"]]
    assert search(knowledge, "page", limit=1).next == 0
    assert (found(other, "teaser"), found(other, "members page")) == ([], ["both"])
    with pytest.raises(RefusedError, match="no such feed"):
        search(knowledge, "secret", feed=feed_key(OTHER_FEED))

    knowledge.give_feedback([Feedback(link("both"), "open")])
    knowledge.unsubscribe(FEED)
    for within in ("all", "history"):
        assert [found(knowledge, query, within=within) for query in ("secret", "teaser")] == [[], ["both"]]


def test_the_articles_of_others_change_no_order(knowledge):
    publish(
        knowledge, item("ash", "", "ash ash ash or elm"), item("elm", "", "elm elm elm or ash"), item("c", "", "elm")
    )
    assert found(knowledge, "elm ash") == ["ash", "elm"]
    publish(knowledge.as_reader("other"), *(item(str(number), "", "ash") for number in range(9)), feed=OTHER_FEED)
    assert found(knowledge, "elm ash") == ["ash", "elm"]
    knowledge.subscribe([Subscription(OTHER_FEED)])
    assert found(knowledge, "elm ash") == ["elm", "ash"]


def test_a_providers_articles_are_found_by_those_they_were_picked_for(either_store, knowledge):
    other = knowledge.as_reader("other")
    for reader, name in ((knowledge, "mine"), (other, "theirs")):
        reader.add_candidates([(Article(link(name), title="Picked", feed_url=FEED, vector=np.ones(4, "f")), 1.0)])
    assert (found(knowledge, "picked"), found(other, "picked")) == (["mine"], ["theirs"])


def test_erasure_leaves_no_term_in_the_index(either_store, settings, knowledge):
    other = knowledge.as_reader("other")
    publish(knowledge, item("both", "Public", "lasting " * 50))
    publish(other, item("both", "Confided"), item("own", "Draft"), feed=OTHER_FEED)
    assert is_indexed(settings, "draft")
    publish(other, item("own", "Private"), feed=OTHER_FEED)
    assert all(is_indexed(settings, term) for term in ("confided", "draft", "private"))
    other.call("DELETE", "/reading/data")
    assert not any(is_indexed(settings, term) for term in ("confided", "draft", "private"))
    assert found(knowledge, "public lasting") == ["both"]


def test_a_backup_carries_the_index_to_the_other_store(knowledge, command, tmp_path, mongodb_uri, monkeypatch):
    publish(knowledge, item("a", "Walrus"))
    assert found(knowledge, "walrus") == ["a"]
    publish(knowledge, item("b", "Walrus again"))
    command("backup", tmp_path / "backup")
    monkeypatch.setenv("R4_MONGODB_URI", mongodb_uri)
    monkeypatch.setenv("R4_HOME", str(tmp_path / "cluster"))
    command("restore", tmp_path / "backup")
    assert [row["url"] for row in json.loads(command("search", "walrus", "--json").out)] == [link("a"), link("b")]


def test_a_released_home_is_indexed_when_it_is_opened(home, monkeypatch, command):
    unpack_home(3, home, monkeypatch)
    top = json.loads(command("top", "--json").out)[0]
    assert json.loads(command("search", top["title"], "--json").out)[0]["url"] == top["url"]
    with in_process(Settings.from_environment()) as knowledge:
        assert knowledge.get(HistoryPage, "/reading/history").cards


def test_the_command_prints_excerpts_and_keeps_a_quoted_phrase_whole(knowledge, command):
    publish(knowledge, item("a", "Tennis", "The Davis Cup [bold]final"), item("b", "Tea", "A cup for Davis"))
    printed = command("search", "davis cup").out
    assert "The Davis Cup [bold]final" in printed and link("a") in printed and link("b") in printed
    assert link("b") not in command("search", '"davis cup"').out
    assert "Nothing" in command("search", "davis", "--within", "starred").err


def test_history_goes_by_the_latest_act_and_can_be_searched(either_store, knowledge):
    def history(**more):
        return knowledge.get(HistoryPage, "/reading/history", **more)

    publish(knowledge, item("a", "Café"), item("b", "Cafe"), item("c", "Tea"), item("unread", "Café"))
    acts = [("a", "open"), ("b", "star"), ("c", "less"), ("a", "open")]
    knowledge.give_feedback(Feedback(link(name), act, 1000 * at) for at, (name, act) in enumerate(acts, 1))
    assert (names(history()), names(history(starred=True))) == (["a", "c", "b"], ["b"])
    for query, rest in (("", ["c", "b"]), ("cafe", ["b"])):
        first = history(q=query, limit=1)
        second = history(q=query, before=first.next)
        assert (names(first), names(second), second.next) == (["a"], rest, "")
