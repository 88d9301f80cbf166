"""`r4 users`: the readers of one installation."""

import re
import secrets
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from r4_cli.output import print_json, print_table
from r4_cli.session import JsonOption, open_knowledge
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.settings import reader_name

if TYPE_CHECKING:
    from r4_common.web_records import Account

app = typer.Typer()
users = typer.Typer(no_args_is_help=True, help="Add and remove readers, and set their tokens, logins and quotas.")
app.add_typer(users, name="users")

Name = Annotated[str, typer.Argument(show_default=False, callback=reader_name)]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
Limit = Annotated[str | None, typer.Option(metavar="N|default", show_default=False)]


@users.command()
def add(name: Name) -> None:
    """Add a reader, and print the token with which they sign in."""
    _issue_token(name, replace=False)


@users.command()
def rotate(name: Name) -> None:
    """Print a new token. The old one, and every session begun with it, stops working."""
    _issue_token(name, replace=True)


@users.command("list")
def list_users(as_json: JsonOption = False) -> None:
    """Show the readers."""
    from r4_reader.client import ReaderClient

    with open_knowledge() as knowledge:
        accounts = ReaderClient(knowledge).accounts()
    if as_json:
        print_json(accounts)
    else:
        _print_accounts(accounts)


@users.command()
def quota(name: Name, feeds: Limit = None, imports: Limit = None) -> None:
    """Set how many feeds a reader may follow, and how many articles they may import. What they hold stays."""
    from r4_reader.client import ReaderClient

    given = {"feeds": feeds, "imports": imports}
    limits = {option: _limit(option, typed) for option, typed in given.items() if typed is not None}
    with open_knowledge(name) as knowledge:
        client = ReaderClient(knowledge)
        client.change_quota(limits)
        _print_accounts([client.account()])


@users.command()
def link(
    name: Name,
    subject: Annotated[str, typer.Argument(help="The proxy header's value, or the ID token's `sub`.")],
) -> None:
    """Let a login at the server's proxy or OpenID provider sign in as this reader."""
    from r4_common.web_records import Identity
    from r4_reader.client import ReaderClient

    with open_knowledge(name) as knowledge:
        ReaderClient(knowledge).link(Identity(knowledge.settings.issuer, subject.strip(), subject.strip()))
    log.info("%s now signs in as %s.", subject, name)


@users.command()
def unlink(name: Name) -> None:
    """Part a reader from their login at the proxy or OpenID provider, and end its sessions. The token stays valid."""
    from r4_reader.client import ReaderClient

    with open_knowledge(name) as knowledge:
        ReaderClient(knowledge).unlink()
    log.info("%s now signs in with a token only.", name)


@users.command()
def export(name: Name) -> None:
    """Print all of a reader's data as JSON."""
    from r4_reader import personal_data
    from r4_reader.client import ReaderClient

    with open_knowledge(name) as knowledge:
        sys.stdout.buffer.write(personal_data.export(ReaderClient(knowledge)))


@users.command()
def erase(name: Name, yes: Yes = False) -> None:
    """Erase all of a reader's data. The token stays valid."""
    _erase(name, yes, account_too=False)
    log.info("Erased the data of %s.", name)


@users.command()
def remove(name: Name, yes: Yes = False) -> None:
    """Remove a reader, with all their data."""
    _erase(name, yes, account_too=True)
    log.info("Removed %s.", name)


def _print_accounts(accounts: list["Account"]) -> None:
    rows = [
        (
            item.name,
            "yes" if item.has_token else "no",
            item.identity.known_as if item.identity else "",
            f"{item.used.feeds:,} of {item.quota.feeds:,}",
            f"{item.used.imports:,} of {item.quota.imports:,}",
            item.read,
        )
        for item in accounts
    ]
    print_table(["Reader", "Token", "Linked to", "Feeds", "Imported", "Read"], rows)


def _limit(option: str, typed: str) -> int | None:
    if typed.strip().lower() == "default":
        return None
    if not re.fullmatch(r"\d{1,12}|\d{1,3}(,\d{3}){1,3}", typed.strip()):
        raise typer.BadParameter(f"Give a whole number or `default`, not {typed!r}.", param_hint=f"--{option}")
    return int(typed.replace(",", ""))


def _issue_token(name: str, replace: bool) -> None:
    from r4_reader.client import ReaderClient

    token = f"r4_{secrets.token_hex(24)}"
    with open_knowledge(name) as knowledge:
        client = ReaderClient(knowledge)
        client.set_token(token, replace)
        identity = client.account().identity
    print(token)
    log.info("That is the token of %s. It is not stored and cannot be shown again.", name)
    if identity:
        log.info("The login %r still signs in as %s. `r4 users unlink %s` ends that.", identity.known_as, name, name)
    if not knowledge.settings.token:
        log.warning("R4_TOKEN is not set here. A server without it asks nobody to sign in, and keeps no readers apart.")


def _erase(name: str, yes: bool, account_too: bool) -> None:
    from r4_reader import personal_data
    from r4_reader.client import ReaderClient

    with open_knowledge(name) as knowledge:
        client, settings = ReaderClient(knowledge), knowledge.settings
        if account_too and name == settings.default_reader:
            raise R4Error(f"{name} is the default reader, who always exists. `r4 users erase {name}` erases the data.")
        if not yes:
            if not sys.stdin.isatty():
                raise R4Error(f"This erases all that {name} follows and has read, for good. Pass --yes to go on.")
            typer.confirm(f"Erase all that {name} follows and has read, for good?", abort=True, err=True)
        personal_data.erase(client)
        if account_too:
            client.remove_account()
