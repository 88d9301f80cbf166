from r4_common.clock import DAY, HOUR
from r4_common.records import Article, Impression
from r4_rank.visits import Choice, choices
from support.reading import NOW


def met(url, *shown_at, **acts):
    return Impression(Article(url), list(shown_at), **acts)


def test_a_click_answers_the_last_showing_before_it():
    times = NOW, NOW + HOUR, NOW + 2 * HOUR
    found = choices([met("a", *times, opened_at=NOW + HOUR + 9), met("b", *times)])
    assert found == [Choice(NOW + HOUR, ["a", "b"], [True, False])]


def test_showings_moments_apart_are_one_visit_dated_by_its_start():
    found = choices([met("a", NOW), met("b", NOW + 40, starred_at=NOW + 50), met("c", NOW + 90, less_at=NOW + 99)])
    assert found == [Choice(NOW, ["a", "b", "c"], [False, True, False])]


def test_reading_that_came_from_elsewhere_answers_no_old_showing():
    assert not choices([met("a", NOW, opened_at=NOW + 3 * DAY), met("b", NOW), met("c", opened_at=NOW - DAY), met("d")])


def test_less_like_this_is_a_skip_even_after_an_opening():
    found = choices([met("a", opened_at=NOW, less_at=NOW + 5), met("b", opened_at=NOW + 20)])
    assert found == [Choice(NOW, ["a", "b"], [False, True])]


def test_forgotten_and_old_reading_is_left_out():
    assert not choices([met("a", NOW, opened_at=NOW, forgotten=True), met("b", NOW)])
    assert not choices([met("a", NOW, opened_at=NOW), met("b", NOW)], since=NOW + 1)
