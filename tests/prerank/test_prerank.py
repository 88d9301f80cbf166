import pytest

from r4_common import clock, vectors
from r4_common.clock import DAY, HOUR
from r4_common.formats.packages import write_entries
from r4_common.records import Feedback
from r4_recall.files import recall_folder
from support.packages import FEED, axis, configured, entry, follow, like, many, run, url, urls, write_package

NOW = 1_750_000_000
pytestmark = pytest.mark.usefixtures("reader_with_a_feed")


@pytest.fixture
def folder(knowledge):
    return recall_folder(knowledge.settings, knowledge.reader)


def shortlist(knowledge, entries, size=100):
    write_package(knowledge.settings, entries)
    knowledge.set_configs({"prerank_item_num": size})
    run("recall", knowledge)
    return run("prerank", knowledge)


def candidates(knowledge):
    return set(knowledge.candidate_scores())


def test_the_best_become_candidates_with_their_fields_and_vector(knowledge):
    best = entry("best", topic=1, author="An author", keyword_list=["cats"], image_url="https://news.example/a.png")
    like(knowledge, 1)
    report = shortlist(knowledge, [entry("other", topic=2), best], size=1)
    assert (report.came_in, report.went_out, report.dropped) == (2, 1, {"below the cut": 1})
    [candidate] = knowledge.candidates()
    article = candidate.article
    assert (article.url, article.title, article.feed_url) == (best.url, best.title, FEED)
    assert (article.author, article.keywords, article.image_url) == (best.author, ["cats"], best.image_url)
    assert (article.published_at, vectors.to_bytes(article.vector)) == (NOW - HOUR, best.embedding)
    assert 0.5 < candidate.prerank_score < 1
    assert "it is not among the best matches for your interests" in knowledge.standing(url("other")).verdict
    assert knowledge.config("last_prerank_time") == str(NOW)
    run("prerank", knowledge, expect="skipped")


def test_an_article_older_than_the_last_run_opens_the_gate(knowledge):
    shortlist(knowledge, [entry("first")])
    shortlist(knowledge, [entry("late", age=9 * DAY)])
    assert candidates(knowledge) == {url("first"), url("late")}


def test_a_changed_profile_alone_swaps_and_rescores(knowledge):
    both = entry("both", embedding=vectors.to_bytes(2 * axis(1) + axis(2)))
    like(knowledge, 1)
    shortlist(knowledge, [entry("cats", topic=1), entry("dogs", topic=2), both], size=2)
    before = knowledge.candidate_scores()
    like(knowledge, 2)
    assert "1 added, 1 rescored, 1 removed" in run("prerank", knowledge).summary
    assert candidates(knowledge) == {url("dogs"), url("both")}
    assert knowledge.candidate_scores()[url("both")] < before[url("both")]


def test_a_newcomer_must_be_clearly_better_to_take_a_place(knowledge):
    shortlist(knowledge, [entry("held", age=DAY)], size=1)
    shortlist(knowledge, [entry("barely newer", age=DAY - HOUR)], size=1)
    assert candidates(knowledge) == {url("held")}
    shortlist(knowledge, [entry("much newer")], size=1)
    assert candidates(knowledge) == {url("much newer")}


def test_what_was_read_or_starred_is_never_removed_and_takes_no_place(knowledge):
    shortlist(knowledge, [entry(name, age=DAY) for name in ("read", "starred", "passed")], size=3)
    knowledge.give_feedback([Feedback(url("read"), "open"), Feedback(url("starred"), "star")])
    fresh = many("fresh", 3)
    shortlist(knowledge, fresh, size=3)
    assert candidates(knowledge) == urls(fresh) | {url("read"), url("starred")}


def test_other_spellings_of_an_address_are_one_article_and_stay_read(knowledge):
    shortlist(knowledge, [entry("read"), entry("one?id=1"), entry("one?id=2")])
    knowledge.give_feedback([Feedback(url("read"), "finish")])
    shortlist(knowledge, [entry("again", url="http://news.example/read"), entry("one?id=1&utm_source=x", age=1)])
    assert sorted(each.article.url for each in knowledge.candidates()) == [url("one?id=1"), url("one?id=2")]


