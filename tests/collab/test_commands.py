import csv
import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from r4_collab.builds import current_manifest
from support.model_contract import EVENTS, ODD_IDS, two_crowds
from support.shop import built, home_with


def test_from_a_file_to_recommendations_in_three_commands(collab, tmp_path):
    with (tmp_path / "log.csv").open("w") as file:
        csv.writer(file).writerows([["who", "action", "item", "timestamp", "score"], *EVENTS, ["", "view", "a", 1, 1]])
    imported = collab("import", tmp_path / "log.csv", "--user-column", "who")
    assert imported.out == "640 events added, 0 already known, 1 rejected\n"
    assert "times in seconds" in imported.err
    assert "without a user" in imported.err
    assert "640 events, 80 users, 24 items" in collab("build").out

    everyone = collab("recommend", "--all-users", "-n", 3)
    assert everyone.out.startswith("user,item,rank,score,source,reason\n")
    assert [row["rank"] for row in everyone.rows] == ["1", "2", "3"] * 80
    assert set(ODD_IDS) <= set(everyone.items)
    assert collab("recommend", "--user", "u0", "-n", 2, "--offset", 1).rows == everyone.rows[1:3]
    assert len(collab("similar", "--model", "vav", "-n", 4, "-8845298781299428018").rows) == 4
    assert "'-8845298781299428018" in collab("recommend", "--basket", "7", "-n", 30, "--spreadsheet").items

    (tmp_path / "items.csv").write_text("item,kind\ntool-3,saw\n")
    collab("import-items", tmp_path / "items.csv")
    assert collab("recommend", "--basket", "7", "--where", "kind=saw").items == ["tool-3"]
    assert collab("erase", "u0").out == "8 events erased\n"
    assert json.loads(collab("status", "--json").out)["build"]["users"] == 80


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["import", "missing.csv"], "Check the path"),
        (["build"], "r4 collab import"),
        (["build", "--weight", "fork=1,2"], "three numbers"),
        (["recommend"], "--user"),
        (["recommend", "--user", "u"], "r4 collab build"),
        (["recommend", "--user", "u", "--model", "stream"], "r4 collab build"),
        (["recommend", "--all-users"], "r4 collab import"),
        (["export"], "--files"),
        (["evaluate", "--plot", "plot.bmp"], ".png"),
    ],
)
def test_mistakes_get_one_line_with_a_cure(collab, arguments, cure):
    ran = collab(*arguments, code=1)
    assert (ran.out, ran.err.count("\n")) == ("", 1)
    assert cure in ran.err


def test_evaluate_ranks_the_models_and_builds_nothing(collab, home, tmp_path):
    settings = home_with(two_crowds(120), home)
    ran = collab("evaluate", "--models", "llr", "-n", 3, "--json", "--plot", tmp_path / "plot.svg")
    llr, popular = json.loads(ran.out)["models"]
    assert (llr["model"], popular["model"]) == ("llr", "popular")
    assert llr["ndcg"] - llr["margin"] > popular["ndcg"] + popular["margin"]
    assert "nDCG@3" in (tmp_path / "plot.svg").read_text()
    assert current_manifest(settings) is None
    assert "popular" in collab("evaluate", "--models", "popular", "--split", "user", "--plot", tmp_path / "p.png").out


def test_files_hold_the_lists_joined_with_metadata(collab, home, tmp_path):
    built(EVENTS, home, models=("llr", "vav", "graph"))
    (tmp_path / "items.csv").write_text("item,title\n007,Earl Grey\n")
    collab("import-items", tmp_path / "items.csv")
    collab("export", "--files", tmp_path / "out")
    collab("export", "--files", tmp_path / "out", "--format", "parquet")
    for name in ("graph-users", "graph-items"):
        rows = [json.loads(line) for line in (tmp_path / "out" / f"{name}.jsonl").read_text().splitlines()]
        assert next(row for row in rows if row["item"] == "007")["metadata"] == {"title": "Earl Grey"}
        stored = pq.read_table(tmp_path / "out" / f"{name}.parquet").to_pylist()
        assert [row | {"metadata": json.loads(row["metadata"])} for row in stored] == rows
    assert len((tmp_path / "out" / "vav.txt").read_text().splitlines()) == 24
    assert (tmp_path / "out" / "item-links.csv").read_text().startswith("id,b_b_links\n")


def test_a_shop_serves_without_the_other_extras_and_starts_light():
    script = """
import sys
from r4_server.single import collab_app
from r4_cli.main import create_app as create_command
from r4_common.settings import Settings
create_command(), collab_app(Settings.from_environment())
print(*{"torch", "pymongo", "nh3", "lxml", "numba", "duckdb", "pyarrow", "lightgbm"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_flags_that_would_do_nothing_are_refused(collab, home, tmp_path):
    built(EVENTS, home, models=())
    assert "no action 'veiw'" in collab("build", "--models", "graph", "--weight", "veiw=1,0,1", code=1).err
    assert "r4 collab build" in collab("export", "--files", tmp_path / "out", code=1).err


def test_all_users_get_the_same_lists_from_several_processes(collab, home, monkeypatch):
    built(EVENTS, home, models=("llr",))
    alone = collab("recommend", "--all-users", "--exclude", "7").out
    monkeypatch.setattr("r4_collab.everyone._USERS_PER_WORKER", 10)
    monkeypatch.setattr("r4_collab.everyone.usable_cores", lambda: 2)
    assert collab("recommend", "--all-users", "--exclude", "7").out == alone and alone.count("\n") == 801
