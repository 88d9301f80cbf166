"""What knowledge stores. A table with a `reader` column holds one reader's data; the others are shared.

Any change here needs a new step in `migrations`.
"""

from dataclasses import asdict

from r4_common.records import Feed, StageReport
from r4_knowledge.store.base import Row, Table

_OWNED: Row = {"reader": "", "source": ""}

COUNTERS = Table("counters", ("name",), {"name": "", "value": 0})

# Keys that all readers share are stored under the reserved reader `sync`.
CONFIG = Table("config", ("reader", "scope", "key"), {"reader": "", "scope": "", "key": "", "value": ""})

# `issuer` and `subject` say who the reader is to an OpenID provider or a proxy, and `known_as` is their name there.
# `quota` has the limits that were set for this reader alone. `sources` are those that their own token has written to.
READERS = Table(
    "readers",
    ("reader",),
    {"reader": "", "token_hash": "", "created_at": 0}
    | {"issuer": "", "subject": "", "known_as": "", "quota": {}, "sources": []},
    (("token_hash",), ("issuer", "subject")),
)

FEEDS = Table("feeds", ("url",), asdict(Feed("")), (("location",),))

# The encrypted login behind a masked address. It outlasts the subscription a little, for Undo.
LOGINS = Table("logins", ("feed_url",), {"feed_url": "", "reader": "", "login": "", "removed_at": 0})

# `filed` is the last number of a listing, or of a provider's candidate, that the inbox has taken. `unread` has the
# inbox's counts, as pairs of `repeats` and a count. `location` is where the address led when it was added.
SUBSCRIPTIONS = Table(
    "subscriptions",
    ("reader", "source", "feed_url"),
    _OWNED
    | {"feed_url": "", "title": "", "folder": "", "site_url": "", "polled": False, "added_at": 0}
    | {"location": "", "filed": 0, "unread": []},
    (("feed_url",),),
)

# One row for each feed that has listed an article, numbered in the order of arrival.
LISTINGS = Table(
    "listings",
    ("feed_url", "entry"),
    {"feed_url": "", "entry": "", "number": 0, "current": True, "created_at": 0, "packaged_for": "", "packaged_at": 0},
    (("entry",), ("feed_url", "current"), ("feed_url", "number"), ("current", "packaged_at")),
)

# Every article of each feed that a reader follows. `number` is the entry's `integer_id`. `marked` names the act that
# marked it read. Where two of their feeds list an article, `repeats` names the feed that did so first.
# `changed_at` is when it arrived or last became read or unread.
INBOX = Table(
    "inbox",
    ("reader", "source", "entry", "feed_url"),
    _OWNED
    | {"entry": "", "feed_url": "", "number": 0, "published_at": 0, "arrived_at": 0, "changed_at": 0}
    | {"unread": True, "marked": "", "repeats": ""},
    (
        ("entry",),
        ("reader", "source", "feed_url", "published_at", "number"),
        ("reader", "source", "unread", "feed_url", "published_at", "number"),
        # SQLite walks this one for its order even where few rows match, so it holds what they are chosen by.
        ("reader", "source", "published_at", "number", "unread", "feed_url"),
    ),
)

# What a feed or an import says of an article.
TOLD: Row = {
    "title": "",
    "author": "",
    "summary": "",
    "image_url": "",
    "keywords": [],
    "language": "",
    "published_at": 0,
    "undated": False,
    "reading_seconds": 0,
    "link": "",
    "comments_url": "",
    "enclosures": [],
}
# `moved_key` is the mark of its link, where that has left the address.
_VERSION: Row = TOLD | {"supplier": "", "marks": {}, "moved_key": ""}

ENTRIES = Table(
    "entries",
    ("id",),
    {
        "id": "",
        "integer_id": 0,
        "url": "",
        "link_key": "",
        **_VERSION,
        "created_at": 0,
        "refreshes": 0,
        # `crawler` and `extract` say that the stage is done with the page; `extracted`, that it gave text.
        "crawler": False,
        "extract": False,
        "extracted": False,
        "attempts": 0,
        "retry_at": 0,
        "page_error": "",
        "file_type": "article",
    },
    (("created_at",), ("crawler", "extract"), ("integer_id",), ("link_key",), ("moved_key",), ("supplier",)),
)

# Those after an article's first. Only an import's has a reader.
VERSIONS = Table(
    "versions",
    ("entry", "supplier"),
    {"entry": "", "reader": "", **_VERSION, "feed_content": b""},
    (("supplier",), ("moved_key",), ("reader",)),
)

# The long texts, apart so that entries stay small. The three contents are compressed HTML.
BODIES = Table(
    "bodies",
    ("entry",),
    {"entry": "", "feed_content": b"", "raw_content": b"", "full_content": b"", "page_start": ""},
)

# The search index: see `index.segments`. `words` counts those of the documents that are not deleted.
SEGMENTS = Table("segments", ("segment",), {"segment": "", "documents": b"", "bucket_bits": 0, "words": 0})
POSTINGS = Table(
    "postings", ("bucket",), {"bucket": "", "segment": "", "terms": b"", "positions": b""}, (("segment",),)
)
# Articles whose texts may have changed since the index took them.
UNINDEXED = Table("unindexed", ("entry",), {"entry": ""})

