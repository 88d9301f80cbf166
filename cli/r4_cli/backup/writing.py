"""`r4 backup`."""

import json
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from r4_cli.backup import layout
from r4_collab.log import EventLog
from r4_common import clock
from r4_common.console import progress
from r4_common.errors import R4Error
from r4_common.files import replacing
from r4_common.settings import Settings
from r4_knowledge import store as stores
from r4_knowledge.store import transfer


def write_backup(settings: Settings, target: Path) -> layout.Contents:
    with (
        layout.held_still(settings) as store,
        replacing(target) as draft,
        TemporaryDirectory(prefix=".r4-backup-", dir=draft.parent) as scratch,
    ):
        dumps, rows = {}, {}
        with store.snapshot(), progress("Reading tables", len(stores.all_tables())) as advance:
            for table in stores.all_tables():
                path = dumps[f"{layout.TABLES}/{table.name}.jsonl"] = Path(scratch, table.name)
                rows[table.name] = transfer.dump(store, table, path)
                advance(1)
        files = _with_the_log_of_one_moment(settings, layout.lasting_files(settings), Path(scratch, "event-log"))
        manifest = {
            "format": layout.FORMAT_VERSION,
            "store_format": stores.FORMAT_VERSION,
            "created_at": clock.now(),
            "default_reader": settings.default_reader,
            "source": settings.source,
            "rows": rows,
            "files": len(files),
        }
        Path(scratch, layout.MANIFEST).write_text(json.dumps(manifest))
        _pack(draft, {layout.MANIFEST: Path(scratch, layout.MANIFEST), **dumps, **files})
    return layout.Contents(sum(rows.values()), len(files))


def _with_the_log_of_one_moment(settings: Settings, files: dict[str, Path], snapshot: Path) -> dict[str, Path]:
    """A running server merges the event log's files as it appends. What a model learned from them is learned again."""
    log = EventLog(settings)
    if not log.folder.exists():
        return files
    log.snapshot(snapshot)
    still = {name: path for name, path in files.items() if path.parent != log.folder or path.suffix == ".json"}
    return still | {f"collab/{log.folder.name}/{path.name}": path for path in layout.files_below(snapshot)}


def _pack(target: Path, members: dict[str, Path]) -> None:
    # It holds reading history and the credentials of imports.
    target.touch(0o600)
    with (
        tarfile.open(target, "w:gz", compresslevel=1, dereference=True) as archive,
        progress("Writing the backup", len(members)) as advance,
    ):
        for name, path in members.items():
            try:
                archive.add(path, name, filter=_without_owner)
            except FileNotFoundError as error:
                raise R4Error(f"{path} went away during the backup. Run it again.") from error
            advance(1)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member
