"""Readers' tokens, and the browser sessions begun with them."""

import hmac

from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import reader_name
from r4_knowledge.reading.tables import SESSIONS
from r4_knowledge.rules import readers
from r4_knowledge.scope import NotFoundError, Scope
from r4_knowledge.store.base import Is, Row
from r4_knowledge.tables import IMPRESSIONS, READERS, SUBSCRIPTIONS


def overview(scope: Scope) -> list[Row]:
    store = scope.store
    with_token = store.values(READERS, "reader", {"token_hash": Is("!=", "")})
    feeds = store.count_by(SUBSCRIPTIONS, "reader", {"source": scope.source})
    read = store.count_by(IMPRESSIONS, "reader", {"source": scope.source, "opened_at": Is(">", 0)})
    return [
        {"name": name, "has_token": name in with_token, "feeds": feeds.get(name, 0), "read": read.get(name, 0)}
        for name in readers.names(scope)
    ]


def require_known(scope: Scope) -> None:
    if scope.reader not in readers.names(scope):
        raise NotFoundError(f"There is no reader {scope.reader}. `r4 users list` shows them.")


def set_token(scope: Scope, token: str, replace: bool) -> None:
    name, token_hash = reader_name(scope.reader), readers.token_hash(token)
    with scope.store.transaction():
        if replace:
            require_known(scope)
        elif _token_hash_of(scope, name) not in ("", token_hash):
            raise R4Error(f"The reader {name} exists. `r4 users rotate {name}` replaces the token.")
        # Their folders would be one on a disk that ignores case.
        elif twins := [other for other in readers.names(scope) if other != name and other.lower() == name.lower()]:
            raise R4Error(f"{name} differs from the reader {twins[0]} in case alone. Choose another name.")
        readers.register(scope)
        scope.store.put(READERS, [{"reader": name, "token_hash": token_hash}])


def begin_session(scope: Scope, token: str, secret: str, seconds: int) -> str | None:
    """Returns whose token it is. The service token signs in the default reader."""
    token_hash = readers.token_hash(token)
    is_service = hmac.compare_digest(token_hash, _service_token_hash(scope))
    reader = scope.settings.default_reader if is_service else readers.holder_of(scope.store, token)
    if reader:
        session = {"secret_hash": readers.token_hash(secret), "reader": reader, "proof": _proof(secret, token_hash)}
        scope.store.delete(SESSIONS, {"expires_at": Is("<=", clock.now())})
        scope.store.put(SESSIONS, [session | {"expires_at": clock.now() + seconds}])
    return reader


def session_holder(scope: Scope, secret: str) -> str | None:
    session = scope.store.get(SESSIONS, {"secret_hash": readers.token_hash(secret), "expires_at": Is(">", clock.now())})
    if not session:
        return None
    reader: str = session["reader"]
    current = [_token_hash_of(scope, reader)]
    if reader == scope.settings.default_reader:
        current.append(_service_token_hash(scope))
    return reader if session["proof"] in (_proof(secret, token_hash) for token_hash in current) else None


def end_session(scope: Scope, secret: str) -> None:
    scope.store.delete(SESSIONS, {"secret_hash": readers.token_hash(secret)})


def _token_hash_of(scope: Scope, reader: str) -> str:
    return str((scope.store.get(READERS, {"reader": reader}) or READERS.columns)["token_hash"])


def _service_token_hash(scope: Scope) -> str:
    return readers.token_hash(scope.settings.token) if scope.settings.token else ""


def _proof(secret: str, token_hash: str) -> str:
    return hmac.new(secret.encode(), token_hash.encode(), "sha256").hexdigest()
