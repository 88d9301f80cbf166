"""What the two importers share: their records, and HTTP to the other reader."""

import re
import time
from base64 import urlsafe_b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from typing import Any, Protocol

import httpx

from r4_common.errors import R4Error
from r4_common.markup import plain_text, safe_html
from r4_common.records import FeedItem, Subscription
from r4_common.text import reading_seconds, shortened
from r4_common.urls import clean_url, is_web_url

MEMORY_FORMAT = 1
MAX_REPLY_BYTES = 64 * 2**20
TIMEOUT_SECONDS = 60
OLDEST_UNREAD_ASKED = 5
"""More than one, since the oldest may be dated ahead."""
_CHECK_THE_ADDRESS = "Give the API's own address; for FreshRSS that is `r4 import greader URL/api/greader.php`."
_SUMMARY_CHARACTERS = 400
_NAME_CHARACTERS = 500
_CONTENT_CHARACTERS = 500_000
# Miniflux passes on an Atom title that is HTML as it stands.
_MARKUP = re.compile(r"</\w+>|&#?\w+;")
_PROXIED = re.compile(r'(?<= src=")https?://[^"]{1,300}/proxy/[\w-]{43}=/([\w-]+=*)(?=")')


@dataclass
class Memory:
    """The other reader's state at the last import. Only what differs from it becomes feedback."""

    format: int = MEMORY_FORMAT
    feeds: list[str] = field(default_factory=list)
    starred: dict[str, str] = field(default_factory=dict)
    """From an entry's id there to its link."""
    read: list[str] = field(default_factory=list)
    """Entry ids, for a server that cannot say what changed."""
    changed_at: int = 0
    """The latest change that was seen; 0 before the first import."""
    latest: dict[str, str] = field(default_factory=dict)
    """The changes just before that, by entry id. The next import asks for them again, and passes them over."""


@dataclass
class Entry:
    id: str
    feed_url: str
    item: FeedItem
    read: bool
    starred: bool
    at: int
    changed_at: float = 0
    """Equal for entries that one request changed together. 0 if the server does not tell."""
    arrived_at: float = 0
    published_at: int = 0

    @property
    def listed_at(self) -> float:
        """A sweep spares what is dated ahead, as if it had not arrived."""
        return max(self.arrived_at, self.published_at)


class Backlog(Protocol):
    def folders(self) -> dict[str, str]:
        """Each feed's folder, for the feeds that marking everything as read takes in."""

    def unread_since(self, feed_url: str, between: tuple[int, int] | None) -> float:
        """Since when an entry of the feed, published `between` these times, has waited untouched; else infinity."""


class Remote(Backlog, Protocol):
    def subscriptions(self) -> list[Subscription]: ...

    def entries(self, memory: Memory) -> Iterator[Entry]:
        """Those whose state may differ from `memory`. It brings up to date what only its own kind of server needs."""


def feed_item(url: str, title: str, author: str, markup: str, published_at: int) -> FeedItem:
    content = safe_html(_PROXIED.sub(_original_picture, markup[:_CONTENT_CHARACTERS]), url)
    text = plain_text(content)
    return FeedItem(
        clean_url(url),
        shortened(plain_text(title) if _MARKUP.search(title) else " ".join(title.split()), _NAME_CHARACTERS),
        shortened(author, _NAME_CHARACTERS),
        summary=shortened(text, _SUMMARY_CHARACTERS),
        content=content,
        published_at=max(published_at, 0),
        reading_seconds=reading_seconds(text),
    )


def _original_picture(proxied: re.Match[str]) -> str:
    """Miniflux points pictures at its own proxy, under a signature that by default ends when it restarts."""
    with suppress(ValueError):
        if is_web_url(original := urlsafe_b64decode(proxied[1]).decode()):
            return escape(original)
    return proxied[0]


def http_client(base_url: str) -> httpx.Client:
    # Redirects are not followed: they would hand the credentials to whatever host they name.
    try:
        return httpx.Client(base_url=base_url, timeout=TIMEOUT_SECONDS, headers={"User-Agent": "R4"})
    except httpx.InvalidURL as error:
        raise R4Error(f"{base_url!r} cannot be asked ({error}). Check the address.") from error


def fetch(http: httpx.Client, method: str, path: str, **request: Any) -> bytes:
    server = str(http.base_url).rstrip("/")
    body = bytearray()
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        with http.stream(method, path, **request) as reply:
            if not reply.is_success:
                raise R4Error(f"{server} answered {path} with HTTP {reply.status_code}. {_advice(reply)}")
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise R4Error(f"{server} sent over {MAX_REPLY_BYTES // 2**20} MiB for {path}. Check the address.")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout(f"no whole answer within {TIMEOUT_SECONDS} s")
    except (httpx.HTTPError, UnicodeError) as error:  # the second, for a host name with an empty part
        cause = str(error) or type(error).__name__
        raise R4Error(f"{server} cannot be reached ({cause}). Check the address and that it is running.") from error
    return bytes(body)


def _advice(reply: httpx.Response) -> str:
    if reply.status_code in (401, 403) and reply.url.path.endswith("/ClientLogin"):
        return (
            "It refused the credentials. Give the API's own, not those of the web pages:"
            " FreshRSS sets them in your profile, and Miniflux under Settings, Integrations."
        )
    if reply.status_code in (401, 403):
        return "It refused the credentials: run `r4 import` again with current ones."
    if reply.has_redirect_location:
        return f"It leads on to {reply.headers['Location'].partition('?')[0]}. {_CHECK_THE_ADDRESS}"
    if reply.is_server_error:
        return "Check that it is running and that its API is switched on."
    return _CHECK_THE_ADDRESS
