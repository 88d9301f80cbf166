"""`r4 doctor`: what is wrong with the configuration, the store and the files, and what to do about it."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from r4_common.console import progress
from r4_common.errors import DamagedFileError, R4Error, describe
from r4_common.fetch.guard import Guard
from r4_common.files import remove_draft
from r4_common.knowledge import connect
from r4_common.settings import Settings
from r4_common.storage import Place, abandoned_drafts, all_places, refuse_half_restored, set_aside
from r4_common.variables import VARIABLES
from r4_knowledge.keyring import Keyring
from r4_knowledge.migrations import FORMAT, is_swept, newest_format, stored_format
from r4_knowledge.opening import connect_store, set_store_aside
from r4_knowledge.rules import logins
from r4_knowledge.storage import has_store
from r4_knowledge.store.base import Store
from r4_server.backup import layout

_LEAST_FREE_BYTES = 100 * 2**20


@dataclass(frozen=True)
class Finding:
    problem: str
    file: str = ""
    done: str = ""
    """What `--set-aside` did about it."""


def examine(settings: Settings, mend: bool) -> list[Finding]:
    findings = [*_configuration(settings), *_folders(settings), *_failure(partial(refuse_half_restored, settings))]
    # The files are here even where a server has the store.
    with layout.held_still(replace(settings, knowledge_url=None)) if mend else nullcontext():
        findings += _store(settings, mend)
        places = all_places()
        mends = []
        with progress("Checking files", len(places)) as advance:
            for place in places:
                found = list(_files(settings, place, mend and place.may_be_set_aside))
                mends += [place.mend] if place.mend and any(finding.done for finding in found) else []
                findings += found
                advance(1)
        # Only now, as one may need a file of another place.
        for go_on in mends:
            findings += _failure(partial(go_on, settings))
        findings += _leftovers(settings, mend)
    return findings


def _failure(check: Callable[[], object]) -> Iterator[Finding]:
    try:
        check()
    except (R4Error, OSError) as error:
        yield Finding(str(describe(error)))


def _configuration(settings: Settings) -> Iterator[Finding]:
    for attribute in VARIABLES:
        yield from _failure(partial(getattr, settings, attribute))
    yield from _failure(partial(Guard.from_settings, settings))
    keyring = Keyring(settings)
    if keyring.problem:
        yield Finding(keyring.problem)
    with suppress(OSError):
        if keyring.path.stat().st_mode & stat.S_IROTH:
            yield Finding(f"Every user may read {keyring.path}. Run `chmod 600` on it.", str(keyring.path))
    if settings.knowledge_url:
        yield from _failure(partial(connect, settings))


def _folders(settings: Settings) -> Iterator[Finding]:
    roots = {place.root_in(settings) for place in all_places()}
    for folder in sorted({next(path for path in (root, *root.parents) if path.exists()) for root in roots}):
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            yield Finding(f"{folder} is not a folder that R4 may write to. Mend its owner or rights.", str(folder))
        elif (free := shutil.disk_usage(folder).free) < _LEAST_FREE_BYTES:
            yield Finding(f"The disk of {folder} has {free >> 20} MB left. Free some space.", str(folder))


def _store(settings: Settings, mend: bool) -> Iterator[Finding]:
    """Migrates no store, and makes one only in place of a lost one."""
    try:
        layout.refuse_lost_store(settings)
        if has_store(settings):
            with closing(connect_store(settings)) as store:
                store.check()
                if store.has(FORMAT) and stored_format(store) == newest_format():
                    yield from _logins(store, settings)
    except DamagedFileError as error:
        done = ""
        if mend:
            done = f"Set aside as {set_store_aside(settings).name}." if error.path.exists() else "Given up."
            connect_store(settings).close()
        yield Finding(str(error), str(error.path), done)
    except R4Error as error:
        yield Finding(str(error))


def _logins(store: Store, settings: Settings) -> Iterator[Finding]:
    if problem := logins.unreadable(store, settings):
        yield Finding(problem)
    if not is_swept(store):
        yield Finding(
            "Files from before the upgrade may still hold logins in clear. `r4 status` tries again to mend it."
        )


def _files(settings: Settings, place: Place, mend: bool) -> Iterator[Finding]:
    try:
        damage = list(place.damage(settings))
    except (R4Error, OSError) as error:
        yield Finding(str(describe(error)))
        return
    for fault in damage:
        yield Finding(str(fault), str(fault.path), _put_away(fault.path) if mend else "")


def _put_away(path: Path) -> str:
    return f"Set aside as {set_aside(path).name}." if path.exists() else "Given up."


def _leftovers(settings: Settings, mend: bool) -> Iterator[Finding]:
    for path in [*abandoned_drafts(settings), *layout.unpacking_folders(settings)]:
        if mend:
            remove_draft(path)
        problem = f"{path} is a run's scratch. If none is under way, `r4 doctor --set-aside` removes it."
        yield Finding(problem, str(path), "Removed." if mend else "")
