"""What the Google Reader API and knowledge say to each other."""

from dataclasses import dataclass, field
from typing import Literal

from r4_common.records import Article

FOR_YOU = "for-you"
"""The key of the feed that holds picks: copies of the articles at the top of the list."""
FOR_YOU_FOLDER = "For you"
ELSEWHERE = "elsewhere"
"""The key of the feed that holds starred and labelled articles of no followed feed. Apps need a feed for every item."""
PICK = 2**40
"""An item's id is its article's number. A pick's is this much more."""


@dataclass(frozen=True)
class Stream:
    kind: Literal["all", "read", "unread", "starred", "feed", "label", "nothing"]
    name: str = ""
    """A feed's key; a folder's or a label's name."""


@dataclass
class StreamQuery:
    stream: Stream
    limit: int
    within: list[Stream] = field(default_factory=list)
    without: list[Stream] = field(default_factory=list)
    since: int = 0
    until: int = 0
    oldest_first: bool = False
    after: str = ""


@dataclass
class StreamPage:
    ids: list[int]
    next: str
    """The following page's `after`; empty on the last page."""


@dataclass
class AppFeed:
    key: str
    title: str
    folder: str = ""
    url: str = ""
    """As stored; empty for the two feeds that R4 makes itself."""
    site_url: str = ""
    muted: bool = False


@dataclass
class Item:
    id: int
    entry: str
    feed: str
    """The key of the feed that it is filed under."""
    unread: bool
    published_at: int
    arrived_at: int
    changed_at: int


@dataclass
class Content:
    item: Item
    article: Article
    html: str
    """As stored. It is sanitised again before it is sent."""
    feed: AppFeed
    starred: bool
    labels: list[str] = field(default_factory=list)
    source: str = ""
    """Of a pick, like the next: the title of its original's feed."""
    reason: str = ""


@dataclass
class UnreadCount:
    stream: Stream
    count: int
    newest_at: int


@dataclass
class Tagging:
    """What to do with some items. None leaves a state as it is."""

    ids: list[int]
    read: Literal["open", "read", "unread"] | None = None
    """As in `Feedback`: `open` teaches, and `read` only marks."""
    starred: bool | None = None
    add_labels: list[str] = field(default_factory=list)
    remove_labels: list[str] = field(default_factory=list)
