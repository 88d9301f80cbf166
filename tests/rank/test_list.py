from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.clock import DAY, HOUR
from r4_common.preferences import Preferences
from r4_common.profile import Interest
from r4_common.records import Activity, Impression
from r4_rank.catalog import Catalog
from r4_rank.crowd import Crowd
from r4_rank.history import History
from r4_rank.learner import current_weights
from r4_rank.parameters import Parameters
from r4_rank.ranking import Ranking
from r4_rank.scorer import Scorer
from support.reading import NOW, TOPICS, article, read, spread, topic_of, vector

SPORT_READ = read([article("sport", 900 + number) for number in range(12)])


def place(candidates, impressions=(), interests=(), crowd=None, also_read=None, parameters=None, scorer=None, **wishes):
    articles = {item.url: item for item in [*(impression.article for impression in impressions), *candidates]}
    history = History(Catalog(list(articles.values())), impressions, interests)
    rows = np.array([history.catalog.row_of[item.url] for item in candidates])
    weights = current_weights(history, crowd, NOW, Parameters())
    ranking = Ranking(history, crowd, rows, NOW, parameters or Parameters(), weights, Preferences(**wishes))
    placements = ranking.placements(scorer or Scorer(), [item.url for item in candidates], also_read or {})
    return sorted(placements, key=lambda placed: -placed.score)


def listed(*arguments, **options):
    return [placed.candidate_id for placed in place(*arguments, **options) if not placed.story and not placed.dropped]


def test_without_reading_the_newest_come_first():
    candidates = [article(topic, 1, feed=topic, age=3**power * 600) for power, topic in enumerate(TOPICS)]
    placed = place(candidates[::-1])
    assert [item.candidate_id for item in placed] == [item.url for item in candidates]
    assert [item.reason.kind for item in placed] == ["fresh"] * 5 + ["unread"] * 3


def test_an_article_without_a_date_is_not_called_new():
    assert place([article("space", 1, undated=True)])[0].reason.kind == "unread"


def test_one_click_lifts_its_topic_and_is_named_as_the_reason():
    first = place(spread(5), read([article("space", 77)]))[0]
    assert (topic_of(first.candidate_id), first.reason.text) == ("space", "Because you read “space 77”")


def test_a_typed_interest_lifts_its_topic():
    first = place(spread(5), interests=[Interest("bread", 1, vector("baking"), "typed")])[0]
    assert (topic_of(first.candidate_id), first.reason.text) == ("baking", "Matches your interest “bread”")


def test_a_typed_interest_counts_however_many_old_candidates_were_chosen_for_it():
    chosen = [article("baking", 1000 + number, age=9 * DAY) for number in range(1500)]
    urls = listed(spread(70) + chosen, interests=[Interest("bread", 1, vector("baking"), "typed")])
    assert Counter(map(topic_of, urls[:20]))["baking"] >= 15


def test_a_typed_interest_counts_beside_much_other_reading():
    placed = place(spread(5), read(spread(10, first=900)), [Interest("bread", 1, vector("baking"), "typed")])
    assert (topic_of(placed[0].candidate_id), placed[0].reason.kind) == ("baking", "interest")


def test_less_like_this_sinks_its_topic():
    order = listed(spread(4), [Impression(article("cars", 77), less_at=NOW - 5)])
    assert {topic_of(url) for url in order[-4:]} == {"cars"}


def test_what_was_skipped_again_and_again_sinks():
    candidates = spread(2)
    assert listed(candidates, [Impression(candidates[0], [NOW - DAY, NOW - 600])])[-1] == candidates[0].url


def test_a_story_read_from_one_source_does_not_return_from_another():
    (placed,) = place([article("law", 1, feed="wire")], read([article("law", 1)]))
    assert "read the same story" in placed.dropped


def test_a_busy_feed_does_not_drown_a_quiet_one():
    quiet = article("law", 500, feed="quiet", age=90 * DAY)
    assert quiet.url in listed([*spread(50), quiet], SPORT_READ)[:10]


def test_a_topic_that_ties_with_others_does_not_run_on():
    impressions = read([article(topic, 900) for topic in ("sport", "space", "law")])
    top = [topic_of(url) for url in listed(spread(30), impressions)[:9]]
    assert max(Counter(top).values()) <= 4


def test_a_small_labelled_share_explores():
    explored = [placed for placed in place(spread(30), SPORT_READ)[:100] if placed.reason.kind == "exploration"]
    assert len(explored) == 5
    assert "sport" not in {topic_of(placed.candidate_id) for placed in explored}


