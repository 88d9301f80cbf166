from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.clock import DAY, HOUR
from r4_common.vectors import unit
from r4_rank.catalog import Catalog
from r4_rank.keywords import headline, keywords
from r4_rank.series import tell_apart
from r4_rank.stories import leads
from support.reading import NOW, TOPICS, article, vector

RNG = np.random.default_rng(0)
SHARED, OURS, THEIRS, *NOISE = np.linalg.qr(RNG.normal(size=(384, 384)))[0].astype(np.float32)
BACKDROP = [
    article("money", number, feed="other", vector=unit(RNG.normal(size=384).astype(np.float32)), language="en")
    for number in range(80)
]
PROBE = "Rosetta's lander touches down on a comet", "Philae reached the surface after a flight of ten years."
RETOLD = "Comet landing: Philae is on the surface", "The lander left Rosetta seven hours earlier."


def are_folded(one, other, cosine, languages=("en", "en"), common=0):
    """Two sources' titles and summaries among unrelated articles. `common` is what an encoder adds to every vector."""
    pair = [
        article("space", 1, feed, title=title, summary=summary, language=language, vector=made)
        for feed, (title, summary), language, own in zip("ab", (one, other), languages, (OURS, THEIRS), strict=True)
        for made in [cosine**0.5 * SHARED + (1 - cosine) ** 0.5 * own]
    ]
    articles = [replace(item, vector=unit(item.vector + common * NOISE[0])) for item in pair + BACKDROP]
    lead_of = leads(Catalog(articles), np.arange(len(articles))).tolist()
    assert lead_of[2:] == list(range(2, len(articles)))
    return lead_of[1] == 0


def leads_of(*articles):
    return leads(Catalog(articles), np.arange(len(articles))).tolist()


@pytest.mark.parametrize("common", [0, 2.5], ids=["spread vectors", "bunched vectors"])
def test_words_decide_between_vectors_that_are_only_near(common):
    other = "Rover finds clay in a Martian crater", "Water once stood there, geologists say."
    assert are_folded(PROBE, RETOLD, 0.72, common=common)
    assert not are_folded(PROBE, other, 0.72, common=common)
    assert not are_folded(PROBE, RETOLD, 0.3, common=common)


def test_short_titles_that_share_their_words_are_one_story():
    assert are_folded(("Kmart names a new boss today", ""), ("Yum's marketer is Kmart's boss", ""), 0.68)
    assert not are_folded(("Kmart names a new boss today", ""), ("Shoppers stay at home in May", ""), 0.68)


def test_a_story_in_chinese_is_known_by_its_words():
    flood = "广东多地暴雨引发洪水，6万人紧急转移", "北江水位超过警戒线，清远、韶关部分道路中断。"
    retold = "北江超警戒水位 清远韶关转移群众6万人", "受连日暴雨影响，广东北部出现洪水。"
    other = "河北推广数字农机服务", "植保无人机在田间作业，助力农业生产。"
    assert [are_folded(flood, each, 0.85, ("zh", "zh")) for each in (retold, other)] == [True, False]


def test_names_carry_a_story_across_languages():
    russian = "Зонд Розетта высадил модуль на комету", "Полёт длился десять лет."
    assert are_folded(PROBE, russian, 0.62, ("en", "ru"))
    assert not are_folded(PROBE, ("Марсоход нашёл глину в кратере", "Там когда-то была вода."), 0.62, ("en", "ru"))


def test_vectors_alone_do_not_join_two_rare_languages():
    korean, arabic = (
        ("차기 검사장 인사 전망이 나왔다", "이르면 다음 주 발표"),
        ("وزارة النقل تشغل سيارات كهربائية", "في العاصمة"),
    )
    assert not are_folded(korean, arabic, 0.88, ("ko", "ar"))
    assert are_folded(PROBE, arabic, 0.88, ("en", "ar"))


