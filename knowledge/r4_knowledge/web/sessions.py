"""Browser sessions. Each is tied to the token or identity that began it, and ends when that is replaced."""

import hmac

from r4_common import clock
from r4_knowledge.rules import readers
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is
from r4_knowledge.tables import SESSIONS
from r4_knowledge.web import accounts


def begin(scope: Scope, secret: str, seconds: int, token: str) -> None:
    """Without a token, on the word of the provider to which the reader is linked."""
    proof = _proof(secret, readers.token_hash(token) if token else _identity(scope))
    session = {"secret_hash": readers.token_hash(secret), "reader": scope.reader, "proof": proof}
    with scope.store.transaction():
        scope.store.delete(SESSIONS, {"expires_at": Is("<=", clock.now())})
        scope.store.put(SESSIONS, [session | {"expires_at": clock.now() + seconds}])


def holder(scope: Scope, secret: str) -> str | None:
    session = scope.store.get(SESSIONS, {"secret_hash": readers.token_hash(secret), "expires_at": Is(">", clock.now())})
    if not session:
        return None
    scope = scope.of(session["reader"], scope.source)
    grounds = [readers.account(scope)["token_hash"], _identity(scope)]
    if scope.reader == scope.settings.default_reader:
        grounds.append(accounts.service_token_hash(scope))
    return scope.reader if session["proof"] in (_proof(secret, ground) for ground in grounds if ground) else None


def carry_over(scope: Scope, secret: str, new_token: str) -> None:
    """Lets one session that began with the reader's token outlive that token. Call it before the change."""
    old = _proof(secret, readers.account(scope)["token_hash"])
    where = {"secret_hash": readers.token_hash(secret), "reader": scope.reader, "proof": old}
    scope.store.update(SESSIONS, where, {"proof": _proof(secret, readers.token_hash(new_token))})


def end(scope: Scope, secret: str) -> None:
    scope.store.delete(SESSIONS, {"secret_hash": readers.token_hash(secret)})


def _identity(scope: Scope) -> str:
    """Empty unless the reader is linked to the provider that the server trusts today."""
    row = readers.account(scope)
    return f"{row['issuer']} {row['subject']}" if row["subject"] and row["issuer"] == scope.settings.issuer else ""


def _proof(secret: str, ground: str) -> str:
    return hmac.new(secret.encode(), ground.encode(), "sha256").hexdigest()
