"""The manual against the code: its tutorials run, its variables exist, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from r4_cli.main import create_app
from r4_common.settings import Settings
from r4_common.variables import VARIABLES
from r4_stream import parameters
from r4_workflows.flows import FLOWS
from support.real_cluster.manual import shell_blocks
from support.real_cluster.sites import add_stories
from support.services import REPOSITORY, free_port

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("A reader", ["Matches your interest", "Off the list: you read it."]),
        ("A shop or publisher", ["eve,cups,1,", "fallback:", '"item":"teapot"']),
        ("An operator", ["Restored", "ann", "Nothing is wrong."]),
    ],
)
def test_a_tutorial_runs_as_it_is_written(heading, expected, web, tmp_path):
    script = "\n".join(shell_blocks(heading, "tutorials.md"))
    script = script.replace("https://example.org/feed.xml", add_stories(web, 8)[0]).replace("3010", str(free_port()))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ending = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
    done = subprocess.run(["bash", "-ec", ending + script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(text in done.stdout for text in expected), done.stdout


def variables_of_flags(command):
    own = {flag.envvar for flag in command.params if flag.envvar}
    return own.union(*map(variables_of_flags, getattr(command, "commands", {}).values()))


def test_configuration_lists_every_variable_and_no_other():
    def named_in(module):
        source = Path(sys.modules[module].__file__).read_text()
        return set(re.findall(r'"([A-Z][A-Z0-9]+(?:_[A-Z0-9]+)+)"', source))

    in_code = {variable.name for variable in VARIABLES.values()} | named_in(Settings.__module__)
    in_code |= named_in("r4_common.clock") | variables_of_flags(typer.main.get_command(create_app()))
    in_code |= set(parameters.VARIABLES.values())
    in_code |= {f"{flow.name.upper()}_TASK_FREQUENCY" for flow in FLOWS if flow.system}
    first_cells = re.findall(r"^\| (`.*?) \|", (REPOSITORY / "docs" / "configuration.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(first_cells))) == in_code


def test_no_module_reads_a_variable_past_settings():
    reads = re.compile(r'(environ|environment)\.get\("[A-Z]|\.(flag|whole_number)\("')
    readers = {path.name for path in REPOSITORY.glob("*/r4_*/**/*.py") if reads.search(path.read_text())}
    # The clock and the log work before there are settings, and NO_PROXY and the models' cache are not R4's.
    assert readers == {"clock.py", "console.py", "model_files.py", "steps.py"}


def test_every_link_leads_to_a_page_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, path, anchor)
