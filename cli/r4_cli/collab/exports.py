"""Handing the latest build to Solr, Redis or a folder."""

from typing import Annotated, Literal

import typer

from r4_common.errors import R4Error
from r4_common.settings import Settings

app = typer.Typer()


@app.command()
def export(
    solr: Annotated[str | None, typer.Option(metavar="URL", help="A Solr core, for llr's links.")] = None,
    redis: Annotated[str | None, typer.Option(metavar="URL", help="A Redis database, for vav's lists.")] = None,
    prefix: Annotated[str, typer.Option(envvar="R4_COLLAB_REDIS_PREFIX", help="Goes before each Redis key.")] = "",
    files: Annotated[str | None, typer.Option(metavar="DIR", help="A folder or s3:// address, for all three.")] = None,
    form: Annotated[Literal["jsonl", "parquet"], typer.Option("--format", help="Of graph's files.")] = "jsonl",
) -> None:
    """Export llr, vav and graph to Solr, Redis or files."""
    if not (solr or redis or files):
        raise R4Error("Say where to: give --solr URL, --redis URL or --files DIR.")
    from r4_collab.builds import current_build
    from r4_collab.descriptions import read_metadata
    from r4_collab.exports.files import export_files
    from r4_collab.exports.redis import export_to_redis
    from r4_collab.exports.solr import Solr, link_fields
    from r4_collab.models.llr import Llr
    from r4_collab.models.vav import Vav

    settings = Settings.from_environment()
    manifest, build = current_build(settings)
    if solr:
        llr = build.typed(Llr)
        fields = zip(link_fields(llr), llr.weights.actions, strict=True)
        named = ", ".join(f"{field} ({action or 'any action'})" for field, action in fields)
        print(f"{Solr(solr, llr).export(manifest.name):,} documents written to Solr, with {named}")
    if redis:
        print(f"{export_to_redis(build.typed(Vav), manifest.name, redis, prefix):,} lists written to Redis")
    if files:
        names = export_files(build, list(manifest.notes), read_metadata(settings), files, form)
        print(f"{', '.join(names)} written to {files}")
