"""What each release stored opens whole. The fixtures are made up, and are never written again."""

import json
import subprocess
from pathlib import Path

import pytest

from r4_cli.main import main
from r4_common import clock
from r4_rank import model
from support.stored import holds


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
def release(request, monkeypatch):
    recorded = json.loads((request.param / "answers.json").read_text())
    for name, value in recorded["variables"].items():
        monkeypatch.setenv(name, value)
    with clock.set_to(int(recorded["variables"]["R4_NOW"])):
        yield request.param, recorded["answers"], recorded.get("recipe", 1)


@pytest.fixture
def r4(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert exit_.value.code == 0, printed.err
        assert "warning" not in printed.err
        return printed.out

    return run


def items_and_sources(table):
    return [(row[1], row[4]) for row in (line.split(",") for line in table.splitlines())]


def check(r4, answers, recipe):
    for question, then in answers.items():
        now = r4(*question.split())
        if question.startswith("models") and recipe < model.RECIPE:
            assert [row["version"] for row in json.loads(now)] == [row["version"] for row in then]
        elif isinstance(then, str):
            assert items_and_sources(now) == items_and_sources(then), question
        else:
            assert holds(json.loads(now), then), question
    for stage in ("embedding", "recall", "prerank", "rank"):
        r4(stage, "--force")
    # Once RECIPE is raised, the stored model is retired, and the prior stands in.
    is_retired = any("retired" in row.get("trouble", "") for row in json.loads(r4("models", "list", "--json")))
    methods = {entry["method"] for entry in json.loads(r4("top", "--json"))}
    assert methods == {"prior" if is_retired else "personal model 1"}
    assert is_retired == (recipe < model.RECIPE)
    assert r4("doctor") == "Nothing is wrong.\n"


@pytest.mark.parametrize("later_recipes", [0, 1])
def test_a_stored_home_opens(release, r4, home, later_recipes, monkeypatch):
    monkeypatch.setattr(model, "RECIPE", model.RECIPE + later_recipes)
    folder, answers, recipe = release
    home.mkdir()
    subprocess.run(["tar", "-xf", folder / "home.tar.xz", "-C", home], check=True)
    check(r4, answers, recipe)


def test_a_stored_backup_opens_in_either_store(release, either_store, r4):
    folder, answers, recipe = release
    r4("restore", folder / "backup.tar.gz")
    check(r4, answers, recipe)
