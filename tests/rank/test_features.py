from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from r4_common.clock import HOUR
from r4_common.records import Activity, Impression
from r4_rank.catalog import Catalog
from r4_rank.crowd import Crowd
from r4_rank.features import features
from r4_rank.history import History
from r4_rank.page import with_standings
from r4_rank.parameters import Parameters
from r4_rank.timeline import Timeline
from support.reading import NOW, spread

EVENTS = st.lists(st.tuples(st.integers(0, 3), st.integers(1, 20)), max_size=30)
ARTICLES = spread(1, age=30 * HOUR, keywords=["tag"])
TIMES = st.integers(-5, 5).map(lambda hours: NOW + hours * HOUR)
ACTS = st.tuples(st.lists(TIMES, max_size=3, unique=True), *[st.just(0) | TIMES] * 3)


@given(EVENTS, st.integers(0, 3), st.integers(1, 22), st.integers(1, 30))
def test_a_timeline_agrees_with_counting(events, key, moment, window):
    timeline = Timeline([key for key, _ in events], [time for _, time in events])
    earlier = [time for other, time in events if other == key and time < moment]
    assert timeline.count(key, np.array([moment]), window) == sum(time >= moment - window for time in earlier)
    assert np.array_equal(
        timeline.seconds_since(key, np.array([moment])), [moment - max(earlier, default=np.nan)], True
    )


def features_now(impressions):
    crowd = Crowd(Activity("ann", item.article.url, item.shown_at, item.opened_at, 0, 0, 0) for item in impressions)
    rows = np.arange(len(ARTICLES))
    return features(History(Catalog(ARTICLES), impressions), crowd, rows, np.full(len(rows), NOW), Parameters())


@given(st.lists(st.lists(st.sampled_from([np.nan, 0, 0.5, 7]), min_size=1, max_size=5), max_size=4))
def test_a_standing_is_the_share_of_its_page_that_a_value_exceeds(pages):
    values = np.array([value for page in pages for value in page], np.float32)
    found = with_standings(dict.fromkeys(features_now([]), values), np.array(list(map(len, pages)), np.int64))
    pages = [np.nan_to_num(page, nan=-np.inf) for page in pages]
    expected = [np.mean(page < value) + np.mean(page == value) / 2 for page in pages for value in page]
    assert np.allclose(found["since_skip_on_page"], expected)


def before_now(impression):
    acts = {name: getattr(impression, name) for name in ("opened_at", "finished_at", "starred_at")}
    shown_at = [moment for moment in impression.shown_at if moment < NOW]
    return replace(impression, shown_at=shown_at, **{name: moment * (moment < NOW) for name, moment in acts.items()})


@given(st.lists(ACTS, min_size=len(ARTICLES), max_size=len(ARTICLES)))
def test_training_sees_the_features_that_serving_saw(acts):
    impressions = [Impression(item, *done) for item, done in zip(ARTICLES, acts, strict=True)]
    trained_on, served = features_now(impressions), features_now([before_now(item) for item in impressions])
    for name, column in served.items():
        assert np.allclose(trained_on[name], column, atol=1e-6, equal_nan=True), name
