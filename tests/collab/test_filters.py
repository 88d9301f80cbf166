import pytest

from r4_collab.metadata import Filters
from r4_common.errors import R4Error


def test_a_price_may_have_a_decimal_comma():
    filters = Filters({"a": {"price": "3,50"}, "b": {"price": "30,5"}, "c": {"price": 4}, "d": {"price": "ask"}})
    assert filters.passing(("price<20",)) == {"a", "c"}


def test_comparing_a_field_without_numbers_says_so():
    with pytest.raises(R4Error, match=r"\$3\.50"):
        Filters({"a": {"price": "$3.50"}}).passing(("price<20",))
