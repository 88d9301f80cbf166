"""The list and what became of it: `r4 top`, `feedback` and `why`."""

from enum import StrEnum
from typing import Annotated

import typer

from r4_cli.output import print_json
from r4_cli.session import JsonOption, UserOption, open_knowledge
from r4_cli.top import as_row, print_list
from r4_common.console import log, printable
from r4_common.records import Feedback

app = typer.Typer()


class Reaction(StrEnum):
    OPEN = "open"
    FINISH = "finish"
    STAR = "star"
    LESS = "less"
    READ = "read"
    UNSTAR = "unstar"
    UNLESS = "unless"
    UNREAD = "unread"


@app.command()
def top(
    count: Annotated[int, typer.Option("-n", min=1, max=1_000_000, metavar="N", help="How many entries.")] = 20,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show your list, without recording a showing."""
    with open_knowledge(user) as knowledge:
        entries = knowledge.listed(count)
        if not entries:
            advice = (
                "`r4 run` fills it" if knowledge.feed_urls() else "add feeds with `r4 feeds import FILE`, then `r4 run`"
            )
            log.info("The list is empty: %s.", advice)
    if as_json:
        print_json([as_row(entry) for entry in entries])
    else:
        print_list(entries)


@app.command()
def feedback(
    url: str,
    reaction: Annotated[
        Reaction, typer.Argument(help="`read` marks it, and teaches nothing. Those with `un` take an act back.")
    ],
    user: UserOption = None,
) -> None:
    """Record what you did with an article."""
    with open_knowledge(user) as knowledge:
        knowledge.give_feedback([Feedback(url, reaction.value)])
    is_a_mark = reaction in (Reaction.READ, Reaction.UNREAD)
    log.info(f"Marked as {reaction}." if is_a_mark else "Recorded. Your list learns from it.")


@app.command()
def why(
    url: Annotated[list[str], typer.Argument(metavar="ADDRESS_OR_TITLE")],
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say where an article stands on your list, or why it was left off."""
    with open_knowledge(user) as knowledge:
        standing = knowledge.standing(" ".join(url))
    if as_json:
        print_json(standing)
    else:
        print(printable("\n".join(filter(None, (standing.title, standing.verdict, standing.page)))))
