"""`r4 extractor`: the stage, or the same extraction on saved pages."""

import json
from pathlib import Path
from typing import Annotated

import typer

from r4_common.console import log, progress
from r4_common.settings import Settings

app = typer.Typer()


@app.command()
def extractor(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Saved pages, plain or gzip.", show_default=False)
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Run even if the gate is shut.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the stage's report as JSON.")] = False,
) -> None:
    """Turn crawled pages into clean articles. With FILEs, print each one's text as a JSON line instead."""
    if files:
        _print_texts(files)
    else:
        from r4_cli.stages import run_and_exit

        run_and_exit("extractor", force, as_json)


def _print_texts(files: list[str]) -> None:
    from r4_extractor.files import UNREADABLE, extract_files

    all_read = True
    extractions = extract_files([Path(file) for file in files], Settings.from_environment())
    with progress("Extracting", len(files)) as advance:
        for extraction, file in zip(extractions, files, strict=True):
            cause = {"error": extraction.error} if extraction.error else {}
            print(json.dumps({"file": file, "text": extraction.text, **cause}))
            if extraction.error:
                log.warning("%s: %s", file, extraction.error)
                all_read &= not extraction.error.startswith(UNREADABLE)
            advance(1)
    if not all_read:
        raise typer.Exit(1)
