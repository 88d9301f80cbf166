import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from r4_collab.api import Event, ReadOptions, import_events, import_items
from r4_collab.descriptions import read_metadata
from r4_collab.events import from_table
from r4_collab.log import EventLog
from r4_collab.parsing import read_events
from r4_common.errors import R4Error

CLEAN = "user,action,item,timestamp\n007,view,NA,1615525380\n7,purchase,-8845298781299428018,1615525440\n"
EXPECTED = [Event("007", "view", "NA", 1615525380), Event("7", "purchase", "-8845298781299428018", 1615525440)]
ROWS = [dict(zip(Event._fields, event[:4], strict=False)) for event in EXPECTED]


def events_in(path, **options):
    return from_table(read_events(path, ReadOptions(**options)).events)


def with_times(first, second):
    return CLEAN.replace("1615525380", first).replace("1615525440", second)


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Export of 12 March, all shops\n\n" + CLEAN,
    "capitals": CLEAN.replace("view", "View").replace("user,", "User ID,").replace("item,", "ProductId,"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "wrapped name": CLEAN.replace("user,", '"User\nID",'),
    "title with a lone quote": '"Shop\n' + CLEAN,
    "title in brackets": "[Export]\n" + CLEAN,
    "digits": with_times("202103120503", "20210312050400"),
    "header repeated": CLEAN + CLEAN.splitlines()[0],
    "milliseconds": with_times("1615525380000", "1615525440999"),
    "ISO": with_times("2021-03-12T05:03:00Z", "2021-03-12 06:04:00+01:00"),
    "no scores": CLEAN.replace("timestamp", "timestamp,rating").replace("380", "380,NaN").replace("440", "440,\\N"),
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON lines": "\n".join(map(json.dumps, ROWS)).replace('"-8845298781299428018"', "-8845298781299428018"),
    "JSON array": json.dumps(ROWS, indent=2),
}


@pytest.mark.parametrize("form", SAME)
def test_files_as_people_save_them_give_the_same_events(write, form):
    reading = read_events(write(SAME[form]))
    assert (from_table(reading.events), reading.rejected.count) == (EXPECTED, 0)


def test_parquet_with_typed_columns(tmp_path):
    table = pa.Table.from_pylist(ROWS)
    pq.write_table(table.set_column(3, "time", table["timestamp"].cast(pa.timestamp("s"))), tmp_path / "log.parquet")
    assert events_in(tmp_path / "log.parquet") == EXPECTED


def test_a_folder_is_searched_and_its_side_files_ignored(write):
    header, first, second = CLEAN.splitlines()
    write(gzip.compress(f"{header}\n{second}".encode()), "a/deep/one.csv.gz")
    write("junk", "_SUCCESS")
    assert events_in(write(f"{header}\n{first}", "two.tsv").parent) == EXPECTED


def test_columns_by_name_or_by_number(write):
    assert events_in(write(CLEAN.replace("user,", "who,")), user_column="who") == EXPECTED
    numbers = {"user_column": "0", "action_column": "1", "item_column": "2", "time_column": "3"}
    assert events_in(write(CLEAN.split("\n", 1)[1]), **numbers) == EXPECTED
    assert events_in(write("u\tview\ta,b,c,d,e\t1\n"), **numbers) == [Event("u", "view", "a,b,c,d,e", 1)]


def test_the_unit_is_told_and_can_be_overridden(write):
    assert "times in milliseconds" in read_events(write(SAME["milliseconds"])).notes
    assert events_in(write(CLEAN), time_unit="ms")[0].timestamp == 1615525


def test_day_and_month_are_never_guessed(write):
    path = write(with_times("12-03-2021 06:03", "12-03-2021 06:04"))
    with pytest.raises(R4Error, match="--time-format"):
        events_in(path)
    assert events_in(path, time_format="%d-%m-%Y %H:%M", timezone="Europe/Berlin") == EXPECTED


