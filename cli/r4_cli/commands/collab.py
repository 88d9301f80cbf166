"""`r4 collab`."""

import typer

from r4_cli.collab import answers, building, events, experiments, exports, job, rules, traffic
from r4_common.settings import Settings
from r4_common.storage import refuse_half_restored

collab = typer.Typer(
    no_args_is_help=True,
    help="Recommendations from what many users did. Start with `import LOG`, `build` and `recommend --user U`.",
)


@collab.callback()
def _before_any() -> None:
    refuse_half_restored(Settings.from_environment())


for _part in (events, building, answers, traffic, exports, job):
    collab.add_typer(_part.app)
collab.add_typer(rules.app, name="rules")
collab.add_typer(experiments.app, name="experiments")

app = typer.Typer()
app.add_typer(collab, name="collab")
