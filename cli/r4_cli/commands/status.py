"""`r4 status`."""

import typer

from r4_cli.output import age, print_json, print_table
from r4_cli.session import JsonOption, UserOption, open_knowledge

app = typer.Typer()


@app.command()
def status(user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show the health of stages and feeds."""
    with open_knowledge(user) as knowledge:
        state = knowledge.status()
        failing = [item for item in knowledge.subscriptions() if item.feed.error]
    if as_json:
        feeds = [{"url": item.feed.url, "title": item.title, "error": item.feed.error} for item in failing]
        print_json({"stages": state.stages, "funnel": state.funnel, "failing_feeds": feeds})
        return
    sharded = any(report.shard for report in state.stages)
    runs = [
        (
            f"{run.stage} {run.shard}" if sharded else run.stage,
            age(run.started_at),
            run.outcome,
            age(run.succeeded_at),
            run.summary,
        )
        for run in state.stages
    ]
    if runs:
        print_table(["Stage", "Last run", "Result", "Last success", "Summary"], runs)
    else:
        print("No stage has run yet. Start them with `r4 run`.")
    print()
    print_table([name.capitalize() for name in state.funnel], [list(state.funnel.values())])
    if failing:
        print()
        rows = [(item.title, age(item.feed.succeeded_at), item.feed.error) for item in failing]
        print_table(["Failing feed", "Last success", "Cause"], rows)
