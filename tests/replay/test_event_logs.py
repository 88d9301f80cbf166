"""Logs of events, with titles and without impressions."""

import json
import random

import numpy as np
import pytest

from r4_collab.read_options import ReadOptions
from r4_common.clock import DAY, HOUR
from r4_common.errors import R4Error
from r4_replay.layouts import read_log
from r4_replay.log import EventOptions
from r4_replay.window import suitable_window
from support.click_logs import START, made_up_visits, write_mind

HEADER = "user,action,item,timestamp\n"
ITEMS = "item,title\na,Ant\nb,Bee\n"
EARLIER = [("ann", "view", "a", 0), ("bo", "view", "a", HOUR), ("bo", "like", "a", 2 * HOUR)]
LATER = [("ann", "view", "b", DAY), ("bo", "view", "b", DAY + 60), ("cy", "view", "a", DAY + 90)]


def csv_of(events):
    return HEADER + "".join(f"{user},{action},{item},{START + at}\n" for user, action, item, at in events)


def written(folder, **files):
    for name, content in files.items():
        if content is not None:
            (folder / f"{name}.csv").write_text(content if isinstance(content, str) else csv_of(content))
    return folder


def scored(log):
    return [[visit.id for visit in period.visits] for period in log.periods]


def test_train_and_test_are_the_periods_and_an_items_first_event_is_only_history(tmp_path):
    log = read_log(written(tmp_path, train=EARLIER, test=LATER, all=EARLIER + LATER, items=ITEMS))
    assert scored(log) == [["bo/a"], ["bo/b", "cy/a"]]
    assert log.periods[1].visits[0][1:5] == ("bo", START + DAY + 60, [], ["b"])
    assert [period.histories["ann"][0][:2] for period in log.periods] == [("a", START), ("b", START + DAY)]
    assert [(item.title, item.published_at - START) for item in log.articles.values()] == [("Ant", 0), ("Bee", DAY)]


def test_files_that_overlap_in_time_are_split_anew(tmp_path):
    log = read_log(written(tmp_path, train=LATER, test=EARLIER, items=ITEMS))
    assert scored(log) == [["bo/a"], ["bo/b", "cy/a"]] and "split anew" in log.warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_each_first_read_is_kept_once_and_scored_only_after_its_items_birth(tmp_path, seed):
    chance = random.Random(seed)
    actions, published = ["view", "view", "like", "dislike"], {f"i{n}": chance.randrange(40) * HOUR for n in range(9)}
    events = [
        (f"u{chance.randrange(9)}", chance.choice(actions), f"i{chance.randrange(20)}", chance.randrange(60) * HOUR)
        for _ in range(150)
    ]
    items = "".join(f"i{n},T,{START + published[f'i{n}'] if n < 9 else ''}\n" for n in range(20))
    log = read_log(written(tmp_path, log=events, items="id,title,published_at\n" + items) / "log.csv")

    born, first = dict(published), {}
    for user, action, item, at in sorted(events, key=lambda event: event[3]):
        born[item] = min(born.get(item, at), at)
        if action != "dislike":
            first.setdefault((user, item), at)
    visits = [(v.reader, v.clicked[0], v.at - START) for period in log.periods for v in period.visits]
    rest = [(u, r.article, r.at - START) for p in log.periods for u, reads in p.histories.items() for r in reads]
    assert sorted(visits) == sorted((*pair, at) for pair, at in first.items() if at > born[pair[1]])
    assert sorted(visits + rest) == sorted((*pair, at) for pair, at in first.items())
    assert {key: item.published_at - START for key, item in log.articles.items()} == born
    assert log.periods[0].visits[-1].at < log.periods[1].visits[0].at


