"""Other programs' exports, and nested fields."""

import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from r4_collab.api import Event, ReadOptions, import_items
from r4_collab.descriptions import read_metadata
from r4_collab.events import from_table
from r4_collab.filters import Filters
from r4_collab.parsing import read_events
from r4_common.errors import R4Error

NOON = 1688212800
ISO = "2023-07-01T12:00:00Z"


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def events_in(path, **options):
    reading = read_events(path, ReadOptions(**options))
    assert not reading.rejected.count
    return from_table(reading.events)


def test_gorse_json(write):
    def row(kind, time):
        return {"FeedbackType": kind, "UserId": "ann", "ItemId": "saw", "Value": 3, "Timestamp": time, "Comment": ""}

    path = write(lines(row("star", "0001-01-01T00:00:00Z"), row("dislike", "2023-07-01T20:00:00.123456789+08:00")))
    assert events_in(path) == [Event("ann", "star", "saw", 0), Event("ann", "dislike", "saw", NOON)]


@pytest.mark.parametrize(
    ("time", "seconds"),
    [
        ("2023-07-01 12:00:00 +0000 UTC", NOON),
        ("2023-07-01 20:00:00.000000001 +0800 CST", NOON),
        ("2023-07-01 09:00:00 -0300 -03", NOON),
        ("2023-07-01 17:45:00 +0545 +0545", NOON),
        ("2023-07-01 14:00:00.5 +0200 CEST m=+0.000012", NOON),
        ("0001-01-01 00:00:00 +0000 UTC", 0),
    ],
)
def test_gorse_csv_with_the_times_of_go(write, time, seconds):
    path = write(f"feedback_type,user_id,item_id,time_stamp\r\nshare,ann,saw,{time}\r\n")
    assert events_in(path) == [Event("ann", "share", "saw", seconds)]


def test_the_labels_of_gorse_can_be_filtered_on(write, settings):
    rows = [{"ItemId": "saw", "Labels": {"Use": ["wood", "metal"]}}, {"ItemId": "axe", "Labels": {"Use": "wood"}}]
    import_items(settings, [write(lines(*rows))])
    assert Filters(read_metadata(settings)).passing("labels.use=metal") == {"saw"}


STAMP = {"id": "e", "timestamp": f"{NOON}000"}
METARANK = [
    STAMP | {"event": "item", "item": "saw", "fields": [{"name": "price", "value": 9}]},
    STAMP | {"event": "user", "user": "ann", "fields": []},
    STAMP | {"event": "ranking", "user": "ann", "items": [{"id": "saw"}, {"id": "axe"}]},
    STAMP | {"event": "interaction", "type": "click", "user": "ann", "session": "s1", "item": "saw"},
    STAMP | {"event": "interaction", "type": "cart", "session": "s2", "item": "axe"},
]


def test_metarank_gives_its_interactions_and_its_items(write, settings):
    path = write(lines(*METARANK))
    assert events_in(path) == [Event("ann", "click", "saw", NOON), Event("s2", "cart", "axe", NOON)]
    assert read_events(path).rejected.unrelated == {"item": 1, "user": 1, "ranking": 1}
    import_items(settings, [path])
    assert read_metadata(settings) == {"saw": {"price": "9"}}


def test_metarank_with_a_file_for_each_event(write, settings):
    for number, row in enumerate(METARANK):
        folder = write(lines(row), f"{number}.jsonl").parent
    assert [event.action for event in events_in(folder)] == ["click", "cart"]
    assert import_items(settings, [folder]).added == 1


def call(kind, **fields):
    return {"type": kind, "anonymousId": "tab", "messageId": "m", "timestamp": ISO, **fields}


SEGMENT = [
    call("identify", userId="ann", traits={"plan": "free"}),
    call("page", properties={"path": "/tools"}),
    call("track", event="Product Added", userId=None, properties={"product_id": 7.0}),
    call("track", event="Order Completed", userId="ann", properties={"products": [{"productId": 7}, {"sku": "axe"}]}),
]


def test_a_folder_of_segment(write):
    write(gzip.compress(lines(SEGMENT[0]).encode()), "source/day/1.ab.gz")
    folder = write(gzip.compress(lines(*SEGMENT[1:]).encode()), "source/day/2.cd.gz").parents[2]
    added = Event("tab", "product added", "7", NOON)
    assert events_in(folder) == [added, *(Event("ann", "order completed", item, NOON) for item in ("7", "axe"))]
    assert events_in(folder, item_column="properties.product_id") == [added]
    assert events_in(folder, item_column="properties.path") == [Event("tab", "page", "/tools", NOON)]


def test_a_table_of_segments_warehouse(write):
    text = io.StringIO()
    header = ["id", "anonymous_id", "user_id", "event", "event_text", "products", "timestamp"]
    csv.writer(text).writerows([header, ["m", "tab", "", "paid", "Paid", '[{"product_id":"saw"}]', ISO]])
    assert events_in(write(text.getvalue())) == [Event("tab", "paid", "saw", NOON)]


def test_an_export_in_which_no_item_is_found_is_refused(write, collab):
    path = write(lines(*SEGMENT))
    assert "--item-column" in collab("import", path, "--item-column", "properties.prodcut", code=1).err
    assert "2 rows of other kinds" in collab("import", path).err


def hit(name, user, *items):
    page = {"key": "page_location", "value": {"int_value": None, "string_value": f"/{name}"}}
    return {
        "event_date": "20230701",
        "event_timestamp": NOON * 10**6,
        "event_name": name,
        "event_params": [{"key": "entrances", "value": {"int_value": 1, "string_value": None}}, page],
        "user_id": user,
        "user_pseudo_id": "55.10",
        "items": [{"item_id": item, "quantity": number} for number, item in enumerate(items, 1)],
    }