VECTORS = Table("vectors", ("entry", "model", "kind"), {"entry": "", "model": "", "kind": "", "vector": b""})

_OWNED_ARTICLE: Row = _OWNED | {"entry": "", "integer_id": 0, "url": "", "feed_url": "", "model": ""}

# Upstream's algorithm rows. `scored` is false while an entry is attached to a source and has no row yet.
# `closed` says that it was read, marked read, starred or turned down. `admitted_at` is set where an act, and not
# prerank, made it a candidate.
CANDIDATES = Table(
    "candidates",
    ("reader", "source", "entry"),
    {
        **_OWNED_ARTICLE,
        "scored": False,
        "prerank_score": 0.0,
        "admitted_at": 0,
        "ranked": False,
        "score": 0.0,
        "method": "",
        "ranked_at": 0,
        "sequence": 0,
        "reason": {},
        "story": "",
        "dropped": "",
        "closed": False,
        "extra": {},
    },
    (
        ("reader", "integer_id"),
        ("entry",),
        ("reader", "source", "closed", "story", "score"),
        ("reader", "source", "feed_url"),
    ),
)

# `opened_at` is the first visit, and `visited_at` the latest. `acted_at` is the latest visit, star or "less".
IMPRESSIONS = Table(
    "impressions",
    ("reader", "source", "entry"),
    {
        **_OWNED_ARTICLE,
        "showings": 0,
        "opened_at": 0,
        "visited_at": 0,
        "acted_at": 0,
        "finished_at": 0,
        "starred_at": 0,
        "less_at": 0,
        "read_seconds": 0.0,
        "forgotten": False,
        "closed": False,
        "changed_at": 0,
    },
    (
        ("reader", "integer_id"),
        ("integer_id",),
        ("entry",),
        ("reader", "source", "closed", "entry"),
        ("reader", "source", "acted_at", "entry"),
        ("reader", "source", "feed_url"),
    ),
)

# `impression` is its `integer_id`, and `number` counts its showings. Position 0 and empty texts mean unknown.
SHOWINGS = Table(
    "showings",
    ("impression", "number"),
    _OWNED | {"impression": 0, "number": 0, "shown_at": 0, "position": 0, "list": "", "method": ""},
    (("reader",),),
)

# Where a reader stopped in an article's audio or video, and how long the player found it to be.
PLAYBACK = Table(
    "playback",
    ("reader", "source", "entry", "url"),
    _OWNED | {"entry": "", "url": "", "position": 0.0, "seconds": 0.0},
    (("entry",),),
)

PREFERENCES = Table(
    "preferences", ("reader", "source", "kind", "value"), _OWNED | {"kind": "", "value": "", "added_at": 0}
)

# `alive_at` is the latest sign of life of a run under way, and `previous_at` the start of the run before the latest.
REPORTS = Table(
    "reports",
    ("source", "stage", "shard"),
    {"source": "", "alive_at": 0, "previous_at": 0} | asdict(StageReport("", "done", "", 0)),
)

TRACES = Table(
    "traces", ("reader", "kind", "name", "source"), _OWNED | {"kind": "", "name": "", "record": {}, "created_at": 0}
)

# `proof` ties a session to the token that began it, so that replacing the token ends the session.
SESSIONS = Table("sessions", ("secret_hash",), {"secret_hash": "", "reader": "", "proof": "", "expires_at": 0})

# A reader's outgoing feed. `handle` is in every link; `secret` is in the feed's address alone.
# Both are empty while it is off.
OUTLETS = Table(
    "outlets", ("reader", "source"), _OWNED | {"handle": "", "secret": "", "per_day": 0, "opened_at": 0}, (("handle",),)
)

DELIVERIES = Table(
    "deliveries",
    ("reader", "source", "entry"),
    _OWNED | {"entry": "", "url": "", "reason": {}, "folded": [], "delivered_at": 0, "position": 0},
)

# `token` is encrypted.
# What the apps' feed "For you" holds. `offered` says that it is high on the list now, `kept` that an app asked to keep
# it unread, and `starred` that its star was given here.
PICKS = Table(
    "picks",
    ("reader", "source", "entry"),
    _OWNED
    | {"entry": "", "number": 0, "reason": "", "published_at": 0, "arrived_at": 0, "changed_at": 0}
    | {"offered": False, "kept": False, "starred": False},
)

# Those that a reader gave to articles in an app.
LABELS = Table(
    "labels",
    ("reader", "source", "label", "entry"),
    _OWNED | {"label": "", "entry": "", "url": "", "feed_url": ""},
    (("entry",),),
)

CONNECTIONS = Table(
    "connections",
    ("reader", "source", "url"),
    _OWNED | {"url": "", "kind": "", "token": "", "memory": {}, "imported_at": 0, "error": ""},
)

# What one request leaves for a later one, such as how to undo an act.
MEMOS = Table("memos", ("reader", "key"), {"reader": "", "key": "", "value": {}, "expires_at": 0}, (("expires_at",),))

FAILED_SIGN_INS = Table("failed_sign_ins", ("address",), {"address": "", "times": [], "expires_at": 0})

TABLES = tuple(value for value in list(globals().values()) if isinstance(value, Table))
