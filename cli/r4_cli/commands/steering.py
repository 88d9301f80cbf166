"""`r4 interests`, `r4 freshness` and `r4 mute`."""

from enum import StrEnum
from typing import Annotated

import typer

from r4_cli.output import print_json, print_table
from r4_cli.session import JsonOption, UserOption, open_knowledge
from r4_common.console import log
from r4_common.preferences import Freshness, PreferenceKind
from r4_common.profile import load_profile

app = typer.Typer()
interests = typer.Typer(no_args_is_help=True, help="Say what you like, and see what R4 has learned.")
mute = typer.Typer(no_args_is_help=True, help="Keep a word, a feed or a domain off the list.")
app.add_typer(interests, name="interests")
app.add_typer(mute, name="mute")

Words = Annotated[list[str], typer.Argument(metavar="TEXT", show_default=False)]


class Muted(StrEnum):
    WORD = "word"
    FEED = "feed"
    DOMAIN = "domain"


_KIND: dict[Muted, PreferenceKind] = {
    Muted.WORD: "muted_words",
    Muted.FEED: "muted_feeds",
    Muted.DOMAIN: "muted_domains",
}


@interests.command("add")
def add_interest(words: Words, user: UserOption = None) -> None:
    """Add an interest in your own words, in any language."""
    with open_knowledge(user) as knowledge:
        log.info("Added “%s”.", knowledge.add_preference("interests", " ".join(words)))


@interests.command("remove")
def remove_interest(words: Words, user: UserOption = None) -> None:
    """Remove an interest that you typed."""
    with open_knowledge(user) as knowledge:
        knowledge.remove_preference("interests", " ".join(words))
    log.info("Removed.")


@interests.command("list")
def list_interests(user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show typed and learned interests."""
    with open_knowledge(user) as knowledge:
        typed, profile = knowledge.preferences().interests, load_profile(knowledge)
    learned = [interest for interest in (profile.interests if profile else []) if interest.articles]
    if as_json:
        rows = [{"label": item.label, "share": item.weight, "articles": item.articles} for item in learned]
        print_json({"typed": typed, "learned": rows})
    elif typed or learned:
        read = [(item.label, f"{item.weight:.0%} of your reading", item.articles[0].title) for item in learned]
        print_table(["Interest", "From", "Such as"], [*((text, "typed", "") for text in typed), *read])
    else:
        log.info("None yet. Read something, or type one: `r4 interests add TEXT`.")


@app.command()
def freshness(
    step: Annotated[Freshness | None, typer.Argument(help="default follows the server's setting.")] = None,
    user: UserOption = None,
) -> None:
    """Choose how much it counts that an article is new. Without a step, print the present one."""
    with open_knowledge(user) as knowledge:
        if step:
            knowledge.set_freshness(step)
        print(knowledge.preferences().freshness)


def _add_mute(what: Muted, value: str, user: str | None) -> None:
    with open_knowledge(user) as knowledge:
        log.info("Muted the %s %s.", what, knowledge.add_preference(_KIND[what], value))


@mute.command()
def word(words: Words, user: UserOption = None) -> None:
    """Mute a word or phrase in titles; or several, with commas between them."""
    _add_mute(Muted.WORD, " ".join(words), user)


@mute.command()
def feed(address: Annotated[str, typer.Argument(help="Its address or title.")], user: UserOption = None) -> None:
    """Mute a feed, and stay subscribed."""
    _add_mute(Muted.FEED, address, user)


@mute.command()
def domain(name: str, user: UserOption = None) -> None:
    """Mute links to a domain and its subdomains."""
    _add_mute(Muted.DOMAIN, name, user)


@mute.command("remove")
def remove_mute(what: Muted, words: Words, user: UserOption = None) -> None:
    """Take a mute back."""
    with open_knowledge(user) as knowledge:
        knowledge.remove_preference(_KIND[what], " ".join(words))
    log.info("Removed.")


@mute.command("list")
def list_mutes(user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show what is muted."""
    with open_knowledge(user) as knowledge:
        preferences = knowledge.preferences()
    mutes = [(what.value, value) for what, kind in _KIND.items() for value in getattr(preferences, kind)]
    if as_json:
        print_json([{"kind": what, "value": value} for what, value in mutes])
    else:
        print_table(["Kind", "Muted"], mutes)
