"""`r4 collab rules`."""

from typing import Annotated, Any

import typer

from r4_cli.output import print_json, print_table
from r4_cli.session import JsonOption
from r4_common.settings import Settings

app = typer.Typer(
    no_args_is_help=True, help="Rules that every list obeys: hide, expire, boost, bury, pin, limit, repeat."
)


def _option(purpose: str, metavar: str | None = None) -> Any:
    return typer.Option(help=purpose, metavar=metavar)


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="Your name for it. It replaces the rule of that name.")],
    kind: Annotated[str, typer.Argument(help="hide, expire, boost, bury, pin, limit or repeat.")],
    item: Annotated[list[str] | None, _option("An item that it applies to.", "ITEM")] = None,
    where: Annotated[list[str] | None, _option("Such as category=tea or 'price<20'.", "FILTER")] = None,
    factor: Annotated[float | None, _option("boost: multiplies the score. Default: 2.")] = None,
    position: Annotated[int | None, _option("pin: the first item's place. Default: 1.")] = None,
    field: Annotated[str | None, _option("limit: counts each of its values apart. expire: holds the last day.")] = None,
    most: Annotated[int | None, _option("limit: how many a page may hold.")] = None,
    days: Annotated[
        float | None, _option("expire: the greatest age. repeat: how long a bought item stays away.")
    ] = None,
    starts_at: Annotated[str | None, _option("Such as 2027-03-01 or 2027-03-01T08:00+01:00.", "TIME")] = None,
    ends_at: Annotated[str | None, _option("The moment from which it no longer holds.", "TIME")] = None,
    on_trial: Annotated[bool, typer.Option("--on-trial", help="Only in experiments' arms that name it.")] = False,
) -> None:
    """Store a rule. Every server obeys it from its next request on."""
    from r4_collab.bodies import validated
    from r4_collab.rules import Rule, rule_file

    settings = {"factor": factor, "position": position, "field": field, "most": most, "days": days}
    times = {"starts_at": starts_at, "ends_at": ends_at, "on_trial": on_trial}
    rule = validated(Rule, {"name": name, "kind": kind, "items": item or [], "where": where or []} | settings | times)
    rule_file(Settings.from_environment()).put(name, rule)
    print(f"Stored the rule {name}.")


@app.command("list")
def list_rules(as_json: JsonOption = False) -> None:
    """Show the rules."""
    from r4_collab.rules import rule_file

    rules = [rule.model_dump(exclude_defaults=True) for rule in rule_file(Settings.from_environment()).all().values()]
    if as_json:
        print_json(rules)
    elif not rules:
        print("There are no rules. Store one with `r4 collab rules add`.")
    else:
        rows = ([rule.pop("name"), rule.pop("kind"), ", ".join(f"{k} {v}" for k, v in rule.items())] for rule in rules)
        print_table(["Name", "Kind", "Settings"], rows)


@app.command()
def remove(name: str) -> None:
    """Delete a rule."""
    from r4_collab.rules import rule_file

    rule_file(Settings.from_environment()).delete(name)
    print(f"Removed the rule {name}.")
