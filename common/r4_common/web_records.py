"""What the web reader and knowledge say to each other."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

from r4_common.preferences import Freshness, PreferenceKind, Priority
from r4_common.records import Article, Feedback, FeedItem, Reason, Source, Subscription


def feed_key(feed_url: str) -> str:
    """Names a feed in links, where its address, which may hold a secret, must not stand."""
    return hashlib.sha256(feed_url.encode()).hexdigest()[:16]


@dataclass
class Card:
    """An article, why it is offered, and what the reader did with it."""

    article: Article
    feed: str
    reason: Reason = field(default_factory=Reason)
    other_sources: list[Source] = field(default_factory=list)
    score: float = 0.0
    method: str = ""
    opened_at: int = 0
    finished_at: int = 0
    starred_at: int = 0
    less_at: int = 0
    forgotten: bool = False
    html: str = ""
    """As stored. It is sanitised again before it is shown."""
    delivered_at: int = 0
    number: int = 0
    """A short id of the article, which never changes."""
    unread: bool = True
    visited_at: int = 0
    read_seconds: float = 0.0
    muted: str = ""
    """The mute that covers it."""
    excerpt: list[tuple[str, bool]] = field(default_factory=list)
    """Pieces of plain text, and whether each matches the search."""
    played_seconds: int = 0
    """The length of its audio or video, as the reader's player found it."""


@dataclass
class Playback:
    """A reader's place in a file, and its length as their player found it, in seconds."""

    url: str = ""
    """Empty for the article's main file, whose address podcast hosts change from poll to poll."""
    position: float = 0.0
    seconds: float = 0.0


@dataclass
class Selection:
    """One feed, by its `feed_key`; or one folder; or, with neither, all feeds."""

    feed: str = ""
    folder: str = ""


@dataclass
class Shelf:
    """A feed, in Browse."""

    url: str
    title: str
    unread: int
    muted: bool


@dataclass
class FolderShelf:
    name: str
    """Empty for the feeds in no folder, which come last."""
    unread: int
    feeds: list[Shelf]


@dataclass
class Shelves:
    unread: int
    folders: list[FolderShelf]


Within = Literal["all", "starred", "history"]


@dataclass
class SearchPage:
    cards: list[Card]
    next: int
    """The following page's `start`; 0 on the last page."""


@dataclass
class ListPage:
    cards: list[Card]
    first_position: int
    next: str
    """The following page's `after`; empty on the last page."""
    ranked_at: int
    feeds: int
    is_muted: bool = False
    """The list is empty because mutes hide all that is unread."""
    is_awaited: bool = False
    """The list is empty because the first one has yet to be made."""


Order = Literal["newest", "ranked"]


@dataclass
class BrowsePage:
    cards: list[Card]
    next: str
    through: int
    """The highest number that an article had then. "Mark all as read" spares later ones."""
    waiting: int = 0
    """Articles that the inbox has yet to take. Until it has, the page is empty: ask again."""


@dataclass
class Outlet:
    """A reader's outgoing feed."""

    reader: str
    source: str
    handle: str
    secret: str = field(repr=False)
    per_day: int
    opened_at: int


RemoteKind = Literal["miniflux", "greader"]


@dataclass
class Connection:
    """To another feed reader."""

    url: str
    kind: RemoteKind
    token: str = field(repr=False)
    memory: dict[str, Any] = field(default_factory=dict)
    imported_at: int = 0
    error: str = ""


@dataclass
class Identity:
    """Who someone is to an OpenID provider or a proxy."""

    issuer: str
    subject: str
    known_as: str
    """A name to show. Its bearer may have chosen it, so it proves nothing."""


@dataclass
class Quota:
    feeds: int
    imports: int
    """Articles."""


@dataclass
class Account:
    name: str
    has_token: bool
    feeds: int
    read: int
    used: Quota
    quota: Quota
    identity: Identity | None


@dataclass
class HistoryPage:
    cards: list[Card]
    next: str
    """The following page's `before`. It names a place in time, so new reading does not shift the pages."""


@dataclass
class ReadElsewhere:
    item: FeedItem
    feed_url: str


@dataclass
class Filing:
    """What a reader calls a feed, and where they keep it. None leaves that as it is."""

    feed: str
    """Its `feed_key`."""
    title: str | None = None
    folder: str | None = None


@dataclass
class Undo:
    """What takes an act back. It is stored, so that any server can carry it out."""

    feedback: list[Feedback] = field(default_factory=list)
    add_preference: tuple[PreferenceKind, str] | None = None
    remove_preference: tuple[PreferenceKind, str] | None = None
    subscribe: Subscription | None = None
    refile: list[Filing] = field(default_factory=list)
    remove_preferences: list[tuple[PreferenceKind, str]] = field(default_factory=list)
    unmark: str = ""
    """The name of a "mark all as read"."""
    priority: tuple[str, Priority] | None = None
    freshness: Freshness | None = None
