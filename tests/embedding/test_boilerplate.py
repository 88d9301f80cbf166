import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common import words
from r4_common.records import Article
from r4_common.storage import apply_retention
from r4_embedding.boilerplate import phrases, without_boilerplate
from r4_embedding.feed_texts import feed_texts
from r4_embedding.storage import FEED_PHRASES

POSTS = {
    "Harbour reopens": "The ferry is back, one of the oldest afloat.",
    "Rye, again": "A denser loaf is one of the joys of winter.",
    "彗星来了": "今晚向西看。",
    "Why 7 is odd": "Nobody doubts that one of the proofs holds.",
}


def items(template, feed="https://example.org/feed"):
    return [
        Article(
            f"{feed}/{number}",
            title=title,
            feed_url=feed,
            summary=template.format(title=title, text=text, number=7**number, name="abcd"[number] * 3),
        )
        for number, (title, text) in enumerate(POSTS.items())
    ]


def texts(articles, settings):
    return list(feed_texts(articles, settings).values())


@pytest.mark.parametrize(
    "template",
    [
        "{text}",
        "{text} The post {title} appeared first on Example.",
        "{text} Der Beitrag „{title}“ erschien zuerst auf Beispiel.",
        "{text} Continue reading →",
        "{text} ∞ Permalink",
        "{text}点击阅读全文",
        "{text} submitted by /u/{name} [link] [comments]",
        "Sponsored by Example, the tool for teams. {text}",
        "Article URL: https://{name}.example/a {text} Comments URL: https://example.org/{name} Points: {number}",
    ],
)
def test_what_a_feed_repeats_is_dropped_and_nothing_else(template, settings):
    assert texts(items(template), settings) == [f"{title}. {text}" for title, text in POSTS.items()]


def test_a_feed_that_brings_one_item_at_a_time_is_learnt_by_its_third(settings):
    found = [texts([item], settings)[0] for item in items("{text} Continue reading")]
    assert ["Continue" in text for text in found] == [True, True, False, False]
    assert "Continue" in texts(items("{text} Continue reading", "https://other.example")[:1], settings)[0]


def test_an_item_that_comes_again_does_not_repeat_itself(settings):
    for _ in range(4):
        assert texts(items("{text}")[:1], settings) == ["Harbour reopens. " + POSTS["Harbour reopens"]]


def test_damaged_phrases_are_learnt_again_and_a_silent_feeds_expire(settings):
    before = texts(items("{text} Read more"), settings)
    (file,) = FEED_PHRASES.paths(settings)
    file.write_text("{")
    assert texts(items("{text} Read more"), settings) == before
    assert apply_retention(settings, 0) == 0
    os.utime(file, (0, 0))
    assert apply_retention(settings, 0) == 1


def test_an_untitled_item_is_never_left_empty():
    assert without_boilerplate("", "Good morning all", phrases("", "Good morning all")) == "Good morning all"


TEXTS = st.lists(st.sampled_from(["a", "b", "7", "字", "。", ". ", "https://x.example", "e\u0301", "\ud83d"])).map(
    " ".join
)


@given(TEXTS, TEXTS, TEXTS)
def test_text_is_only_ever_taken_away(title, text, other):
    assert without_boilerplate(title, text, set()) == text
    remaining = iter(words.composed(text))
    left = words.composed(without_boilerplate(title, text, phrases(title, other)))
    assert all(character in remaining for character in left if character != " ")
