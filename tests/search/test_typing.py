"""Mutes, interests and "why", as people type them."""

from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common import words
from r4_common.knowledge.connection import RefusedError
from r4_common.preferences import Preferences
from r4_common.records import Feedback, Subscription
from r4_common.text import visible_text
from r4_knowledge.web import excerpts
from support.stocking import deliver, link, listed_names, rank

SAME = [
    ("Andrew's", "Andrew’s day"),
    ("andrew", "Andrew’s day"),
    ("mcdonalds", "At McDonald's"),
    ("dont look", "Don’t Look Up"),
    ("homme", "L’homme"),
    ("zurich", "ZU\u0308RICH"),
    ("Łódź", "Lodz"),
    ("strasse", "Die Stra\xadße"),
    ("istanbul", "İSTANBUL"),
    ("office", "Oﬃce"),
    ("covid 19", "COVID-19"),
    ("c++", "Why C++20 won"),
    ("disney", "Disney+ grows"),
    ("🔥", "Hot🔥take"),
    ("елка", "Ёлка"),
    ("οδος", "ΟΔΌΣ"),
    ("足球", "中国足球新闻"),
    ("猫", "黒猫の話"),
    ("ジョンスミス", "ジョン・スミス"),
    ("서울", "서울에서 만나요"),
    ("서울 시청", "서울 시청은"),
    ("ฝน", "วันนี้\u200bฝนตก"),
    ("كتاب", "وَالْكِتَابُ"),
    ("احمد", "أحمـــد"),
    ("2024", "عام ٢٠٢٤"),
    ("שלום", "שָׁלוֹם"),
    ("हिन्दी", "हिन्दी भाषा"),
    ("जरूर", "ज़रूर"),
]
DIFFERENT = [
    ("nadal", "Canadalia"),
    ("c++", "Vitamin C"),
    ("well", "We’ll see"),
    ("won", "It won't do"),
    ("мои", "Мой дом"),
    ("中国", "其中，国家"),
    ("カス", "ガス"),
    ("서울", "집에서 울다"),
    ("ขาว", "ข่าว"),
    ("कम", "काम"),
    ("दिन", "दिनेश"),
]


def is_muted(word, title):
    return bool(Preferences(muted_words=[word]).mute_cause(url="", feed_url="", title=title))


def test_mutes_and_search_agree_on_what_is_the_same_word():
    for pairs, expected in ((SAME, True), (DIFFERENT, False)):
        for typed, title in pairs:
            is_found = bool(excerpts.of(title, words.query(f'"{typed}"')))
            assert (is_muted(typed, title), is_found) == (expected, expected), (typed, title)


def test_stored_mutes_with_signs_hide_what_they_hid():
    for word, hidden, shown in [
        (".net", "ASP.NET 9", "The net"),
        ("[ad]", "[Ad] Buy", "An ad"),
        (":-)", "Hi :-)", "Hi"),
        ("paris, texas", "Paris, Texas", "Paris"),
    ]:
        assert is_muted(word, hidden) and not is_muted(word, shown), word


@given(st.text(st.characters(codec="utf-8") | st.sampled_from(" '’,、。<>\"a\xad中서ง่+"), max_size=40))
def test_any_text_finds_itself(text):
    if phrase := words.phrase(text):
        assert any(matches for _, matches in excerpts.of(text, [phrase]))
        assert is_muted(text, text) or not words.folded(text)
    visible_text(text)


def test_commas_part_mutes_and_another_spelling_adds_none(knowledge):
    rank(knowledge, "chess", "tomatoes", "rest")
    assert knowledge.add_preference("muted_words", "Chess, tomatoes,") == "chess, tomatoes"
    assert listed_names(knowledge) == ["rest"]
    assert knowledge.add_preference("muted_words", 'CHÉSS，"Paris, Texas", 1,000') == "chess, paris texas, 1,000"
    knowledge.remove_preference("muted_words", "chess, Tomatoes")
    assert sorted(knowledge.preferences().muted_words) == ["1,000", "paris texas"]
    with pytest.raises(RefusedError, match="between 1 and 500"):
        knowledge.add_preference("muted_words", " , ")


def test_half_a_sites_name_gets_a_hint(knowledge):
    knowledge.subscribe([Subscription("https://www.bbc.co.uk/feed"), Subscription("https://intranet/feed")])
    with pytest.raises(RefusedError, match=r"not a site's whole name.*bbc\.co\.uk"):
        knowledge.add_preference("muted_domains", "a.example, BBC")
    assert knowledge.preferences().muted_domains == []
    assert knowledge.add_preference("muted_domains", ".test, intranet") == "test, intranet"
    assert knowledge.add_preference("muted_domains", "https://a.example/1,2,b") == "a.example"


def test_an_interest_is_one_in_any_case(knowledge):
    for typed in ("baking bread, rye", " Baking  Bread, Rye"):
        assert knowledge.add_preference("interests", typed) == "baking bread, rye"
    assert knowledge.preferences().interests == ["baking bread, rye"]
    knowledge.remove_preference("interests", "BAKING BREAD, RYE")
    assert knowledge.preferences().interests == []


def test_why_takes_any_address_of_an_article_or_its_title(knowledge):
    rank(knowledge, "zürich-again", "zürich")
    url, entry = link("zürich"), knowledge.listed(2)[1].article.id
    own = [f"localhost:3010/article/{entry}?pin=1", f"https://r4.example/article?url={quote(url, safe='')}"]
    outgoing = [f"https://r4.example/out/{'a' * 16}/{'b' * 32}/{entry}{end}" for end in ("", "/less")]
    copied = [f"{url}/", f"{url}#comments", f"{url}/#part-2", "www.paper.example/zürich", f" <{url}>"]
    for typed in (*own, *outgoing, *copied, "About Zürich", "“about zurich”"):
        assert knowledge.standing(typed).position == 2, typed
        assert knowledge.as_reader("other").standing(typed).title == ""
    assert knowledge.standing("again").position == 1
    assert "in its title" in knowledge.standing("on zurich").verdict


def test_a_marked_article_is_closed_and_why_says_so(either_store, knowledge):
    deliver(knowledge, "marked", "unread")
    knowledge.give_feedback([Feedback(link("marked"), "read")])
    assert knowledge.closed_urls() == {link("marked")}
    assert knowledge.standing(link("marked")).verdict == "Off the list: you marked it read."


def test_why_blames_no_mute_that_is_gone(knowledge):
    deliver(knowledge, "a")
    knowledge.record_drops("prerank", {"muted": [link("a")]})
    assert knowledge.standing(link("a")).verdict.startswith("No mute hides it any more.")


def test_the_page_of_a_marked_article_is_not_fetched(knowledge):
    rank(knowledge, "marked", "starred", "unread")
    knowledge.give_feedback([Feedback(link("marked"), "read"), Feedback(link("starred"), "star")])
    assert [job["url"] for job in knowledge.call("GET", "/pages/due", limit=9)] == [link("starred"), link("unread")]