def test_bad_rows_are_counted_by_cause_and_the_rest_is_kept(write):
    bad = ",view,a,1\nu,view,a,soon\nu,view\nu,view,8.84E+18,1\n" + "u,view,,1\n" * 9
    reading = read_events(write(CLEAN * 7 + bad))
    assert from_table(reading.events) == sorted(EXPECTED * 7)
    assert reading.rejected.causes == {
        "without an item": 9,
        "without a user": 1,
        "with an unreadable time": 1,
        "with 2 fields for 4 columns": 1,
        "with an id that a spreadsheet has rounded": 1,
    }
    assert len(reading.rejected.examples) == 5


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        ("a,b\n1,2\n", "--user-column"),
        ("user,item\né,x\n".encode("cp1252"), "--encoding"),
        (b"PK\x03\x04rest", "Save it as CSV"),
        (gzip.compress(CLEAN.encode())[:-20], "whole"),
        ('user,item,action\n"a,b,view\nc,d,view\n', "quotation mark"),
        ("user,item,user\n1,2,3\n", "two columns"),
        ('{"user": ' + "[" * 100_000, "rejected"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_is_named_with_a_cure(write, content, cure):
    with pytest.raises(R4Error, match=f"log.csv.*{cure}"):
        events_in(write(content))


def test_importing_twice_doubles_nothing(write, settings):
    assert import_events(settings, [write(CLEAN)]).added == 2
    again = import_events(settings, [write(SAME["ISO"] + "9,view,a,2021-03-13\n", "later.csv")])
    assert (again.added, again.known, EventLog(settings).revision().end) == (1, 2, 3)


def test_both_formats_of_gh_archive(write, settings):
    def old(kind, stars, time):
        repository = {"owner": "o", "name": "r", "watchers": stars, "forks": 2, "fork": False}
        return json.dumps({"type": kind, "actor": "ann", "created_at": time, "repository": repository})

    new = {
        "type": "PullRequestEvent",
        "actor": {"login": "bo"},
        "repo": {"name": "o/r"},
        "created_at": "2015-01-01T15:00:00Z",
    }
    write(json.dumps(new) + "\n", "0.json")
    hour = old("WatchEvent", 8, "2012/04/11 15:01:34 -0700") + old("PushEvent", 7, "2012/04/11 15:01:33 -0700")
    import_events(settings, [write(gzip.compress(hour.encode()), "1.json.gz").parent])
    assert from_table(EventLog(settings).follow()[0]) == [
        Event("bo", "pull_request", "o/r", 1420124400),
        Event("ann", "push", "o/r", 1334181693),
        Event("ann", "watch", "o/r", 1334181694),
    ]
    assert read_metadata(settings) == {"o/r": {"owner": "o", "stars": 8, "forks": 2, "fork": False}}


def test_metadata_is_merged_field_by_field(write, settings):
    import_items(settings, [write("Our range\nid;url;price\n007;https://a.example;3\n7;;4\n")])
    imported = import_items(settings, [write('{"item": "007", "tags": ["a", "b"], "price": null}\n{"price": 1}')])
    assert (imported.added, imported.rejected.count) == (1, 1)
    assert read_metadata(settings) == {"007": {"url": "https://a.example", "tags": ["a", "b"]}, "7": {"price": "4"}}


def test_a_key_that_a_json_row_lacks_keeps_its_value(write, settings):
    import_items(settings, [write("item,title,price\na,Tea,3\nb,Saw,4\n")])
    import_items(settings, [write('{"item": "a", "price": 5}\n{"item": "b", "title": "Axe"}')])
    assert read_metadata(settings) == {"a": {"title": "Tea", "price": "5"}, "b": {"title": "Axe", "price": "4"}}


def test_a_sku_is_the_id_rather_than_the_products_name(write, settings):
    imported = import_items(settings, [write("product,sku\nEarl Grey,007\n")])
    assert (read_metadata(settings), imported.notes) == ({"007": {"product": "Earl Grey"}}, ["item from column 'sku'"])
    assert events_in(write("customer,page,sku\nu,checkout,007\n")) == [Event("u", "view", "007")]


@pytest.mark.parametrize("end", ["\n", "\r"])
@pytest.mark.parametrize("last", ["plain", '"14 inch'])
def test_a_stray_quotation_mark_in_an_unused_column_swallows_no_rows(write, end, last):
    with pytest.raises(R4Error, match=r"quotation mark.*line 2"):
        events_in(write(end.join(["user,item,title", 'a,x,"12 inch', "b,y,plain", f"c,z,{last}", ""])))


def test_a_quoted_cell_may_span_lines(write):
    assert len(events_in(write('"Our" shop\nuser,item,title\na,x,"12"" pan,\nwith, a lid"\nb,y,12" pan\n'))) == 2


def test_ids_with_a_prefix_are_no_header(write):
    assert len(events_in(write("user:1,item:2\nuser:3,item:4\n"), user_column="0", item_column="1")) == 2
    assert events_in(write("user_id:token\titem_id:token\trating:float\nu\ti\t4\n")) == [Event("u", "rate", "i", 0, 4)]


def test_an_action_flag_that_is_not_used_is_mentioned(write):
    assert any("--action" in note for note in read_events(write(CLEAN), ReadOptions(action="purchase")).notes)


def test_odd_layouts_get_a_message(write):
    with pytest.raises(R4Error, match="header"):
        events_in(write("\n" * 40 + CLEAN))
    for delimiter in "\n§":
        with pytest.raises(R4Error, match="--delimiter"):
            events_in(write(CLEAN), delimiter=delimiter)


def test_a_json_list_or_object_is_no_id(write):
    rows = [{"user": {"id": 1}, "item": "a"}, {"user": "u", "item": [1, 2]}, {"user": "{0a-1b}", "item": "[x]"}]
    reading = read_events(write(json.dumps(rows)), ReadOptions(user_column="user"))
    assert from_table(reading.events) == [Event("{0a-1b}", "view", "[x]")]
    assert reading.rejected.causes == {"with a list or an object for an id": 2}


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_broken_byte_in_a_late_row_that_is_too_short_gets_a_message(write):
    with pytest.raises(R4Error, match="--encoding"):
        events_in(write(CLEAN.encode() * 500 + b"\xff\n"))


def test_json_lines_may_follow_a_comment(write):
    assert events_in(write("# exported today\n" + SAME["JSON lines"])) == EXPECTED
