"""Config values: watermarks, profiles and settings, as text."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from r4_common import keys
from r4_common.settings import SYNC_USER
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import one_of
from r4_knowledge.tables import CONFIG


def read(scope: Scope, config_scope: str, wanted: Iterable[str]) -> dict[str, str]:
    where = {"reader": one_of({scope.reader, SYNC_USER}), "scope": config_scope, "key": one_of(set(wanted))}
    rows = scope.store.find(CONFIG, where)
    return {
        row["key"]: row["value"]
        for row in rows
        if row["value"] and row["reader"] == _owner(scope, config_scope, row["key"])
    }


def write(scope: Scope, config_scope: str, values: Mapping[str, str]) -> None:
    rows = (
        {"reader": _owner(scope, config_scope, key), "scope": config_scope, "key": key, "value": value}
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


def _owner(scope: Scope, config_scope: str, key: str) -> str:
    return SYNC_USER if key in keys.SHARED_BY_READERS or config_scope == keys.PARAMETER_SCOPE else scope.reader