def test_events_may_bring_their_titles_along(tmp_path):
    rows = [
        {"userId": user, "url": item, "ts": START + at, "Headline": item * 3} for user, _, item, at in EARLIER + LATER
    ]
    (file := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    log = read_log(file)
    assert [item.title for item in log.articles.values()] == ["aaa", "bbb"] and scored(log)[1] == ["bo/b", "cy/a"]


def test_items_give_feed_tags_and_publication_in_their_own_format(tmp_path):
    items = "sku;Name;Category;Tags;Pub date\na;Ant;Zoo;small|red;13.11.2023\nb;;;;soon\nc;Unread;;;12.11.2023\n"
    folder = written(tmp_path, all=EARLIER + LATER, items=items)
    with pytest.raises(R4Error, match=r"publication.* set --published-format"):
        read_log(folder)
    log = read_log(folder, options=EventOptions(published_format="%d.%m.%Y"))
    ant = log.articles["a"]
    assert (ant.feed_url, ant.keywords, ant.published_at) == ("Zoo", ["small", "red"], 1_699_833_600)
    assert scored(log)[0] == ["ann/a", "bo/a"] and "c" in log.articles
    assert "'soon'" in log.warnings[0] and "No title is given for 1 of 2 items" in log.warnings[1]


def test_only_the_named_actions_are_reading_and_any_action_dates_an_item(tmp_path):
    folder = written(tmp_path, train=EARLIER, test=[*LATER, ("cy", "like", "b", 2 * DAY)], items=ITEMS)
    assert scored(read_log(folder, options=EventOptions(read_actions=("like",)))) == [["bo/a"], ["cy/b"]]


def test_the_window_comes_from_the_earlier_period_unless_it_is_set(tmp_path):
    earlier = [(f"u{day}", "view", "a", day * DAY) for day in range(21)]
    later = [(f"v{day}", "view", "a", day * DAY) for day in range(100, 200)]
    folder = written(tmp_path, train=earlier, test=later, items=ITEMS)
    assert (read_log(folder).window, read_log(folder, window=HOUR).window) == (19 * DAY, HOUR)
    assert read_log(write_mind(tmp_path / "news", made_up_visits(readers=1))).window == 2 * DAY


@pytest.mark.parametrize(("old", "days"), [(0, 2), (20, 2), (21, 31)])
def test_a_log_is_news_while_four_clicks_in_five_come_within_two_days(old, days):
    assert suitable_window(np.array([HOUR] * (100 - old) + [30 * DAY] * old)) == days * DAY


def test_a_sample_of_readers_keeps_the_items_dates_and_passes_the_limit(tmp_path, monkeypatch):
    folder = written(tmp_path, train=EARLIER, test=LATER, items=ITEMS)
    whole = read_log(folder)
    monkeypatch.setattr("r4_replay.events.MOST_READS", 2)
    with pytest.raises(R4Error, match="--readers"):
        read_log(folder)
    sample = read_log(folder, most_readers=1)
    assert len(sample.periods[1].visits) == 1 and sample.articles == whole.articles


@pytest.mark.parametrize(
    ("events", "items", "options", "message"),
    [
        (HEADER, ITEMS, {}, "holds no events"),
        ("user,item\nann,a\nbo,a\n", ITEMS, {}, "have no times"),
        ([("ann", "view", "a", 0), ("bo", "view", "a", 0)], ITEMS, {}, "at 1 different time, and no later one"),
        ([("ann", "view", "a", 0), ("bo", "view", "a", 9)], ITEMS, {}, "set --window"),
        (EARLIER + LATER, None, {}, "no title column .* --items FILE"),
        (EARLIER + LATER, "item,title\nA1,Ant\n", {}, "such as 'a', where the titles' are such as 'A1'"),
        (EARLIER + LATER, ITEMS, {"title_column": "head"}, "no column 'head' among title"),
        (EARLIER + LATER, ITEMS, {"read_actions": ("view", "buy")}, "actions are view, like"),
        (EARLIER + LATER, ITEMS, {"reading": ReadOptions(user_column="who")}, "no column 'who'"),
    ],
)
def test_what_cannot_be_replayed_is_refused_with_its_cause(tmp_path, events, items, options, message):
    with pytest.raises(R4Error, match=message):
        read_log(written(tmp_path, all=events, items=items), options=EventOptions(**options))
