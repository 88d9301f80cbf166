"""A log that is read and built a part at a time gives what a whole one does. The parts are made tiny here."""

import json
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from r4_collab import sparse_links
from r4_collab.api import BuildOptions, Event, ReadOptions, build, import_events
from r4_collab.builds import current_build
from r4_collab.cooccurrence import Linking, derive_acts, derive_links
from r4_collab.descriptions import UserLog
from r4_collab.events import from_table
from r4_collab.links import Links
from r4_collab.log import EventLog
from r4_collab.parsing import read_events
from r4_common.errors import R4Error
from support.shop import home_with, named_links, training

NOON = 1_700_000_000


@pytest.fixture
def in_pieces(monkeypatch):
    monkeypatch.setattr("r4_collab.parsing.BYTES_PER_PIECE", 1)
    monkeypatch.setattr("r4_collab.parsing.delimited.LONGEST_ROW", 1000)
    monkeypatch.setattr("r4_collab.parsing.objects._ROWS_PER_CHUNK", 40)
    monkeypatch.setattr("r4_collab.parsing._ROWS_PER_BATCH", 40)
    monkeypatch.setattr("r4_collab.sorting.ROWS_PER_FILE", 30)


def made_up(count, users=4, items=3, seconds=5, actions=("view", "buy")):
    chance = random.Random(0)
    return [
        Event(
            f"u{chance.randrange(users)}",
            chance.choice(actions),
            f"i{int(items * chance.random() ** 2)}",
            NOON + chance.randrange(seconds),
        )
        for _ in range(count)
    ]


def saved(rows, kind, write):
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path := write("", "log.parquet"))
        return path
    if kind == "json":
        return write("\n".join(map(json.dumps, rows)), "log.jsonl")
    return write("\n".join(kind.join(map(str, row)) for row in [rows[0], *map(dict.values, rows)]))


def rows_of(events):
    return [dict(zip(Event._fields[:4], event, strict=False)) for event in events]


@pytest.mark.parametrize(("kind", "seconds"), [(",", 5), (",", 1), ("::", 5), ("json", 5), ("parquet", 5)])
def test_every_copy_of_a_row_is_imported_once_and_in_order(in_pieces, settings, write, kind, seconds):
    events = made_up(200, seconds=seconds)
    import_events(settings, [saved(rows_of(events[:70]), kind, write)])
    imported = import_events(settings, [saved(rows_of(events), kind, write)])
    assert (imported.added, imported.known) == (130, 70)
    stored = from_table(EventLog(settings).follow()[0])
    assert Counter(stored) == Counter(events)
    assert stored[:70] == sorted(events[:70], key=lambda event: (event.timestamp, event.user))
    assert len(list(EventLog(settings).folder.glob("*.parquet"))) > 2
    assert not list(settings.nfs_root.glob("collab/import/*"))


@pytest.mark.parametrize(
    ("last", "cause"), [("u1,view,i1,01/02/2023", "which is the day"), ('u1,"view\nu2\n', "quotation")]
)
def test_a_fault_in_the_last_piece_leaves_the_log_as_it_was(in_pieces, settings, write, last, cause):
    path = saved(rows_of(made_up(200)), ",", write)
    with pytest.raises(R4Error, match=cause):
        import_events(settings, [write(f"{path.read_text()}\n{last}")])
    assert not EventLog(settings).revision().end


def test_later_pieces_are_judged_by_what_earlier_ones_held(in_pieces, settings, write):
    early, untimed = {"user": "12", "item": "a", "timestamp": NOON}, {"user": "7", "item": "a"}
    rows = [*[early] * 80, *[untimed] * 40, early | {"user": "12.0"}]
    imported = import_events(settings, [saved(rows, "json", write)])
    assert (imported.added, +imported.rejected.causes) == (81, {"without a time": 40})
    assert "'12' and '12.0'" in imported.warnings[0]


@pytest.mark.parametrize(
    ("early", "late", "options"),
    [
        ({"url": "/a"}, {"url": "/a", "item_id": "a"}, {}),
        ({"item": "a"}, {"item": "a", "action": "buy"}, {}),
        ({"item": "a"}, {"item": "a", "rating": 4}, {}),
        ({"about": {"id": "a"}}, {"about": {}}, {"item_column": "about.id"}),
        ({"item": "a", "timestamp": 7}, {"item": "a", "timestamp": 40_000}, {}),
    ],
)
def test_keys_that_come_or_go_late_mean_what_they_do_in_a_small_file(request, write, early, late, options):
    path = saved([{"user": "u"} | row for row in [early] * 80 + [late] * 80], "json", write)
    whole = read_events(path, ReadOptions(**options))
    request.getfixturevalue("in_pieces")
    pieced = read_events(path, ReadOptions(**options))
    assert (pieced.events, pieced.rejected.causes) == (whole.events, whole.rejected.causes)


def test_times_that_begin_late_are_pointed_out(in_pieces, write):
    with pytest.raises(R4Error, match="first 40 rows have no times"):
        read_events(saved([{"user": "u", "item": "a"}] * 40 + [{"user": "u", "item": "a", "ts": NOON}], "json", write))


def test_a_build_in_parts_equals_a_whole_one(tmp_path, monkeypatch):
    events = made_up(1500, 60, 40, 10**7, ("view", "view", "buy", "fork", "dislike"))
    home = home_with([event._replace(score=n % 5 or None) for n, event in enumerate(events)], tmp_path)
    UserLog(home).describe([(f"u{n}", NOON, {"plan": f"p{n % 3}"}) for n in range(60)])

    def arrays():
        build(home, BuildOptions(primary="buy", encode=False))
        folder = current_build(home)[1].folder
        return {str(path.relative_to(folder)): np.load(path) for path in folder.rglob("*.npy")}

    whole = arrays()
    monkeypatch.setattr("r4_collab.parts.ROWS_PER_PART", 100)
    monkeypatch.setattr("r4_collab.engine.ROWS_PER_PART", 100)
    monkeypatch.setattr("r4_collab.sparse_links._PAIRS_PER_BLOCK", 100)
    in_parts = arrays()
    assert in_parts.keys() == whole.keys() >= {"als/factors.npy", "pulse/heat.npy", "segment/targets.npy"}
    for name, expected in whole.items():
        np.testing.assert_allclose(in_parts[name], expected, rtol=1e-5, atol=1e-6, err_msg=name)


rows = st.tuples(*map(st.sampled_from, ("abcdefghijkl", "xy", "12345678", range(4))))


@settings(max_examples=30)
@given(st.lists(rows.map(lambda row: Event(*row)), min_size=25), st.sampled_from([None, 0, 1]), st.integers(1, 4))
def test_links_from_matrices_equal_those_of_the_joins(events, action, cap):
    with training(events) as given:
        data, is_one_action = given.data, action == 0
        linking, shape = Linking(len(data.user_ids), cap + 1, cap), (len(data.user_ids), data.catalog.size)
        derive_acts(given.engine, "targets", 0, cap + 2)
        derive_acts(given.engine, "sources", action, cap + 2)
        derive_links(given.engine, "links", "targets" if is_one_action else "sources", "targets", linking)
        sources, targets = (sparse_links.acts_of(data, number, cap + 2) for number in (action, 0))
        sparse_links.save_links(given.scratch, sources, sparse_links.Targets(targets, shape), linking, is_one_action)
        found, expected = Links.load(given.scratch), Links.read(given.engine, "links", data.catalog.size)
        assert named_links(found, data.catalog.items) == named_links(expected, data.catalog.items)
