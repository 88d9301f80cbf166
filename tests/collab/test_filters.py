import operator
import random
from datetime import date, timedelta

import pytest

from r4_collab.filters import Filters
from r4_common.errors import R4Error


def test_a_price_may_have_a_decimal_comma():
    filters = Filters({"a": {"price": "3,50"}, "b": {"price": "30,5"}, "c": {"price": 4}, "d": {"price": "ask"}})
    assert filters.passing("price<20") == {"a", "c"}


def test_comparing_a_field_without_numbers_says_so():
    with pytest.raises(R4Error, match=r"\$3\.50"):
        Filters({"a": {"price": "$3.50"}}).check("price<20")


def passing(values, condition):
    filters = Filters({str(value): {"x": value} for value in values})
    filters.check(condition)
    return sorted(filters.passing(condition))


@pytest.mark.parametrize("sign", ["==", "=>", "=<"])
def test_an_unknown_sign_is_refused_unless_a_value_begins_so(sign):
    with pytest.raises(R4Error, match="no sign"):
        passing([3], f"x{sign}3")
    assert passing([3, f"{sign[1]}3"], f"x{sign}3") == [f"{sign[1]}3"]


def test_equal_numbers_are_equal_however_written():
    prices = ["15.00", "15,0", 15, "1.5e1", "16", "ask"]
    assert passing(prices, "x=15") == passing(prices, "x=15.0") == ["1.5e1", "15", "15,0", "15.00"]
    assert passing(prices, "x!=15|ask") == ["16"]


def test_codes_and_long_ids_are_not_rounded_together():
    assert passing(["007", "7"], "x=7") == ["7"]
    assert passing(["007", "7"], "x=007") == ["007"]
    assert passing([10**19, 10**19 + 1], f"x={10**19}") == [str(10**19)]


def test_dates_are_compared_as_dates_and_hold_their_whole_day():
    before, after = "30-Jun-2023", "2023-07-01T23:30:00-02:00"
    during = ["1 July 2023", "1688212800", "2023-07-01 20:00:00 +0800 CST", "2023/07/01"]
    dates = [before, *during, after, "soon", "01/07/2023"]
    assert passing(dates, "x=2023-07-01") == passing(dates, "x=Jul 1, 2023") == during
    assert passing(dates, "x<2023-07-01") == [before]
    assert passing(dates, "x>2023-07-01") == [after]
    assert passing(dates, "x<=2023-07-01") == [*during, before]
    assert passing(dates, "x>=2023-07-01T12:00:00Z") == [*during[1:3], after]


@pytest.mark.parametrize(("value", "condition"), [("2023-07-01", "x<01/07/2023"), ("01/07/2023", "x<2023-07-01")])
def test_day_and_month_are_not_guessed(value, condition):
    with pytest.raises(R4Error, match="2024-03-01"):
        passing([value], condition)


@pytest.mark.parametrize("seed", range(5))
def test_below_equal_and_above_part_the_items(seed):
    chance = random.Random(seed)
    numbers = {chance.choice(["{:g}", "{:.2f}", "{:e}"]).format(n): n for n in chance.choices([-2, 0, 0.5, 30], k=20)}
    days = [date(2023, 12, 30) + timedelta(days=n) for n in chance.choices(range(4), k=20)]
    dates = {day.strftime(chance.choice(["%Y-%m-%d", "%d %b %Y", "%Y/%m/%d"])): day for day in days}
    for values in (numbers, dates):
        limit = chance.choice(list(values))
        for sign, holds in {"<": operator.lt, "=": operator.eq, ">": operator.gt}.items():
            assert passing(values, f"x{sign}{limit}") == sorted(x for x in values if holds(values[x], values[limit]))


def test_thousands_are_read_where_they_can_mean_only_one_thing():
    clear = ["1\xa0250,50", "1,250.50", "1.250,5"]
    assert passing([*clear, "1,250", "1.250", "1 251"], "x=1250.5") == sorted(clear)
    assert passing(["1,250", "1.250", "1 251"], "x>1000") == ["1 251"]


def test_text_is_equal_whatever_its_spaces_and_composition():
    assert passing(["The\u0301\xa0vert", "The vert"], "x=thé vert") == ["The\u0301\xa0vert"]
