"""Runs stages in this process."""

from importlib import import_module

import typer

from r4_cli.session import open_any_knowledge
from r4_common.knowledge import Knowledge
from r4_common.records import StageReport
from r4_common.stage import print_report, run_stage


def run_named(name: str, knowledge: Knowledge, force: bool = False) -> StageReport:
    return run_stage(import_module(f"r4_{name}.stage").STAGE, knowledge, force)


def run_and_exit(name: str, force: bool, as_json: bool) -> None:
    with open_any_knowledge() as knowledge:
        report = run_named(name, knowledge, force)
    print_report(report, as_json)
    raise typer.Exit(int(report.outcome == "failed"))
