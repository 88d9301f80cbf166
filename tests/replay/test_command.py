import csv
import json

import numpy as np
import pytest

from r4_common import clock
from r4_common.clock import HOUR
from r4_common.records import Feedback
from support.click_logs import LATER, START, made_up_visits, title, write_ebnerd, write_mind
from support.reading import NOW, article, browse, offer, spread


def test_a_log_gives_scores_figures_a_funnel_and_a_plot(replay, loads, tmp_path):
    visits = made_up_visits()
    log, scores, plot = write_ebnerd(tmp_path / "log", visits), tmp_path / "scores.csv", tmp_path / "plot.svg"
    status, out, _ = replay(log, "--mode", "crowd", "--scores", scores, "--plot", plot, "--funnel", 40, "--json")
    report = json.loads(out)
    with scores.open() as file:
        score = {(row["impression_id"], row["article_id"]): float(row["score"]) for row in csv.DictReader(file)}
    auc = [
        np.mean([score[visit.id, visit.clicked[0]] > score[visit.id, key] for key in {*visit.shown} - {*visit.clicked}])
        for visit in visits
        if visit.at >= LATER
    ]
    assert status == 0 and report["figures"]["R4"]["auc"]["mean"] == pytest.approx(np.mean(auc))
    assert sum(band["visits"] for band in report["by_clicks"]) == len(auc)
    funnel = report["funnel"]
    assert funnel["hit_rate"]["R4's list"]["mean"] > funnel["hit_rate"]["newest first"]["mean"]
    assert funnel["survival"]["prerank"]["mean"] == 1 > funnel["survival"]["tight prerank"]["mean"]
    assert "Articles read so far" in plot.read_text()

    status, out, _ = replay(log, "--funnel", 5, "--neighbours", 1, "--plot", plot)
    assert status == 0 and all(text in out for text in ("nDCG@10", "upstream's formula", "Hit rate", "llr × 1"))
    assert len(loads) == 1


@pytest.mark.parametrize("mode", ["solo", "crowd"])
def test_a_log_of_events_gives_a_hit_rate_over_the_window(replay, tmp_path, mode):
    visits = made_up_visits(readers=3)
    events = (f"{visit.reader};{visit.clicked[0]};{visit.at}\n" for visit in visits)
    (tmp_path / "log.csv").write_text("who;item;time\n" + "".join(events))
    titles = {f"{key},{title(key)},{START + int(key) // 8 * HOUR - 1}\n" for visit in visits for key in visit.shown}
    (tmp_path / "titles.csv").write_text("id,title,published_at\n" + "".join(sorted(titles)))
    arguments = [tmp_path / "log.csv", "--items", tmp_path / "titles.csv", "--user-column", "who", "--mode", mode]

    status, out, _ = replay(*arguments, "--window", "8h", "--funnel", 30, "--scores", tmp_path / "out.csv", "--json")

    funnel = json.loads(out)["funnel"]
    assert status == 0 and funnel["window"] == 8 * HOUR and 40 < funnel["pool"] <= 64
    assert funnel["hit_rate"]["R4's list"]["mean"] > funnel["hit_rate"]["newest first"]["mean"]
    with (tmp_path / "out.csv").open() as file:
        pairs = [(row["impression_id"], row["article_id"]) for row in csv.DictReader(file)]
    reads = {name for name, _ in pairs}
    assert all((name, name.partition("/")[2]) in pairs for name in reads) and len(pairs) > len(reads)


def test_a_log_of_events_with_nothing_to_choose_from_is_refused(replay, tmp_path):
    (tmp_path / "log.csv").write_text(
        "user,item,title,time\n" + "".join(f"{n},1,law 1,{START + n}\n" for n in range(9))
    )
    status, _, message = replay(tmp_path / "log.csv")
    assert status == 1 and "Give a longer log" in message


def test_a_folders_name_is_drawn_as_text(replay, tmp_path):
    log, plot = write_mind(tmp_path / r"$\x$", made_up_visits(readers=1)[:9], ("train",)), tmp_path / "plot.svg"
    assert replay(log, "--plot", plot)[0] == 0 and r"$\x$, solo" in plot.read_text()


def test_a_file_that_cannot_be_written_is_refused_before_the_work(replay, loads, tmp_path):
    log = write_mind(tmp_path, made_up_visits(readers=1))
    status, _, message = replay(log, "--scores", log / "train" / "news.tsv" / "out" / "scores.csv")
    assert status == 1 and "cannot be written" in message and not loads


def test_without_a_folder_it_tells_the_reader_whether_they_gain(replay, knowledge, home):
    with clock.set_to(NOW):
        browse(knowledge, 30, lambda shown: shown[0])
        status, out, _ = replay()
    assert status == 0 and out.startswith("The ranking beats newest-first for you")
    assert (home / "replay" / "own.png").read_bytes().startswith(b"\x89PNG")


def test_reading_without_showings_is_set_against_what_went_unread(replay, knowledge):
    read = [article("law", 100 + number, age=30 * HOUR) for number in range(12)]
    with clock.set_to(NOW):
        offer(knowledge, read + spread(3, age=20 * HOUR))
        knowledge.give_feedback(Feedback(item.url, "finish", NOW - n * HOUR) for n, item in enumerate(read))
        status, out, _ = replay()
    assert status == 0 and "beats newest-first" in out and "Few showings" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no reading to replay"),
        (["--mode", "crowd"], "need a click log"),
        (["--plot", "a.doc"], ".png"),
        (["log", "--window", "2"], "48h"),
    ],
)
def test_what_cannot_be_replayed_is_refused(replay, arguments, message):
    status, _, log = replay(*arguments)
    assert status == 1 and message in log