def test_the_crowds_choice_rises_and_says_so():
    candidates = spread(2)
    crowd = Crowd(Activity(f"reader{n}", candidates[-1].url, [NOW - 99], NOW - 90, 0, 0, 0) for n in range(9))
    first = place(candidates, crowd=crowd)[0]
    assert (first.candidate_id, first.reason.kind) == (candidates[-1].url, "popular")


def crowds_model(on_a_page, among_all=None):
    model = SimpleNamespace(correction=on_a_page, pool_trees=among_all, pool_correction=among_all)
    return Scorer("model", model)


def test_a_crowds_model_orders_the_pages_that_its_pool_model_or_else_the_prior_picks():
    candidates = [article("law", number, age=(number + 1) * 9 * HOUR) for number in range(100)]
    urls = [item.url for item in candidates]

    def likes_old(features):
        return features["age"] / HOUR

    by_prior = listed(candidates)
    ordered = listed(candidates, crowd=Crowd([]), scorer=crowds_model(likes_old))
    assert ordered[:20] == sorted(by_prior[:20], key=urls.index, reverse=True)
    assert listed(candidates, crowd=Crowd([]), scorer=crowds_model(likes_old, likes_old)) == urls[::-1]


def test_a_crowds_model_sees_how_each_article_stands_on_its_own_page():
    candidates = [article("law", number, age=(number + 1) * 9 * HOUR) for number in range(50)]
    seen = []

    def watch(features):
        seen.extend(features["age_on_page"])
        return 0

    listed(candidates, crowd=Crowd([]), scorer=crowds_model(watch))
    for first, size in ((0, 20), (20, 20), (40, 10)):
        assert np.allclose(sorted(seen[first : first + size]), (np.arange(size) + 0.5) / size)


def weekly(topic):
    return [article(topic, 700 + week, feed=topic, age=5 * DAY + week * 7 * DAY) for week in range(5)]


def day_of_news():
    return [
        article(topic, number, feed=f"news{number % 3}", age=600 + number * 2800 + place)
        for number in range(30)
        for place, topic in enumerate(TOPICS)
    ]


def test_a_closely_read_weekly_blog_is_on_the_first_page_and_an_ignored_one_is_not():
    *blogs, ignored = map(weekly, ("baking", "space", "law", "cars"))
    reading = [each for blog in blogs for each in read(blog[1:], finished_at=NOW - 30)]
    first_page = listed([*day_of_news(), *ignored, *(blog[0] for blog in blogs)], reading)[:20]
    assert all(blog[0].url in first_page for blog in blogs)
    assert not any(post.url in first_page for post in ignored)


def test_a_new_subscription_gets_its_turn_although_its_posts_are_old():
    posts = [replace(post, created_at=NOW - 10) for post in weekly("cars")]
    assert {post.url for post in posts} & set(listed([*day_of_news(), *posts], SPORT_READ)[:20])


def test_a_blog_that_came_with_imported_reading_and_was_never_read_gets_no_turn():
    posts = [replace(post, created_at=NOW - 10) for post in weekly("cars")]
    imported = read([replace(each.article, created_at=NOW - 40) for each in SPORT_READ], at=NOW - 600)
    assert not {post.url for post in posts} & set(listed([*day_of_news(), *posts], imported)[:20])


def test_two_weeks_of_reading_around_a_blog_ignore_it_however_few_the_reads():
    posts = weekly("cars")
    reading = [
        Impression(article("sport", 900 + n, age=(n + 1) * 7 * DAY), [], NOW - n * 7 * DAY - 9) for n in range(10)
    ]
    assert not {post.url for post in posts} & set(listed([*day_of_news(), *posts], reading)[:20])


def test_reading_a_blogs_archive_brings_two_of_its_old_posts_to_each_page():
    latest, *old = [article("law", 700 + month, feed="blog", age=DAY + month * 30 * DAY) for month in range(40)]
    order = listed([*day_of_news(), latest, *old[:28]], read(old[28:], finished_at=NOW - 30))
    assert latest.url in order[:20]
    assert [sum(post.url in order[first : first + 20] for post in old) for first in (0, 20)] == [2, 2]


@pytest.mark.parametrize(
    ("act", "ago", "count"),
    [("opened_at", 9, 0), ("finished_at", 9, 1), ("starred_at", 9, 1), ("starred_at", 3 * DAY, 0)],
)
def test_a_recent_finish_or_star_brings_its_topic_to_the_first_page_beside_much_other_reading(act, ago, count):
    habit = [article(TOPICS[n % 4], 1000 + n, feed=f"news{n % 3}", age=9 * DAY) for n in range(600)]
    keen = Impression(article("law", 77, age=4 * DAY), **{"opened_at": NOW - ago - 60, act: NOW - ago})
    first_page = listed(day_of_news(), [*read(habit), keen])[:20]
    assert [topic_of(url) for url in first_page].count("law") == count


