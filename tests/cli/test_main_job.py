"""From subscriptions to a ranked list, with whole processes and the real default encoder."""

import json
import subprocess
import sys
from statistics import median

from support.commands import r4, r4_json
from support.newsstand import add_newsstand
from support.places import undeclared_files
from support.services import REPOSITORY, free_port
from support.stocking import rank

SPORTS_READ = ("08f793", "264dc3", "0d4612", "65ce3a", "358cc4")
SPORTS_UNREAD = ("8e3efa", "ecb46e", "eecd25", "921019", "9a4402", "c81e13")


def page_name(url):
    return url.rpartition("/")[2][:6]


def test_the_demo_learns_from_reading_and_leaves_the_users_home_alone(home, tmp_path):
    elsewhere = {"NFS_ROOT_DIRECTORY": str(home), "KNOWLEDGE_BASE_API_URL": f"http://127.0.0.1:{free_port()}"}
    before, _, after = r4("demo", **elsewhere).stdout.partition("The reader finishes")
    assert "Because you read" not in before
    assert after.count("Because you read") >= 5
    assert after.count("Night Sky Notes") > before.count("Night Sky Notes")
    assert not home.exists()


def test_real_pages_are_ranked_and_the_list_follows_reading(web, settings):
    r4("feeds", "add", *add_newsstand(web))
    r4("run")
    before = r4_json("top", "-n", 1000)
    assert sum(entry["extracted"] for entry in before) >= 155

    imports = r4("run", "--json", PYTHONPROFILEIMPORTTIME="1")
    assert not any(library in imports.stderr for library in ("onnxruntime", "torch", "lightgbm"))
    assert imports.stdout.count('"outcome": "done"') == 1, "only sync has work"

    for entry in before:
        if page_name(entry["url"]) in SPORTS_READ:
            r4("feedback", entry["url"], "finish")
    r4("run")
    after = r4_json("top", "-n", 1000)
    old, new = ({page_name(entry["url"]): place for place, entry in enumerate(top, 1)} for top in (before, after))
    assert set(SPORTS_READ) <= old.keys() - new.keys()
    assert median(new[name] for name in SPORTS_UNREAD) <= median(old[name] for name in SPORTS_UNREAD) / 2
    labels = json.loads((REPOSITORY / "benchmarks/samples/page_labels.json").read_text())
    naming = {page_name(entry["url"]) for entry in after if entry["reason_url"]}
    assert naming and naming <= set(labels["subjects"]["sport"].split())
    assert r4_json("interests", "list")["learned"]
    assert not undeclared_files(settings)


def test_a_run_without_feeds_says_what_to_do():
    assert "r4 feeds import" in r4("run").stderr


def test_a_closed_pipe_ends_the_command_quietly(knowledge):
    rank(knowledge, *map(str, range(1500)))
    done = subprocess.run(
        f"'{sys.executable}' -m r4_cli top -n 1500 --json | head -n 1", shell=True, capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"[\n", b"")
