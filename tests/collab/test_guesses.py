"""What a file leaves in doubt is refused or warned of."""

import gzip
import json

import pytest

from r4_collab.api import ReadOptions, import_items
from r4_collab.descriptions import read_metadata
from r4_collab.log import EventLog
from r4_collab.parsing import read_events
from r4_collab.parsing.delimited import LONGEST_ROW
from r4_common.errors import R4Error

NOON = 1688212800


def column(path, name, **options):
    return read_events(path, ReadOptions(**options)).events[name].to_pylist()


def timed(*times):
    return "user,item,time\n" + "".join(f'u,i,"{time}"\n' for time in times)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("user,item,what\na,x,Liked\nb,x,dislike\n", "what"),
        ("user,item,activity_code\na,x,1\nb,x,4\n", "activity_code"),
        ("user,item,type,did\na,x,book,addToCart\nb,x,film,product_viewed\n", "did"),
        ("user,item,event,verb\na,x,log,kaufen\nb,x,log,sehen\n", "verb"),
        ("user,item,did\na,x,thumbs_up\nb,x,thumbs_down\n", "did"),
        ("user,item,vote\na,x,up\nb,x,down\n", "vote"),
        ("user,item,liked\na,x,true\nb,x,false\n", "liked"),
        ("user,item,type,event_kind\na,x,book,kauf\nb,x,film,storno\n", "event_kind"),
        ('{"user": "a", "item": "x", "data": {"op": "click"}}', "data.op"),
    ],
)
def test_a_likely_action_column_is_not_passed_over(write, collab, settings, content, name):
    path = write(content)
    assert f"--action-column {name}" in collab("import", path, code=1).err
    assert EventLog(settings).revision().end == 0
    assert "0 rejected" in collab("import", path, "--action-column", name).out


def test_the_action_flag_settles_it(write):
    assert column(write("user,item,what\na,x,like\n"), "action", action="view") == ["view"]


def test_other_columns_are_not_taken_for_actions(write):
    path = write(
        "event_id,user,item,device_type,title,event_value_usd\n1,a,x,phone,Star Wars,3\n2,b,y,tv,Open Range,4\n"
    )
    assert column(path, "action") == ["view", "view"]


@pytest.mark.parametrize(
    ("content", "flag", "value"),
    [
        ("user,cookie,item\na,c1,x\n,c2,x\n,c3,x\n", "--user-column", "user"),
        ("user,item,ean\na,x,1\nb,,2\nc,,3\n", "--item-column", "item"),
        (timed(NOON, "week 3", "week 4"), "--time-unit", "s"),
        ("user,item,stars\na,x,1\nb,x,good\nc,x,bad\n", "--score-column", "stars"),
        ("user,item\na,x\nb;x\nc;x\n", "--delimiter", ","),
    ],
)
def test_a_guess_that_rejects_most_rows_is_refused_until_its_flag_is_set(write, collab, content, flag, value):
    path = write(content)
    refusal = collab("import", path, code=1).err
    assert "2 of 3 rows" in refusal
    assert flag in refusal
    assert collab("import", path, flag, value).out == "1 events added, 0 already known, 2 rejected\n"


def test_items_that_mostly_lack_an_id_are_refused(write, collab):
    assert "--item-column" in collab("import-items", write("sku,ean\na,1\n,2\n,3\n"), code=1).err


def test_equal_json_numbers_are_one_id(write):
    ids = ["410", "410.0", "410.000", "4.1e2", "410.5", '"410.0"', "12345678901234567890.0"]
    path = write("".join(f'{{"user": "u", "item": {one}}}\n' for one in ids))
    assert column(path, "item") == ["410"] * 4 + ["410.5", "410.0", "12345678901234567890"]


def test_ids_in_text_stay_as_typed_and_twins_are_named(write, collab):
    path = write("user,item\n8.00,410\n8,410.0\n9.0,007\n1.50,7\n")
    assert column(path, "item") == ["410", "410.0", "007", "7"]
    users, items = read_events(path).warnings
    assert "user ids are kept apart: '8' and '8.00'." in users
    assert "item ids are kept apart: '410' and '410.0'." in items
    assert "'410' and '410.0'" in collab("import", path).err
    assert "'410' and '410.0'" in collab("import-items", path).err


@pytest.mark.parametrize("twin", ["buy.", "ｂｕｙ", "b\u200buy", "'buy'", "b_uy"])
def test_near_twins_among_actions_are_named(write, twin):
    (warning,) = read_events(write(f"user,item,action\na,x,Buy\nb,x,{twin}\nc,x,buyer\n")).warnings
    assert f"'buy' and {twin!r}." in warning


@pytest.mark.parametrize("control", "\x1b\x7f\x80\x9b\x9f")
def test_an_id_with_a_control_character_is_rejected(write, control):
    reading = read_events(write(f"user,item\né¡,x\na{control}b,x\nc,x{control}y\n"))
    assert (len(reading.events), reading.rejected.causes) == (1, {"with a control character in an id": 2})


def test_a_year_or_a_month_is_not_seconds(write):
    reading = read_events(write(timed("2019", "201911", NOON, "2023-07-01 12:00", 0)))
    assert reading.events["timestamp"].to_pylist() == [0, NOON, NOON]
    assert reading.rejected.causes == {"with only a year or a month for a time": 2}
    with pytest.raises(R4Error, match="--time-format"):
        read_events(write(timed("201911", "201912")))
    assert column(write(timed("197002")), "timestamp", time_format="%Y%m") == [31 * 86400]


def test_counters_are_kept_with_a_warning(write):
    path = write(timed(1, 2019, 3000))
    assert column(path, "timestamp") == [1, 2019, 3000]
    assert "'2019'" in read_events(path).warnings[0]
    assert not read_events(path, ReadOptions(time_unit="s")).warnings


@pytest.mark.parametrize(
    "time",
    [
        "2023-07-01T04:00:00 PST",
        "2023-07-01 05:00:00 PDT",
        "2023-07-01 13:00 BST",
        "2023-07-01 14:00:00 CEST",
        "2023-07-01 12:00:00 GMT",
        "2023-07-01 12:00:00.000000 UTC",
        "2023-07-01 14:00:00 Europe/Amsterdam",
        "Sat, 01 Jul 2023 08:00:00 EDT",
        "July 1, 2023 12:00 PM",
    ],
)
def test_the_names_of_zones(write, time):
    assert column(write(timed(time)), "timestamp") == [NOON]


@pytest.mark.parametrize("place", [0, 20, 60])
def test_a_long_cell_may_be_in_any_row(write, settings, place):
    rows = [f"i{number},{'z' * (3_000_000 if number == place else 1)}\n" for number in range(61)]
    assert import_items(settings, [write(gzip.compress("".join(["item,text\n", *rows]).encode()))]).added == 61
    assert len(read_metadata(settings)[f"i{place}"]["text"]) == 3_000_000


@pytest.mark.parametrize("above", [0, 40])
def test_a_row_beyond_the_limit_is_refused(write, above):
    with pytest.raises(R4Error, match="longer than 8 MB"):
        read_events(write("user,item\n" + "a,b\n" * above + "a," + "z" * 3 * LONGEST_ROW + "\nc,d\n"))


def test_json_that_is_too_deep_to_follow_gets_a_message(write):
    deep = json.loads("[" * 600 + "1" + "]" * 600)
    with pytest.raises(R4Error, match=r"log\.csv"):
        read_events(write(json.dumps({"user": "u", "a": deep})), ReadOptions(item_column="a.b"))
