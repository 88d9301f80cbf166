"""`r4 search`."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated

import typer

from r4_cli.output import age, print_json
from r4_cli.session import JsonOption, UserOption, open_knowledge
from r4_common.console import log, printable
from r4_common.web_records import Card, SearchPage

app = typer.Typer()


class Within(StrEnum):
    ALL = "all"
    STARRED = "starred"
    HISTORY = "history"


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="""Quote a phrase: '"davis cup" nadal'.""")],
    within: Annotated[Within, typer.Option(help="Which articles.")] = Within.ALL,
    folder: Annotated[str, typer.Option(metavar="NAME", help="Only the feeds of this folder.")] = "",
    count: Annotated[int, typer.Option("-n", min=1, max=200, metavar="N", help="How many articles.")] = 20,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find your articles that hold all these words, read or not, best first."""
    with open_knowledge(user) as knowledge:
        page = knowledge.get(
            SearchPage, "/reading/search", q=" ".join(words), within=within.value, folder=folder, limit=count
        )
    if not page.cards:
        log.info("Nothing holds all of these words. They are matched whole: try fewer, or another form of one.")
    if as_json:
        print_json([_as_row(card) for card in page.cards])
    else:
        _print(page.cards)


def _as_row(card: Card) -> dict[str, object]:
    row = {name: getattr(card.article, name) for name in ("url", "link", "title", "published_at", "undated")}
    return row | {"feed": card.feed, "unread": card.unread, "excerpt": "".join(text for text, _ in card.excerpt)}


def _print(cards: Sequence[Card]) -> None:
    from rich.console import Console
    from rich.text import Text

    # Unwrapped, so that an address can be copied whole.
    console = Console(soft_wrap=True)
    for card in cards:
        article = card.article
        details = " · ".join(filter(None, (card.feed, "" if article.undated else age(article.published_at))))
        pieces = [(article.title or "(no title)", "bold"), (f"\n  {details}", "")]
        if card.excerpt:
            pieces += [("\n  ", ""), *((text, "reverse" if matches else "") for text, matches in card.excerpt)]
        pieces.append((f"\n  {article.url}", "dim"))
        console.print(Text.assemble(*((printable(text), style) for text, style in pieces)))