def test_a_digest_that_opens_with_a_story_is_not_that_story():
    assert not are_folded(PROBE, ("Ten things to know today", " ".join(PROBE)), 0.85)


@pytest.mark.parametrize(
    ("title", "other"),
    [
        ("Wordle hints and answer for puzzle #1412", "Today's Wordle answer, #1413"),
        ("Node.js v24.3.1 released today", "Node.js v22.19.4 released today"),
        ("Machine learning is fun!", "Machine learning is fun! Part 2"),
        ("Leeds weather forecast for Monday", "Bristol weather forecast for Monday"),
        ("Weather forecast for Monday - Leeds", "Weather forecast for Monday - Bristol"),
        ("北京今日天气：多云转小雨", "上海今日天气：多云转小雨"),
    ],
)
def test_one_form_filled_in_twice_is_two_stories(title, other):
    summary = "All that you need to know, in one place."
    assert not are_folded((title, summary), (other, summary), 0.97)
    assert are_folded((title, summary), (title, summary), 0.97)


@pytest.mark.parametrize(
    ("title", "other"),
    [
        ("Probe lands on a comet after ten years - Wire", "Probe lands on a comet after ten years | Gazette"),
        ("Toyota recalls 480,000 hybrids", "トヨタ、48万台をリコール"),
        ("Probe Lands on a Comet After Years", "Probe Settles on a Comet After Years"),
    ],
)
def test_another_spelling_is_no_other_story(title, other):
    assert not tell_apart(title, "It lands at last.", other, "It has come to rest.")


def test_copies_go_under_the_first():
    first, other = article("space", 1), article("law", 3, feed="wire")
    assert leads_of(other, first, article("space", 1, feed="wire"), article("space", 1, feed="blog")) == [0, 1, 1, 1]


@pytest.mark.parametrize("other", [{"feed": "paper"}, {"feed": "wire", "age": 7 * DAY}], ids=["one source", "weekly"])
def test_a_series_with_like_texts_is_not_folded(other):
    again = replace(article("law", 2, vector=vector("law", 1), **other), title="law 1")
    assert leads_of(article("law", 1), again) == [0, 1]


@pytest.mark.parametrize("title", ["", "Photo"])
def test_articles_that_say_next_to_nothing_are_not_one_story(title):
    assert leads_of(*(article("law", 1, feed=feed, title=title, summary="") for feed in ("paper", "wire"))) == [0, 1]


def test_a_story_that_many_sources_tell_is_still_one():
    copies = [article("space", 1, feed=f"site{number}", vector=SHARED, language="en") for number in range(30)]
    assert set(leads_of(*copies, *BACKDROP)[:30]) == {0}


ARTICLES = st.builds(
    article,
    st.sampled_from(TOPICS[:2]),
    st.integers(0, 2),
    feed=st.sampled_from(["paper", "wire", "blog"]),
    age=st.sampled_from([0, HOUR, 2 * DAY, 4 * DAY, NOW]),
    language=st.sampled_from(["", "en", "zh"]),
    summary=st.just("A line or two from the feed.") | st.text(max_size=30),
) | st.builds(article, st.just("law"), st.just(7), title=st.text(), vector=st.sampled_from([None, np.ones(3)]))


@given(st.lists(ARTICLES, max_size=12, unique_by=lambda item: item.url))
def test_a_lead_comes_first_leads_itself_and_is_of_another_source_and_the_same_days(articles):
    lead_of = leads_of(*articles)
    for place, lead in enumerate(lead_of):
        assert lead <= place and lead_of[lead] == lead
        assert lead == place or articles[lead].feed_url != articles[place].feed_url
        assert abs(articles[lead].published_at - articles[place].published_at) <= 3 * DAY


@given(st.text(st.characters(), max_size=60))
def test_any_text_has_a_headline_and_weighed_keywords(text):
    assert text.startswith(headline(text))
    assert all(term and weight > 0 for term, weight in keywords(text).items())
