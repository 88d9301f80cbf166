import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from r4_common.errors import R4Error
from r4_replay.layouts import read_log
from r4_replay.world import World
from support.click_logs import START, made_up_visits, write_ebnerd, write_mind

VISITS = made_up_visits(readers=2)
NEWS = 'N1\tsports\tgolf\t"Fore, he said\tA summary.\nN2\tnews\tus\tÉté\n'
ROW = "1\tU1\t11/15/2019 12:05:09 AM\tN2 N9\tN1-1 N2-0\n"


def mind(folder, behaviours=ROW, news=NEWS):
    for name, content in (("behaviors.tsv", behaviours), ("news.tsv", news)):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_both_layouts_give_the_visits_that_were_written(tmp_path):
    for folder in (
        write_ebnerd(tmp_path / "e", VISITS),
        write_mind(tmp_path / "m", VISITS, ("MINDx_train", "MINDx_dev")),
    ):
        earlier, later = read_log(folder).periods
        assert earlier.visits + later.visits == VISITS and len(later.visits) == 40


def test_a_single_folder_is_split_by_time(tmp_path):
    earlier, later = read_log(write_mind(tmp_path, VISITS[::-1], ("all",)) / "all").periods
    assert (earlier.visits, later.visits) == (VISITS[:84], VISITS[84:])


def test_a_sample_keeps_whole_readers(tmp_path):
    earlier, later = read_log(write_mind(tmp_path, VISITS), most_readers=1).periods
    assert len({visit.reader for visit in earlier.visits + later.visits}) == 1 and len(later.visits) == 20


@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n", "\r"),
    ],
)
def test_mind_is_read_however_it_was_saved(tmp_path, saved):
    log = read_log(mind(tmp_path, saved(ROW), saved(NEWS)))
    (visit,) = log.periods[1].visits
    assert visit[:5] == ("1", "U1", 1573776309, ["N1", "N2"], ["N1"])
    assert [read.article for read in sorted(log.periods[0].histories["U1"], key=lambda read: read.at)] == ["N2", "N9"]
    assert [item.title for item in log.articles.values()] == ['"Fore, he said', "Été", ""]


def test_a_spreadsheets_quoting_is_undone(tmp_path):
    log = read_log(mind(tmp_path, '"' + ROW.strip().replace("\t", '"\t"') + '"', 'N1\ta\tb\t"The ""big"" open"'))
    assert (log.periods[1].visits[0].clicked, log.articles["N1"].title) == (["N1"], 'The "big" open')


@pytest.mark.parametrize(
    ("behaviours", "message"),
    [
        ("", "holds no impressions"),
        (ROW.replace("\t", ","), "line 1, is not id, user, time"),
        (ROW.replace("N1-1 N2-0", "N1 N2"), "test set has no clicks"),
        (ROW + ROW.replace("11/15", "15/11"), "line 2, has the time '15/11/2019"),
        ("id\tuser\ttime\thistory\timpressions\n" + ROW, "line 1, .* no header row"),
        (ROW.replace("2019", "9999"), "after 2240"),
        (ROW * 2, "impression 1 2 times"),
        (ROW.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(tmp_path, behaviours, message):
    with pytest.raises(R4Error, match=message):
        read_log(mind(tmp_path, behaviours))


def test_bad_folders_are_refused_with_their_cause(tmp_path):
    write_mind(tmp_path / "swapped", VISITS, ("dev", "train"))
    (write_ebnerd(tmp_path / "cut", VISITS) / "articles.parquet").write_text("PAR1")
    causes = {
        "absent": "is not a folder",
        ".": "holds no log",
        "swapped": "ends after",
        "cut": "not in EB-NeRD's layout",
    }
    for name, message in causes.items():
        with pytest.raises(R4Error, match=message):
            read_log(tmp_path / name)


def test_a_periods_history_is_unknown_before_it_begins(tmp_path):
    history = {
        "user_id": [0],
        "article_id_fixed": [[9999]],
        "impression_time_fixed": pa.array([[START * 10**6]], pa.list_(pa.timestamp("us"))),
        "read_time_fixed": [[40.0]],
        "scroll_percentage_fixed": [[100.0]],
    }
    pq.write_table(pa.table(history), write_ebnerd(tmp_path, VISITS) / "validation" / "history.parquet")
    world = World(read_log(tmp_path))
    before, after = (
        [item for item in world.impressions("0", period) if item.article.url == "9999"] for period in (0, 1)
    )
    assert not before and [(item.opened_at, item.finished_at, item.read_seconds) for item in after] == [
        (START, START, 40)
    ]


def test_a_publication_time_dates_an_article_unless_it_was_shown_earlier(tmp_path):
    early, late, undated = map(int, VISITS[0].shown[:3])
    articles = {
        "article_id": pa.array([early, late, undated, 9999], pa.int32()),
        "title": ["a", "b", "c", "never shown"],
        "subcategory": pa.array([[7], [], None, []], pa.list_(pa.int16())),
        "published_time": pa.array([START - 50, START + 50, None, START - 9], pa.timestamp("s")),
    }
    pq.write_table(pa.table(articles), write_ebnerd(tmp_path, VISITS) / "articles.parquet")
    catalog = World(read_log(tmp_path)).catalog
    rows = [catalog.row_of[str(key)] for key in (early, late, undated, 9999)]
    assert (catalog.born[rows] - START).tolist() == [-50, 0, 0, -9]
    assert catalog.articles[rows[0]].keywords == ["7"]


def test_a_log_past_the_limit_is_refused_and_a_sample_of_it_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr("r4_replay.layouts.MOST_SHOWINGS", 500)
    with pytest.raises(R4Error, match="--readers"):
        read_log(write_mind(tmp_path, VISITS))
    assert read_log(tmp_path, most_readers=1).periods