def test_one_idle_scroll_leaves_the_best_on_the_first_page():
    candidates = day_of_news()
    before = listed(candidates, SPORT_READ)[:20]
    scroll = [
        Impression(item, [NOW - 50], positions=[before.index(item.url) + 1])
        for item in candidates
        if item.url in before
    ]
    assert set(before[:5]) <= set(listed(candidates, SPORT_READ + scroll)[:20])


def test_a_look_at_a_low_place_or_with_nothing_opened_costs_less():
    unseen, idle, low, high = twins = [article("law", 1, feed="paper", vector=None) for _ in range(4)]
    for number, twin in enumerate(twins):
        twin.url += f"?{number}"
    looks = [
        Impression(idle, [NOW - 900], positions=[1]),
        Impression(low, [NOW - 99], positions=[15]),
        Impression(high, [NOW - 99], positions=[1]),
        Impression(article("cars", 1), [NOW - 99], NOW - 90, positions=[16]),
    ]
    assert listed(twins[::-1], looks) == [unseen.url, idle.url, low.url, high.url]


def test_more_and_less_of_a_feed_move_it():
    feed, candidates = "https://news1.example/feed", day_of_news()
    counts = [
        sum("news1" in url for url in listed(candidates, **wish)[:20])
        for wish in ({"less_feeds": [feed]}, {}, {"more_feeds": [feed]})
    ]
    assert counts[0] < counts[1] < counts[2]


def test_a_feed_never_to_miss_comes_first_with_its_last_two_weeks_whatever_was_learnt():
    posts = weekly("cars")
    skipped = [Impression(post, [NOW - DAY, NOW - HOUR, NOW - 99]) for post in posts]
    order = listed([*day_of_news(), *posts], SPORT_READ + skipped, never_miss_feeds=[posts[0].feed_url])
    assert set(order[:2]) == {post.url for post in posts[:2]} and posts[-1].url not in order[:20]


def test_of_a_slow_feed_never_to_miss_only_the_latest_comes_first():
    posts = [article("cars", 700 + month, feed="cars", age=(25 + 30 * month) * DAY) for month in range(3)]
    order = listed([*day_of_news(), *posts], SPORT_READ, never_miss_feeds=[posts[0].feed_url])
    assert order[0] == posts[0].url and posts[1].url not in order[:20]


def test_a_feed_never_to_miss_is_listed_even_if_its_story_was_read_elsewhere():
    post, copy = article("law", 1, feed="blog"), article("law", 1, feed="wire")
    assert listed([copy, post], read([article("law", 1)]), never_miss_feeds=[post.feed_url]) == [post.url]


def test_the_time_weight_trades_age_against_likeness():
    candidates = [*spread(8)[1:], article("sport", 50, age=9 * DAY)]
    candidates = [item for item in candidates if topic_of(item.url) != "sport" or item is candidates[-1]]
    for weight, position in ((0, 0), (1, -1)):
        assert (
            listed(candidates, SPORT_READ[:5], parameters=Parameters(time_weight=weight))[position]
            == candidates[-1].url
        )


ARTICLES = st.builds(
    article,
    st.sampled_from(TOPICS),
    st.integers(0, 6),
    feed=st.sampled_from(["paper", "wire", "blog"]),
    age=st.sampled_from([-DAY, 0, HOUR, 40 * DAY, NOW]),
) | st.builds(
    article, st.just("law"), st.integers(7, 9), vector=st.sampled_from([None, np.full(3, np.nan), np.ones(3)])
)


@given(st.lists(ARTICLES, min_size=1, max_size=40, unique_by=lambda item: item.url), st.integers(0, 20))
def test_every_candidate_gets_one_place_a_reason_and_a_score_of_its_own(articles, reads):
    candidates = articles[min(reads, len(articles) - 1) :]
    placed = place(candidates, read(articles[: -len(candidates)]))
    leads = {item.candidate_id: item.score for item in placed if not item.story and not item.dropped}
    assert sorted(item.candidate_id for item in placed) == sorted(item.url for item in candidates)
    assert len(set(leads.values())) == len(leads) and all(0 < score < 1 for score in leads.values())
    assert all(item.reason.text and (not item.story or item.story in leads) for item in placed)
