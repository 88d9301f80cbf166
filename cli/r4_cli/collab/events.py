"""What goes into the event log, and out of it."""

from typing import Annotated

import typer

from r4_cli.log_options import log_reading, with_read_options
from r4_collab.read_options import ReadOptions
from r4_common.settings import Settings

app = typer.Typer()


@app.command("import")
@with_read_options
def import_logs(
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help="Files, folders or s3:// addresses.")],
    *,
    read_options: ReadOptions,
) -> None:
    """Add events from CSV, TSV, JSON lines, Parquet or GH Archive. Importing a file twice doubles nothing."""
    from r4_collab.importing import import_events

    imported = import_events(Settings.from_environment(), logs, read_options)
    log_reading(imported.notes, imported.warnings + imported.rejected.lines())
    print(f"{imported.added:,} events added, {imported.known:,} already known, {imported.rejected.count:,} rejected")


@app.command()
def import_items(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="A row for each item, a column for each field.")
    ],
    item_column: Annotated[str | None, typer.Option(help="The column of ids: a name or a dotted path.")] = None,
    delimiter: Annotated[str | None, typer.Option(help="Default: found from the header.")] = None,
    encoding: Annotated[str, typer.Option(help="Such as cp1252 or utf-16.")] = "utf-8",
) -> None:
    """Add items' metadata, such as titles, categories and prices, to recommend by, to filter on and to return."""
    from r4_collab import importing

    options = ReadOptions(item_column=item_column, delimiter=delimiter, encoding=encoding)
    imported = importing.import_items(Settings.from_environment(), files, options)
    log_reading(imported.notes, imported.warnings + imported.rejected.lines())
    print(f"{imported.added:,} items described, {imported.rejected.count:,} rows rejected")


@app.command()
def import_users(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="A row for each user.")],
    user_column: Annotated[str | None, typer.Option(help="The column of ids: a name or a dotted path.")] = None,
    delimiter: Annotated[str | None, typer.Option(help="Default: found from the header.")] = None,
    encoding: Annotated[str, typer.Option(help="Such as cp1252 or utf-16.")] = "utf-8",
) -> None:
    """Add users' attributes, such as country or plan. A new user then gets what others like them chose."""
    from r4_collab import importing

    options = ReadOptions(user_column=user_column, delimiter=delimiter, encoding=encoding)
    imported = importing.import_users(Settings.from_environment(), files, options)
    log_reading(imported.notes, imported.warnings + imported.rejected.lines())
    print(f"{imported.added:,} users described, {imported.rejected.count:,} rows rejected")


@app.command(context_settings={"ignore_unknown_options": True})
def delete_items(items: Annotated[list[str], typer.Argument(metavar="ITEM...")]) -> None:
    """Offer these items no more, until they are described again. Their events stay."""
    from r4_collab.service import Service

    print(f"{Service(Settings.from_environment()).delete_items(items):,} items deleted")


@app.command(context_settings={"ignore_unknown_options": True})
def erase(user: str) -> None:
    """Remove a user's events and attributes. The next build forgets what was learned from them."""
    from r4_collab.storage import erase_user

    print(f"{erase_user(Settings.from_environment(), user):,} events erased")
