"""Config values: watermarks, profiles and settings, as text."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from r4_common import keys
from r4_common.settings import SYNC_USER
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import one_of
from r4_knowledge.tables import CONFIG


def read(scope: Scope, config_scope: str, wanted: Iterable[str]) -> dict[str, str]:
    return read_for([scope.reader], scope, config_scope, wanted)[scope.reader]


def read_for(
    readers: Collection[str], scope: Scope, config_scope: str, wanted: Iterable[str]
) -> dict[str, dict[str, str]]:
    where = {"reader": one_of({*readers, SYNC_USER}), "scope": config_scope, "key": one_of(set(wanted))}
    found: dict[str, dict[str, str]] = {reader: {} for reader in readers}
    for row in scope.store.scan(CONFIG, where):
        for reader in readers if row["reader"] == SYNC_USER else [row["reader"]]:
            if row["value"] and row["reader"] == _owner(reader, config_scope, row["key"]):
                found[reader][row["key"]] = row["value"]
    return found


def write(scope: Scope, config_scope: str, values: Mapping[str, str]) -> None:
    rows = (
        {"reader": _owner(scope.reader, config_scope, key), "scope": config_scope, "key": key, "value": value}
        for key, value in values.items()
    )
    scope.store.put(CONFIG, rows)


def renew(scope: Scope, revision_key: str) -> None:
    """Opens the gates that watch this key."""
    write(scope, scope.source, {revision_key: os.urandom(8).hex()})


@contextmanager
def changing(scope: Scope, revision_key: str) -> Iterator[None]:
    """Renews before, for a server that is killed after the change, and after, for a stage that looked in between."""
    renew(scope, revision_key)
    yield
    renew(scope, revision_key)


def _owner(reader: str, config_scope: str, key: str) -> str:
    return SYNC_USER if key in keys.SHARED_BY_READERS or config_scope == keys.PARAMETER_SCOPE else reader
