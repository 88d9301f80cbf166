"""Asking the models, on the command line or over HTTP."""

import csv
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from r4_cli import session
from r4_collab.build_files import pointer_path
from r4_collab.model import MODEL_NAMES, Recommendation
from r4_common.console import log, progress
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_server.extra_models import extra_models

if TYPE_CHECKING:
    from r4_collab.recommender import Recommender

app = typer.Typer()

_Model = Annotated[
    str | None, typer.Option(metavar="M", help=f"{', '.join(MODEL_NAMES)} or stream. Default: the build's choice.")
]
_Count = Annotated[int, typer.Option("-n", min=1, help="How many results.")]
_Offset = Annotated[int, typer.Option(min=0, help="How many results to skip.")]
_Exclude = Annotated[list[str] | None, typer.Option(metavar="ITEM", help="An item to leave out.")]
_Where = Annotated[list[str] | None, typer.Option(metavar="FILTER", help="Such as category=tea or 'price<20'.")]
_Solr = Annotated[str | None, typer.Option(metavar="URL", help="Ask the Solr core that `export --solr` filled.")]
_Spreadsheet = Annotated[
    bool, typer.Option("--spreadsheet", help="Put ' before ids that a spreadsheet would run as formulas.")
]


@app.command()
def recommend(
    user: Annotated[str | None, typer.Option(metavar="U", help="A user of the log.")] = None,
    all_users: Annotated[bool, typer.Option("--all-users", help="Every user of the log.")] = False,
    basket: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="An item that counts as just chosen.")
    ] = None,
    model: _Model = None,
    n: _Count = 10,
    offset: _Offset = 0,
    exclude: _Exclude = None,
    where: _Where = None,
    unseen: Annotated[bool, typer.Option("--unseen", help="Drop what the user has touched in any way.")] = False,
    solr: _Solr = None,
    spreadsheet: _Spreadsheet = False,
) -> None:
    """Print recommendations as CSV: user,item,rank,score,source,reason."""
    user = user or session.chosen_user
    if all_users == bool(user or basket):
        raise R4Error("Say for whom: give --user U, --basket ITEM or both; or --all-users alone.")
    recommender, model = _recommender(model, solr)
    users: list[str | None] = [*recommender.users()] if all_users else [user]

    if not users:
        raise R4Error("The event log has no users. Add events with `r4 collab import LOG`.")

    def lists() -> Iterable[tuple[str, list[Recommendation]]]:
        from r4_collab.everyone import lists_of

        asked = {"basket": basket or (), "model": model, "n": n, "offset": offset, "unseen": unseen}
        asked |= {"exclude": exclude or (), "where": where or ()}
        with progress("recommending", len(users)) as advance:
            for one, found in zip(users, lists_of(recommender, Settings.from_environment(), users, asked), strict=True):
                yield one or "", found
                advance(1)

    _print_lists("user", lists(), offset, spreadsheet)
    _mention_a_missing_build(model)


# An id such as -884529 is then no unknown flag.
@app.command(context_settings={"ignore_unknown_options": True})
def similar(
    item: str,
    model: _Model = None,
    n: _Count = 10,
    offset: _Offset = 0,
    exclude: _Exclude = None,
    where: _Where = None,
    solr: _Solr = None,
    spreadsheet: _Spreadsheet = False,
) -> None:
    """Print an item's neighbours as CSV: similar_to,item,rank,score,source,reason."""
    recommender, model = _recommender(model, solr)
    found = recommender.similar(item, model=model, n=n, offset=offset, exclude=exclude or (), where=where or ())
    _print_lists("similar_to", [(item, found)], offset, spreadsheet)
    _mention_a_missing_build(model)


@app.command()
def serve(
    host: Annotated[str, typer.Option(metavar="H", help="Any address but loopback needs R4_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 takes any free port.")] = 3010,
) -> None:
    """Serve the collaborative routes and their dashboard, and rebuild when due. `r4 serve` does all this too."""
    from r4_server import listening, single

    settings = Settings.from_environment()
    listening.serve(settings, host, port, lambda _: single.running_collab_app(settings))


def _recommender(model: str | None, solr: str | None) -> tuple["Recommender", str | None]:
    from r4_collab.recommender import Recommender

    settings = Settings.from_environment()
    if not solr:
        return Recommender(settings, extra_models(settings)), model
    if model not in (None, "llr"):
        raise R4Error("Solr holds llr's links only. Leave --model out, or --solr.")
    from r4_collab.builds import current_build
    from r4_collab.exports.solr import Solr
    from r4_collab.models.llr import Llr

    return Recommender(settings, {"solr": lambda: Solr(solr, current_build(settings)[1].typed(Llr))}), "solr"


def _mention_a_missing_build(model: str | None) -> None:
    if not (model or pointer_path(Settings.from_environment()).exists()):
        log.warning("No models are built yet, so this goes by what is trending or described. Run `r4 collab build`.")


def _print_lists(key: str, lists: Iterable[tuple[str, list[Recommendation]]], offset: int, spreadsheet: bool) -> None:
    def cell(text: str) -> str:
        return f"'{text}" if spreadsheet and text.startswith(("=", "+", "-", "@")) else text

    writer = csv.writer(sys.stdout, lineterminator="\n")
    for number, (owner, results) in enumerate(lists):
        # Only now, so that a failure prints no half of a table.
        if not number:
            writer.writerow([key, "item", "rank", "score", "source", "reason"])
        for rank, (item, score, source, reason) in enumerate(results, offset + 1):
            writer.writerow([cell(owner), cell(item), rank, f"{score:.7g}", source, reason])