@pytest.mark.parametrize("damage", [None, b"", b"\xff\xff"])
@pytest.mark.parametrize("names", [["en"], ["en", "da"]])
def test_a_missing_or_damaged_recall_file_removes_nothing(knowledge, folder, names, damage):
    shortlist(knowledge, [entry("english"), entry("danish", language="da")])
    for path in (folder / f"{name}.recall" for name in names):
        path.unlink() if damage is None else path.write_bytes(damage)
    summary = run("prerank", knowledge).summary
    assert ".recall" in summary or "no recall result" in summary
    assert candidates(knowledge) == {url("english"), url("danish")}


def test_a_result_that_is_meant_to_be_empty_clears_the_candidates(knowledge):
    shortlist(knowledge, many("a", 2))
    knowledge.detach_feeds([FEED])
    shortlist(knowledge, [])
    assert not candidates(knowledge)


def test_mutes_and_odd_addresses_are_dropped_before_the_cut(knowledge):
    knowledge.add_preference("muted_words", "football")
    knowledge.add_preference("muted_domains", "spam.example")
    unwanted = [entry("a", title="Football!"), entry("b", url="https://www.spam.example/b")]
    report = shortlist(knowledge, [*unwanted, entry("c", url="javascript:alert(1)"), entry("old", age=DAY)], size=1)
    assert candidates(knowledge) == {url("old")}
    assert report.dropped == {"muted": 2, "without a web address": 1}
    assert "muted" in knowledge.standing(url("a")).verdict


def test_the_last_two_weeks_of_a_feed_never_to_miss_pass_both_cuts(knowledge):
    blog = "https://blog.example/feed"
    follow(knowledge, blog)
    like(knowledge, 1)
    posts = many("post", 6, topic=2, age=9 * DAY, feed_url=blog)
    knowledge.set_configs({"recall_item_num": 12})
    shortlist(knowledge, [*many("news", 30, topic=1), *posts, entry("old", 2, age=20 * DAY, feed_url=blog)], size=8)
    assert len(candidates(knowledge) & urls(posts)) < 6
    knowledge.add_preference("never_miss_feeds", blog)
    shortlist(knowledge, [], size=8)
    assert candidates(knowledge) > urls(posts) and url("old") not in candidates(knowledge)


def test_copies_of_a_story_do_not_crowd_out_other_stories(knowledge):
    story = vectors.to_bytes(axis(1))
    copies = [entry(f"copy{n}", title=["Big News", "big news!"][n % 2], embedding=story) for n in range(10)]
    namesakes = [entry(f"links{topic}", topic, age=DAY, title="Links of the week") for topic in range(2, 7)]
    untitled = many("untitled", 5, age=DAY, title="", embedding=story)
    report = shortlist(knowledge, copies + namesakes + untitled, size=13)
    assert candidates(knowledge) == urls(copies[:3] + namesakes + untitled)
    assert report.dropped == {"one of many copies of a story": 7}
    assert shortlist(knowledge, [], size=20).went_out == 20


def test_a_candidate_goes_when_it_passes_the_age_limit(knowledge):
    limited = configured(knowledge, SUPPORT_TIMELINESS=str(DAY))
    shortlist(limited, [entry("older", age=20 * HOUR), entry("newer")])
    with clock.set_to(NOW + 3 * HOUR):
        run("prerank", limited, expect="skipped")
    with clock.set_to(NOW + 5 * HOUR):
        run("prerank", limited)
        run("prerank", limited, expect="skipped")
    assert candidates(knowledge) == {url("newer")}


def test_a_plain_entry_list_serves_as_a_recall_file(knowledge, folder):
    future = entry("future", age=DAY, published_at_timestamp=NOW + 400 * DAY)
    write_entries(folder / "en.recall", [future, entry("undated", published_at_timestamp=0), entry("old", age=2 * DAY)])
    run("prerank", knowledge)
    scores = knowledge.candidate_scores()
    assert sorted(scores, key=scores.get) == [url("old"), url("future"), url("undated")]
