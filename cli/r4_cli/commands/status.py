"""`r4 status`."""

import typer

from r4_cli.output import age, print_json, print_table
from r4_cli.session import JsonOption, UserOption, open_knowledge
from r4_common import clock
from r4_common.console import printable
from r4_common.fetch.advice import with_advice
from r4_common.records import StageReport, Status

app = typer.Typer()


@app.command()
def status(user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show the health of stages and feeds."""
    with open_knowledge(user) as knowledge:
        state = knowledge.status()
    if as_json:
        print_json(state)
        return
    sharded = any(report.shard for report in state.stages)
    runs = [
        (
            f"{run.stage} {run.shard}" if sharded else run.stage,
            age(run.started_at),
            _result(run, state),
            age(run.succeeded_at),
            _summary(run),
        )
        for run in state.stages
    ]
    if runs:
        print_table(["Stage", "Last run", "Result", "Last success", "Summary"], runs)
    else:
        print("No stage has run yet. Start them with `r4 run`.")
    if state.fetch_expected_at:
        minutes = (state.fetch_expected_at - clock.now()) // 60 + 1
        print(f"Going by its last two runs, sync runs next in {minutes} min.")
    for run in state.stages:
        for warning in run.warnings:
            print(printable(f"Warning from {run.stage}: {warning}"))
    print()
    print_table([name.capitalize() for name in state.funnel], [list(state.funnel.values())])
    if state.all_muted:
        print("Your mutes cover every recent article. `r4 mute list` shows them.")
    if state.failing_feeds:
        print()
        rows = [(feed.title, age(feed.succeeded_at), with_advice(feed.error)) for feed in state.failing_feeds]
        print_table(["Failing feed", "Last success", "Cause"], rows)


def _result(run: StageReport, state: Status) -> str:
    if run.running_since:
        return "running"
    has_trouble = run.warnings or (run.stage == "sync" and state.failing_feeds)
    return "warning" if has_trouble and run.outcome != "failed" else run.outcome


def _summary(run: StageReport) -> str:
    if run.outcome == "skipped" and run.work_summary:
        return f"{run.summary}. Last real run, {age(run.worked_at)}: {run.work_summary}"
    return run.summary
