from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.clock import DAY
from r4_common.profile.reading import meanings
from r4_common.records import Impression
from r4_embedding.interests import MOST_INTERESTS, learn_profile, lessons_of
from support.reading import NOW, TOPICS, article, read, topic_of, vector


def profile_of(impressions, now=NOW):
    return learn_profile(lessons_of(impressions), now)


def affinity(profile, topic):
    vectors = np.array([vector(topic, 5000 + number) for number in range(20)])
    return profile.affinity(vectors @ profile.probes.T).mean()


def share(profile, topic):
    return sum(interest.weight for interest in profile.interests if topic_of(interest.articles[0].url) == topic)


def test_a_minority_taste_is_not_averaged_away():
    profile = profile_of(read([article("sport", n) for n in range(97)] + [article("baking", n) for n in range(3)]))
    assert share(profile, "baking") == pytest.approx(0.03, abs=0.001)
    assert affinity(profile, "baking") > affinity(profile, "law") + 0.25


@pytest.mark.parametrize(
    "more", [{"finished_at": NOW - 1}, {"starred_at": NOW - 1}, {"read_seconds": 90}], ids=lambda more: next(iter(more))
)
def test_deeper_reading_weighs_more_than_an_opening(more):
    profile = profile_of(read([article("sport", 1)], **more) + read([article("baking", 1)]))
    assert share(profile, "sport") > share(profile, "baking") + 0.1


def test_a_glance_weighs_less_than_an_opening():
    profile = profile_of(read([article("sport", 1)], read_seconds=2) + read([article("baking", 1)]))
    assert share(profile, "sport") < share(profile, "baking")


def test_less_like_this_sinks_a_topic_for_half_a_year():
    impressions = [*read([article("sport", 1)]), Impression(article("cars", 1), less_at=NOW)]
    assert affinity(profile_of(impressions), "cars") < -0.2
    assert not profile_of(impressions, NOW + 200 * DAY).dislikes


def test_what_was_forgotten_or_only_shown_teaches_nothing():
    assert not lessons_of([*read([article("sport", 1)], forgotten=True), Impression(article("law", 1), [NOW])])


def test_the_profile_follows_a_change_of_taste():
    days = [read([article("sport" if day < 200 else "space", day)], at=NOW + day * DAY)[0] for day in range(365)]
    soon, late = profile_of(days[:210], NOW + 210 * DAY), profile_of(days, NOW + 365 * DAY)
    assert affinity(soon, "space") > 0.5 and affinity(soon, "sport") > 0.5
    assert share(late, "space") > 0.95 and affinity(late, "space") > affinity(late, "sport") + 0.15


def test_the_page_outweighs_a_bare_title_but_not_a_summary():
    bare = article("sport", 1, page_vector=vector("space"))
    described = replace(bare, summary="words " * 30)
    assert meanings([bare])[0] @ vector("space") > 0.9
    assert meanings([described])[0] @ vector("space") == pytest.approx(meanings([described])[0] @ bare.vector)


def test_an_interest_is_named_by_a_shared_tag_or_its_most_typical_title():
    tagged = [article("sport", n, keywords=["Football"]) for n in range(5)]
    assert {item.label for item in profile_of(read([*tagged, article("law", 7)])).interests} == {"Football", "law 7"}


@given(st.lists(st.tuples(st.sampled_from(TOPICS), st.integers(0, 3000)), min_size=1, max_size=40, unique=True))
def test_any_reading_gives_the_same_sound_profile_in_any_order(reading):
    impressions = [read([article(topic, day)], at=NOW - day * DAY)[0] for topic, day in reading]
    profile = profile_of(impressions)
    assert 1 <= len(profile.interests) <= MOST_INTERESTS
    assert np.allclose(np.linalg.norm(profile.probes, axis=1), 1, atol=1e-3)
    assert np.array_equal(profile.probes, profile_of(impressions[::-1]).probes)
