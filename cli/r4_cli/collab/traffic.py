"""`r4 collab traffic`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from r4_cli.output import print_json, print_table
from r4_cli.session import JsonOption
from r4_common import clock
from r4_common.settings import Settings

if TYPE_CHECKING:
    from r4_collab.traffic import Counts

app = typer.Typer()

ConvertsOption = Annotated[
    list[str] | None,
    typer.Option(metavar="ACTION", help="An action that converts. Default: the build's primary one, else purchases."),
]
NamedOnlyOption = Annotated[
    bool, typer.Option("--named-only", help="Credit a list only with the events that give its request_id.")
]
_COUNTS = ["Lists", "Users", "Clicks", "Click-through", "Conversions", "Conversion"]
_POSITIONS_SHOWN = 20


@app.command()
def traffic(
    days: Annotated[int, typer.Option(min=1, max=3660, help="How far back.")] = 7,
    step: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="The length of a period.")] = clock.DAY,
    converts: ConvertsOption = None,
    named_only: NamedOnlyOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show the lists that servers gave, and their clicks and conversions: over time, by model and by position."""
    from r4_collab.bodies import validated
    from r4_collab.experiments import Counting
    from r4_collab.traffic import summary

    counting = validated(Counting, {"converts": converts or [], "named_only": named_only})
    found = summary(Settings.from_environment(), days, step, counting)
    if as_json:
        print_json(found)
        return
    form = "%F" if step % clock.DAY == 0 else "%F %T"
    periods = [(datetime.fromtimestamp(period.start, UTC).strftime(form), period) for period in found.periods]
    rows = ([name, one.events, one.impressions, *_cells(one)] for name, one in [*periods, ("All", found.total)])
    print_table(["From (UTC)", "Events", "Impressions", *_COUNTS], rows)
    if not found.total.lists:
        print("\nNo lists were served in that time. Only those of `r4 collab serve` and `r4 serve` are recorded.")
        return
    print()
    print_table(["Kind", "Model", *_COUNTS], ([one.kind, one.model, *_cells(one)] for one in found.models))
    if found.positions:
        print()
        places = (
            [
                at.position,
                at.listed,
                at.clicks,
                percent(at.click_through),
                at.impressions,
                percent(at.seen_click_through),
            ]
            for at in found.positions[:_POSITIONS_SHOWN]
        )
        print_table(["Position", "Listed", "Clicks", "Click-through", "Impressions", "Of those, clicked"], places)
    print(f"\nThe actions that convert are: {', '.join(found.converts)}.")
    if unmeasured := found.total.lists - found.total.measured_lists:
        print(f"The rates leave out {unmeasured:,} lists that were empty, or that no click could be traced to.")


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.2%}"


def _cells(one: "Counts") -> list[object]:
    return [one.lists, one.users, one.clicks, percent(one.click_through), one.conversions, percent(one.conversion)]
