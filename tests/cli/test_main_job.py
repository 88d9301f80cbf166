"""From subscriptions to a ranked list, with whole processes and the real default encoder."""

import subprocess
import sys

from support.commands import r4, r4_json
from support.newsstand import add_newsstand, assert_learned_sports, sports_to_read
from support.places import undeclared_files
from support.services import free_port
from support.stocking import rank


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

    for url in sports_to_read(before):
        r4("feedback", url, "finish")
    r4("run")
    assert_learned_sports(before, r4_json("top", "-n", 1000))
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
