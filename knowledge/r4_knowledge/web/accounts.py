"""Readers' accounts: their tokens, and who they are to an OpenID provider or a proxy."""

import hmac
import re
import unicodedata
from dataclasses import asdict
from itertools import count

from fastapi import HTTPException

from r4_common import clock
from r4_common.errors import NotFoundError, R4Error
from r4_common.settings import SYNC_USER, reader_name
from r4_common.web_records import Account, Identity
from r4_knowledge.rules import quota, readers
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is
from r4_knowledge.tables import FAILED_SIGN_INS, IMPRESSIONS, READERS, SUBSCRIPTIONS

MAX_FAILURES_PER_MINUTE = 10
_MINUTE = 60
# Leaves room for a number within the 64 characters of a reader's name.
_MAX_STEM_LENGTH = 56


def describe(scope: Scope) -> Account:
    row = readers.account(scope)
    return Account(
        name=scope.reader,
        has_token=bool(row["token_hash"]),
        feeds=scope.store.count(SUBSCRIPTIONS, scope.own),
        read=scope.store.count(IMPRESSIONS, scope.own | {"opened_at": Is(">", 0)}),
        used=quota.used(scope),
        quota=quota.of(scope),
        identity=Identity(row["issuer"], row["subject"], row["known_as"]) if row["subject"] else None,
    )


def require_known(scope: Scope) -> None:
    if scope.reader not in readers.names(scope):
        raise NotFoundError(f"There is no reader {scope.reader}. `r4 users list` shows them.")


def set_token(scope: Scope, token: str, replace: bool) -> None:
    name, token_hash = reader_name(scope.reader), readers.token_hash(token)
    with scope.store.transaction():
        row = readers.account(scope)
        if replace:
            require_known(scope)
        # Or a newcomer would be handed the account of someone who signed up under that name.
        elif row["token_hash"] != token_hash and (row["token_hash"] or row["subject"]):
            raise R4Error(f"The reader {name} exists. `r4 users rotate {name}` replaces the token.")
        # Their folders would be one on a disk that ignores case.
        elif twins := [other for other in readers.names(scope) if other != name and other.lower() == name.lower()]:
            raise R4Error(f"{name} differs from the reader {twins[0]} in case alone. Choose another name.")
        readers.register(scope)
        scope.store.put(READERS, [{"reader": name, "token_hash": token_hash}])


def check_token(scope: Scope, token: str, address: str) -> str | None:
    """Returns whose token it is: the service token is the default reader's. Wrong ones count against `address`."""
    store = scope.store
    # Asked first without the lock, so that a flood of guesses holds up no other writer.
    _recent_failures(scope, address)
    with store.transaction():
        failures = _recent_failures(scope, address)
        if hmac.compare_digest(readers.token_hash(token), service_token_hash(scope)):
            return scope.settings.default_reader
        if reader := readers.holder_of(store, token):
            return reader
        store.delete(FAILED_SIGN_INS, {"expires_at": Is("<=", clock.now())})
        failed = {"address": address, "times": [*failures, clock.now()], "expires_at": clock.now() + _MINUTE}
        store.put(FAILED_SIGN_INS, [failed])
    return None


def service_token_hash(scope: Scope) -> str:
    return readers.token_hash(scope.settings.token) if scope.settings.token else ""


def _recent_failures(scope: Scope, address: str) -> list[int]:
    row = scope.store.get(FAILED_SIGN_INS, {"address": address}) or FAILED_SIGN_INS.columns
    failures = [moment for moment in row["times"] if moment > clock.now() - _MINUTE]
    if len(failures) >= MAX_FAILURES_PER_MINUTE:
        raise HTTPException(429, "Too many wrong tokens. Wait a minute.")
    return failures


def reader_with(scope: Scope, identity: Identity) -> str | None:
    row = scope.store.get(READERS, {"issuer": identity.issuer, "subject": identity.subject})
    return row["reader"] if row and identity.subject else None


def link(scope: Scope, identity: Identity) -> None:
    with scope.store.transaction():
        require_known(scope)
        row, linked = readers.account(scope), reader_with(scope, identity)
        if linked not in (None, scope.reader):
            raise R4Error(f"{identity.known_as} signs in as {linked} already. `r4 users unlink {linked}` ends that.")
        # Or a token that leaked from a phone would shut its owner out.
        if not linked and row["issuer"] == identity.issuer:
            raise R4Error(f"{scope.reader} is linked to another login. `r4 users unlink {scope.reader}` ends that.")
        readers.register(scope)
        scope.store.put(READERS, [{"reader": scope.reader} | asdict(identity)])


def unlink(scope: Scope) -> None:
    require_known(scope)
    scope.store.amend(READERS, [{"reader": scope.reader} | asdict(Identity("", "", ""))])


def sign_up(scope: Scope, identity: Identity) -> str:
    """Returns the reader. A name that is taken gets a number, so no choice of name leads into another's account."""
    with scope.store.transaction():
        if reader := reader_with(scope, identity):
            return reader
        if not scope.settings.sign_up:
            raise HTTPException(403, "This server takes no new readers. Ask whoever runs it for a token.")
        stem, taken = _name_for(identity.known_as), {name.lower() for name in (*readers.names(scope), SYNC_USER)}
        candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        reader = next(name for name in candidates if name not in taken)
        scope.store.put(READERS, [{"reader": reader_name(reader), "created_at": clock.now()} | asdict(identity)])
    return reader


def _name_for(known_as: str) -> str:
    plain = unicodedata.normalize("NFKD", known_as.partition("@")[0].casefold()).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9._]+", "-", plain)[:_MAX_STEM_LENGTH].strip("._-") or "reader"
