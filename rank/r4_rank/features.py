"""The features of an article for a reader, as of a moment. Serving, training and replay all call `features`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from r4_common.clock import DAY, HOUR
from r4_common.vectors import Floats
from r4_rank.catalog import NO_TAG
from r4_rank.crowd import Crowd
from r4_rank.history import WHOLE_LOOK, History
from r4_rank.parameters import Parameters
from r4_rank.similarity import SIMILARITIES, Viewpoint
from r4_rank.timeline import Ints
from r4_rank.visits import Choice

Features = dict[str, Floats]
"""Columns by name. NaN means that the thing never happened."""

_MONTH = 30 * DAY
_LIFT_SMOOTHING = 2
_SEASON = 90 * DAY
_POSTS_THAT_SHOW_A_PACE = 6
# A feed that posts more often than this is news, and its articles age by the clock.
_GAP_OF_NEWS = 4 * HOUR
_LONGEST_GAP = _MONTH
_TAKE_OF_ANY_FEED = 0.02


def features(history: History, crowd: Crowd | None, rows: Ints, moments: Ints, parameters: Parameters) -> Features:
    """Row i describes article `rows[i]` from the events strictly before `moments[i]`."""
    columns = _ages(history, rows, moments) | _encounters(history, rows, moments) | _habits(history, rows, moments)
    similarities = np.zeros((len(rows), len(SIMILARITIES)), np.float32)
    starts = np.flatnonzero(np.diff(moments, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
        similarities[start:end] = Viewpoint(history, rows[start:end], int(moments[start]), parameters).similarities()
    columns |= zip(SIMILARITIES, similarities.T, strict=True)
    long = parameters.long_term_weight
    columns["like_mixed"] = long * similarities[:, 0] + (1 - long) * similarities[:, 1]
    if crowd:
        columns |= crowd.popularity([history.catalog.articles[row].url for row in rows.tolist()], moments)
    return {name: np.asarray(column, np.float32) for name, column in columns.items()}


def features_of_visits(
    history: History, crowd: Crowd | None, visits: Sequence[Choice], parameters: Parameters
) -> Features:
    rows = np.array([history.catalog.row_of[url] for visit in visits for url in visit.urls], np.int64)
    moments = np.array([visit.at for visit in visits for _ in visit.urls], np.int64)
    return features(history, crowd, rows, moments, parameters)


def _ages(history: History, rows: Ints, moments: Ints) -> dict[str, ArrayLike]:
    """How old the article is: by the clock, and by the pace of its feed as far as the reader keeps up with that."""
    births, feeds, now = history.catalog.births, history.catalog.feeds[rows], moments + 1
    age = np.maximum(moments - history.catalog.born[rows], 0)
    posts = np.minimum(births.by_feed.count(feeds, now), _POSTS_THAT_SHOW_A_PACE)
    gap = np.minimum(births.by_feed.seconds_back(feeds, now, posts) / np.maximum(posts, 1), _LONGEST_GAP)
    take = history.reads_of_posts.count(feeds, moments, _SEASON) / (births.by_feed.count(feeds, now, _SEASON) + 2)
    take = np.minimum(take, 1)
    paced_age = (age / (1 + (take + _TAKE_OF_ANY_FEED) * np.maximum(gap / _GAP_OF_NEWS - 1, 0))).astype(np.int64)
    since_read = history.reads.all.seconds_since(0, moments)
    return {
        "age": age,
        "paced_age": paced_age,
        "feed_gap": gap,
        "feed_take": take,
        "newer": births.all.count(0, now, paced_age),
        "newer_in_feed": births.by_feed.count(feeds, now, age),
        "reads_since": history.reads.all.count(0, moments, paced_age),
        "since_read": since_read,
        "age_at_last_read": age - since_read,
    }


def _encounters(history: History, rows: Ints, moments: Ints) -> dict[str, ArrayLike]:
    """How the reader has met the article."""
    showings = history.showings
    return {
        "looks": history.looks.count(rows, moments) / WHOLE_LOOK,
        "looks_hour": history.looks.count(rows, moments, HOUR) / WHOLE_LOOK,
        "was_read": history.reads.by_article.count(rows, moments),
        "skips": showings.by_article.count(rows, moments),
        "since_skip": showings.by_article.seconds_since(rows, moments),
        "since_visit": showings.all.seconds_since(0, moments),
    }


def _habits(history: History, rows: Ints, moments: Ints) -> dict[str, ArrayLike]:
    """How the reader treats the article's feed and tags: against what is published, and against what was shown."""
    births, reads, impressions, clicks = history.catalog.births, history.reads, history.impressions, history.clicks
    feeds, tags, by_tag = history.catalog.feeds[rows], history.catalog.tags[rows], moments[:, None]
    read_count, published = reads.all.count(0, moments, _MONTH), births.all.count(0, moments + 1, _MONTH) + 1
    click_rate = (clicks.all.count(0, moments, _MONTH) + 1) / (impressions.all.count(0, moments, _MONTH) + 10)
    feed_reads, tag_reads = reads.by_feed.count(feeds, moments, _MONTH), reads.by_tag.count(tags, by_tag, _MONTH)
    feed_supply = births.by_feed.count(feeds, moments + 1, _MONTH) / published
    tag_supply = births.by_tag.count(tags, by_tag + 1, _MONTH) / published[:, None]
    tag_impressions = impressions.by_tag.count(tags, by_tag, _MONTH)
    tag_counts = (tags != NO_TAG).sum(axis=1)

    def over_tags(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(values.sum(axis=1) / np.maximum(tag_counts, 1))

    return {
        "reads": read_count,
        "take_rate": click_rate,
        "feed_reads": feed_reads,
        "feed_share": feed_reads / (read_count + 1),
        "feed_share_today": reads.by_feed.count(feeds, moments, DAY) / (reads.all.count(0, moments, DAY) + 1),
        "since_feed_read": reads.by_feed.seconds_since(feeds, moments),
        "feed_supply": feed_supply,
        "feed_lift": _lift(feed_reads, feed_supply * read_count),
        "feed_click_lift": _lift(
            clicks.by_feed.count(feeds, moments, _MONTH), impressions.by_feed.count(feeds, moments, _MONTH) * click_rate
        ),
        "feed_refusals": history.refusals.by_feed.count(feeds, moments, _MONTH) / (feed_reads + _LIFT_SMOOTHING),
        "tag_share": np.where(tag_counts, over_tags(tag_reads / (read_count[:, None] + 1)), np.nan),
        "tag_supply": np.where(tag_counts, over_tags(tag_supply), np.nan),
        "tag_lift": over_tags(_lift(tag_reads, tag_supply * read_count[:, None])),
        "tag_click_lift": over_tags(
            _lift(clicks.by_tag.count(tags, by_tag, _MONTH), tag_impressions * click_rate[:, None])
        ),
    }


def _lift(count: Ints, expected: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log((count + _LIFT_SMOOTHING) / (expected + _LIFT_SMOOTHING))
