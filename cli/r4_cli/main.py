"""The `r4` command."""

import io
import os
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from r4_cli import commands, session
from r4_common.console import configure_logging, log
from r4_common.errors import describe


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"r4 {version('r4-recommender')}")
        raise typer.Exit


def _options(
    user: session.UserOption = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Subscriptions in, one ranked feed out. Try `r4 demo`, or `r4 feeds import FILE && r4 run && r4 top`."""
    session.chosen_user = user


def create_app(command: str = "") -> typer.Typer:
    """A command that has a module of its name starts sooner without the other modules."""
    app = typer.Typer(callback=_options, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    modules = [module.name for module in iter_modules(commands.__path__)]
    for module in [command] if command in modules else modules:
        app.add_typer(import_module(f"{commands.__name__}.{module}").app)
    return app


def main(arguments: list[str] | None = None) -> None:
    configure_logging()
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in ("strict", "surrogateescape"):
        # Titles come in every script, whatever the terminal can show.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        create_app(*(sys.argv[1:] if arguments is None else arguments)[:1])(arguments, prog_name="r4")
    except BrokenPipeError:
        # As in `r4 top | head`. Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        # DuckDB turns Ctrl-C into an error of its own.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            sys.exit(130)
        if (message := describe(error)) is None:
            raise
        log.error("%s", message)
        sys.exit(1)