GA4 = [hit("scroll", None), hit("view_promotion", None, "(not set)"), hit("view_item", None, "saw")]
GA4.append(hit("purchase", "ann", "saw", "axe"))


@pytest.mark.parametrize("form", ["json", "parquet"])
def test_ga4(write, form):
    path = write(lines(*GA4))
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(GA4), path)
    bought = [Event("ann", "purchase", item, NOON) for item in ("saw", "axe")]
    assert events_in(path) == [Event("55.10", "view_item", "saw", NOON), *bought]
    named = events_in(path, user_column="user_pseudo_id", item_column="items.item_id", score_column="items.quantity")
    assert [(one.user, one.item, one.score) for one in named[1:]] == [("55.10", "saw", 1), ("55.10", "axe", 2)]
    assert [one.item for one in events_in(path, item_column="items.1.item_id")] == ["axe"]
    pages = events_in(path, item_column="event_params.page_location")
    assert [one.item for one in pages] == [f"/{row['event_name']}" for row in GA4]


def test_flat_ga4_keeps_visitors_who_are_not_signed_in(write):
    path = write("event_name,user_id,user_pseudo_id,item_id\nview_item,,1.10,a\nview_item,,2.2,b\npurchase,ann,3,c\n")
    assert [event.user for event in events_in(path)] == ["1.10", "2.2", "ann"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("ratings.dat", "3::40::4.5::{} \n", {}),
        ("ratings.dat", "3::40::4.5::{}\r\n\r\n", {"delimiter": "::"}),
        ("x", "3::40::4.5::{}", {"user_column": "0", "item_column": "1", "score_column": "2", "time_column": "3"}),
        ("ratings.csv", "userId,movieId,rating,timestamp\n3,40,4.5,{}\n", {}),
        ("x", 'Title\nuser||item||rating||time\n"3"||40||4.5||{}\n', {"delimiter": "||"}),
        ("x", "user§item§rating§time\n3§40§4.5§{}\n", {"delimiter": "§"}),
    ],
)
def test_movielens_and_long_delimiters(write, name, content, options):
    assert events_in(write(content.format(NOON), name), **options) == [Event("3", "rate", "40", NOON, 4.5)]


def test_four_numbers_between_tabs_are_ratings_only_under_the_name_of_movielens(write):
    assert events_in(write(f"3\t40\t4\t{NOON}\n", "u.data")) == [Event("3", "rate", "40", NOON, 4)]
    with pytest.raises(R4Error, match="--user-column"):
        events_in(write(f"3\t40\t4\t{NOON}\n", "shop.tsv"))


def test_the_movies_of_movielens(write, settings):
    path = write('1::"Été": One, Two (1995)::Drama|War\n2::cut short\n'.encode("latin-1"), "movies.dat")
    assert import_items(settings, [path], ReadOptions(encoding="latin-1")).rejected.count == 1
    assert read_metadata(settings) == {"1": {"title": '"Été": One, Two (1995)', "genres": "Drama|War"}}


def test_a_list_of_ids_that_is_named_gives_an_event_for_each(write):
    path = write(lines({"user": "ann", "skus": [1, "b"]}, {"user": "bo", "skus": "c"}))
    assert [(one.user, one.item) for one in events_in(path, item_column="skus")] == [
        ("ann", "1"),
        ("ann", "b"),
        ("bo", "c"),
    ]


def test_a_path_that_leads_nowhere_or_through_two_lists_is_refused(write):
    path = write(lines({"user": "ann", "a": [{"id": 1}, {"id": 2}], "b": [{"n": 3}, {"n": 4}]}))
    with pytest.raises(R4Error, match=r"no column 'a\.di'"):
        events_in(path, item_column="a.di")
    with pytest.raises(R4Error, match="different lists"):
        events_in(path, item_column="a.id", score_column="b.n")


def test_an_items_id_may_be_nested(write, settings):
    import_items(settings, [write(lines({"ref": {"code": 4.0}, "title": "Saw"}))], ReadOptions(item_column="ref.code"))
    assert read_metadata(settings)["4"]["title"] == "Saw"


@pytest.mark.parametrize("seed", range(10))
def test_any_nesting_gives_each_item_once_with_its_own_score(write, seed):
    chance, expected = random.Random(seed), []
    keys = chance.choices("abc", k=chance.randint(1, 4))

    def nest(user, below):
        if chance.random() < 0.4:
            return [nest(user, below) for _ in range(chance.randint(1, 2))]
        if below:
            return {below[0]: nest(user, below[1:]), "other": [1, 2]}
        expected.append(Event(user, "rate", f"i{len(expected)}", 0, chance.randint(1, 5)))
        return {"id": expected[-1].item, "n": expected[-1].score}

    path = write(lines(*({"who": {"id": user}, keys[0]: nest(user, keys[1:])} for user in "uvwxyz")))
    stem = ".".join(keys)
    assert events_in(path, user_column="who.id", item_column=f"{stem}.id", score_column=f"{stem}.n") == expected


def test_parquet_may_nest_times_in_nanoseconds(write):
    kind = pa.list_(pa.struct([("id", pa.float64()), ("at", pa.timestamp("ns", "UTC"))]))
    seen = pa.array([[{"id": 4.0, "at": NOON * 10**9 + 1}]], kind)
    pq.write_table(pa.table({"user": ["ann"], "seen": seen}), path := write(""))
    assert events_in(path, item_column="seen.id", time_column="seen.at") == [Event("ann", "view", "4", NOON)]
