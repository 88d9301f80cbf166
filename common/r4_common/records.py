"""What the stages and knowledge say to each other. Times are Unix seconds, and 0 means never or unknown."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from r4_common.extraction import Extraction as Extraction
from r4_common.vectors import Floats

T = TypeVar("T")


@dataclass
class Page(Generic[T]):
    items: list[T]
    next: int | None
    """The `after` of the following page."""


@dataclass
class Subscription:
    url: str
    title: str = ""
    folder: str = ""
    site_url: str = ""
    feed_title: str = ""
    """The feed's own, as discovery found it. Unlike `title`, it never renames a feed that is followed."""
    location: str = ""
    """Where discovery was redirected to."""


@dataclass
class Followed:
    """What came of a wish to subscribe."""

    url: str
    """As stored: masked, and in the spelling that the reader already follows."""
    title: str
    is_new: bool
    has_new_login: bool = False


@dataclass
class Login:
    """A feed's `name:password`, or why it cannot be had."""

    text: str = field(default="", repr=False)
    problem: str = ""


@dataclass
class Feed:
    """A feed, and how polling it has gone."""

    url: str
    """As subscribed, with any login masked. It stays the feed's identity through redirects and discovery."""
    location: str = ""
    """Where it is fetched from, if discovery or a permanent redirect led elsewhere."""
    title: str = ""
    site_url: str = ""
    description: str = ""
    language: str = ""
    etag: str = ""
    last_modified: str = ""
    body_hash: str = ""
    checked_at: int = 0
    succeeded_at: int = 0
    next_poll_at: int = 0
    failures: int = 0
    error: str = ""
    retired: bool = False


@dataclass
class SubscribedFeed:
    feed: Feed
    title: str
    folder: str
    polled: bool
    """False for a feed whose articles a provider supplies."""
    articles: int
    read: int


@dataclass
class Enclosure:
    """A file that comes with an item."""

    url: str
    type: str = ""
    length: int = 0
    """In bytes."""
    seconds: int = 0
    medium: Literal["audio", "video", ""] = ""


@dataclass
class FeedItem:
    url: str
    """The article's address. Until knowledge has named that, the item's link."""
    title: str = ""
    author: str = ""
    summary: str = ""
    """Plain text."""
    content: str = ""
    """Sanitised HTML."""
    image_url: str = ""
    keywords: list[str] = field(default_factory=list)
    language: str = ""
    published_at: int = 0
    """Knowledge replaces 0 and future times with the moment it first saw the article."""
    reading_seconds: int = 0
    undated: bool = False
    """`published_at` is then a guess."""
    guid: str = ""
    link: str = ""
    comments_url: str = ""
    enclosures: list[Enclosure] = field(default_factory=list)


@dataclass
class Poll:
    feed: Feed
    items: list[FeedItem] | None = None
    """Those that are new or edited. None if the feed was unchanged or failed."""
    unchanged_urls: list[str] = field(default_factory=list)
    """The rest of what the feed lists now."""


@dataclass
class Article:
    url: str
    id: str = ""
    title: str = ""
    feed_url: str = ""
    author: str = ""
    summary: str = ""
    image_url: str = ""
    keywords: list[str] = field(default_factory=list)
    language: str = ""
    published_at: int = 0
    created_at: int = 0
    reading_seconds: int = 0
    extracted: bool = False
    vector: Floats | None = None
    """Of the title and the feed's text, by the configured encoder."""
    page_vector: Floats | None = None
    """Of the title and the start of the extracted text."""
    link: str = ""
    """Where its page is now, if it has one. `url` names the article, and never changes."""
    comments_url: str = ""
    enclosures: list[Enclosure] = field(default_factory=list)
    undated: bool = False
    """The feed gave no date that can be used, so `published_at` is a guess."""

    @property
    def playing_seconds(self) -> int:
        return max((file.seconds for file in self.enclosures), default=0)


VectorKind = Literal["feed", "page"]


@dataclass
class TextToEncode:
    url: str
    kind: VectorKind
    title: str
    text: str


@dataclass
class CrawlJob:
    url: str
    typed_feed_urls: list[str] = field(default_factory=list)
    """Feeds that a reader added and that list this link. Only their origins may be private."""
    attempts: int = 0
    waits_until: int = 0
    """Set if it is handed out before it is due."""


