"""What the web reader keeps, beside knowledge's own tables."""

from r4_knowledge.store.base import Row, Table

_OWNED: Row = {"reader": "", "source": ""}

# `proof` ties a session to the token that began it, so that replacing the token ends the session.
SESSIONS = Table("sessions", ("secret_hash",), {"secret_hash": "", "reader": "", "proof": "", "expires_at": 0})

# A reader's outgoing feed. `handle` is in every link; `secret` is in the feed's address alone.
OUTLETS = Table(
    "outlets", ("reader", "source"), _OWNED | {"handle": "", "secret": "", "per_day": 0, "opened_at": 0}, (("handle",),)
)

DELIVERIES = Table(
    "deliveries",
    ("reader", "source", "entry"),
    _OWNED | {"entry": "", "url": "", "reason": {}, "folded": [], "delivered_at": 0, "position": 0},
)

CONNECTIONS = Table(
    "connections",
    ("reader", "source", "url"),
    _OWNED | {"url": "", "kind": "", "token": "", "memory": {}, "imported_at": 0, "error": ""},
)

TABLES = (SESSIONS, OUTLETS, DELIVERIES, CONNECTIONS)
