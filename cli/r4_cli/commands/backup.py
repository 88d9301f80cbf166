"""`r4 backup` and `r4 restore`."""

from pathlib import Path
from typing import Annotated

import typer

from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_common.text import counted

app = typer.Typer()

ArchiveArgument = Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="Such as r4-backup.tar.gz.")]


@app.command()
def backup(
    archive: ArchiveArgument,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE.")] = False,
    with_key: Annotated[
        bool, typer.Option("--with-key", help="Include the secret key, so that FILE alone restores the logins.")
    ] = False,
) -> None:
    """Write everything to one file: the store, packages, recall results, models and the event log."""
    from r4_server.backup.writing import write_backup

    if archive.exists() and not force:
        raise R4Error(f"{archive} exists. Choose another name, or add --force to replace it.")
    contents = write_backup(Settings.from_environment(), archive, with_key)
    print(f"Wrote {counted(contents.rows, 'row')} and {counted(contents.files, 'file')} to {archive}.")


@app.command()
def restore(
    archive: ArchiveArgument,
    force: Annotated[bool, typer.Option("--force", help="Replace the data that is here.")] = False,
) -> None:
    """Read a backup into the configured store, which may be of the other kind."""
    from r4_server.backup.restoring import restore_backup

    contents = restore_backup(Settings.from_environment(), archive, force)
    print(f"Restored {counted(contents.rows, 'row')} and {counted(contents.files, 'file')}.")