@dataclass
class CrawlResult:
    url: str
    html: str = ""
    error: str = ""
    retry_at: int = 0
    """With an error, 0 gives up for good."""
    attempted: bool = True
    """False when the page was only put off, which uses up no attempt."""


@dataclass
class RawPage:
    url: str
    html: str
    title: str = ""
    feed_reading_seconds: int = 0
    """The length of the text that the article keeps if extraction fails."""
    feed_html: str = ""
    """That text, sanitised."""
    has_media: bool = False
    """Whether the feed gave it audio or video."""


@dataclass
class Candidate:
    id: str
    article: Article
    prerank_score: float = 0.0


@dataclass
class Reason:
    text: str = ""
    kind: str = ""
    """A short name for the rule, such as `similar`, `interest`, `fresh` or `exploration`."""
    article_id: str = ""
    article_title: str = ""
    article_url: str = ""
    keyword: str = ""


@dataclass
class Placement:
    """Rank's verdict on one candidate. The list is ordered by falling score."""

    candidate_id: str
    score: float
    method: str
    reason: Reason = field(default_factory=Reason)
    story: str = ""
    """The id of the article under which this one is folded."""
    dropped: str = ""
    """Why it is kept off the list."""


@dataclass
class Impression:
    """All that one reader did with one article."""

    article: Article
    shown_at: list[int] = field(default_factory=list)
    opened_at: int = 0
    finished_at: int = 0
    starred_at: int = 0
    less_at: int = 0
    read_seconds: float = 0.0
    forgotten: bool = False
    """The reader asked that it teach nothing. It still counts as read."""
    changed_at: int = 0
    positions: list[int] = field(default_factory=list)
    """The place of each showing, counted from 1. 0, or none at all, where it is unknown."""

    @property
    def position_at(self) -> dict[int, int]:
        return dict.fromkeys(self.shown_at, 0) | dict(zip(self.shown_at, self.positions, strict=False))

    @property
    def closed(self) -> bool:
        """Read, starred or turned down: it never returns to the list."""
        return bool(self.opened_at or self.starred_at or self.less_at)


@dataclass
class Activity:
    """An impression of any reader, without the article's text, for models that learn across readers."""

    reader: str
    url: str
    shown_at: list[int]
    opened_at: int
    finished_at: int
    starred_at: int
    less_at: int


Action = Literal["show", "open", "finish", "star", "less", "forget", "unstar", "unless", "unforget", "read", "unread"]
"""`read` only marks an article, and teaches nothing. `unread` takes back a mark, a reading and "less"."""


@dataclass
class Feedback:
    url: str
    action: Action
    at: int = 0
    """0 means now."""
    read_seconds: float = 0.0
    position: int = 0
    """Of a showing, like the next two: its place, counted from 1."""
    list: str = ""
    """Where it was shown, such as `for_you`."""
    method: str = ""
    """The model or rule that placed it."""


@dataclass
class Source:
    url: str
    title: str
    feed: str


@dataclass
class Listed:
    """One entry of a reader's list."""

    article: Article
    feed: str
    score: float
    method: str
    reason: Reason
    other_sources: list[Source]


@dataclass
class Standing:
    """Where an article stands for a reader."""

    stage: str
    verdict: str
    title: str = ""
    position: int = 0
    page: str = ""
    """What became of its page."""


@dataclass
class StageReport:
    stage: str
    outcome: Literal["done", "skipped", "failed"]
    summary: str
    started_at: int
    seconds: float = 0.0
    came_in: int = 0
    went_out: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    shard: int = 0
    succeeded_at: int = 0
    """Set by knowledge: the latest run that did not fail."""
    warnings: list[str] = field(default_factory=list)
    """What it went on in spite of. Like the counts, they are of the latest run that was not skipped."""
    worked_at: int = 0
    """Set by knowledge, like the next: when that run began."""
    work_summary: str = ""
    running_since: int = 0
    """Set while a run is under way. A report that is sent with it is only a sign of life."""


@dataclass
class FailingFeed:
    url: str
    title: str
    error: str
    succeeded_at: int


@dataclass
class Status:
    stages: list[StageReport]
    funnel: dict[str, int]
    failing_feeds: list[FailingFeed] = field(default_factory=list)
    """Of this reader's own."""
    all_muted: bool = False
    """The list is empty because mutes cover every recent article."""
    fetch_expected_at: int = 0
    """When sync runs next, going by its last two runs."""
