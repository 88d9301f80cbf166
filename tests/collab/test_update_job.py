import pyarrow.parquet as pq
import pytest

from support.shop import PHONE_EVENTS


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs" / "2013").mkdir(parents=True)
    lines = [*("\t".join(event[:3]) for event in PHONE_EVENTS), "u1\tlike\tipad"]
    (folder / "day.tsv").write_text("\r".join(lines), newline="")
    (folder / "notes.txt").write_text("not a log")
    return tmp_path / "logs"


def recs(folder):
    return {(row["user"], row["item"]): row["score"] for row in pq.read_table(folder / "recs").to_pylist()}


def tree(folder):
    return sorted(str(path.parent.relative_to(folder)) for path in folder.rglob("part-*"))


def test_the_tree_holds_the_known_answers(collab, logs, tmp_path):
    out = tmp_path / "out"
    collab("update-job", "-i", logs, "-o", out, "-t", tmp_path / "temp", "-s", "SIMILARITY_COOCCURRENCE", "-x", "-r", 2)
    assert tree(out) == [
        *("actions/other", "actions/purchase", "actions/view", "id-indexes/items", "id-indexes/users"),
        *("item-links-docs", "p-recs/recs", "p-recs/sims", "prefs/other", "prefs/purchase", "prefs/view"),
        *("s-recs/recs", "s-recs/sims", "user-history-docs"),
    ]
    assert recs(out / "p-recs") == {("u1", "galaxy"): 1, ("u2", "iphone"): 1, ("u4", "ipad"): 1, ("u4", "nexus"): 1}
    crossed = recs(out / "s-recs")
    assert {key[1]: score for key, score in crossed.items() if key[0] == "u1"} == {"galaxy": 7, "nexus": 4}
    assert {key[1]: score for key, score in crossed.items() if key[0] == "u4"} == {"ipad": 3, "nexus": 3}
    links = (out / "item-links-docs" / "part-00000.csv").read_text().splitlines()
    assert links[0] == "id,b_b_links,b_a_links"
    assert links[-3:] == ["iphone,galaxy ipad,galaxy ipad iphone nexus", links[-2], "surface,,nexus surface"]
    histories = (out / "user-history-docs" / "part-00000.csv").read_text().splitlines()
    assert histories[:2] == ["id,b_history,a_history", "u1,iphone ipad,iphone ipad nexus galaxy"]


def test_the_steps_run_alone_and_in_order(collab, logs, tmp_path):
    whole, stepwise = tmp_path / "whole", tmp_path / "stepwise"
    collab("update-job", "--input", logs, "--output", whole, "--xRecommend")
    collab("update-job", "--input", logs, "--output", whole)
    assert "'split' first" in collab("update-job", "-o", stepwise, "--step", "build", code=1).err
    collab("update-job", "-i", logs, "-o", stepwise, "--step", "split")
    assert "'build' first" in collab("update-job", "-o", stepwise, "--step", "export", code=1).err
    for step in ("build", "export"):
        collab("update-job", "-o", stepwise, "--step", step)
    assert tree(stepwise) == tree(whole)
    assert recs(stepwise / "p-recs") == recs(whole / "p-recs")


def test_other_columns_actions_and_index_folder(collab, tmp_path):
    (tmp_path / "a.log").write_text("".join(f"{item},{user},{action[0]}\n" for user, action, item, *_ in PHONE_EVENTS))
    flags = ["-ifp", ".log", "-iidc", 0, "-uidc", 1, "-ac", 2, "-a1", "p", "-a2", "v", "-ix", tmp_path / "ids"]
    collab("update-job", "-i", tmp_path, "-o", tmp_path / "out", "-s", "SIMILARITY_COSINE", *flags)
    assert recs(tmp_path / "out" / "p-recs")["u1", "galaxy"] == 0.5
    assert pq.read_table(tmp_path / "ids" / "users")["id"].to_pylist() == ["u1", "u2", "u3", "u4"]


@pytest.mark.parametrize(
    ("flags", "cure"), [(["-a1", "buy"], "Choose from"), (["-s", "X"], "_COSINE"), (["-ifp", ".csv"], "No file")]
)
def test_mistakes_write_nothing(collab, logs, tmp_path, flags, cure):
    assert cure in collab("update-job", "-i", logs, "-o", tmp_path / "out", *flags, code=1).err
    assert not (tmp_path / "out").exists()
