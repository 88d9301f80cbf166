"""The addresses of the outgoing feed. An entry's links are signed apart, so passing one on gives away no other."""

import hmac
import re
from urllib.parse import urlsplit

from r4_common.urls import is_web_url
from r4_common.web_records import Outlet

_FEED_PATH = re.compile(r"(/out/[0-9a-f]{16}/[0-9a-f]{32}/feed\.atom|/reader/atom/feed/(for-you|elsewhere))\Z")
_ENTRY_PATH = re.compile(r"/out/[0-9a-f]{16}/[0-9a-f]{32}/([0-9a-f]{24})\Z")


def feed_address(origin: str, outlet: Outlet) -> str:
    return f"{origin}/out/{outlet.handle}/{outlet.secret}/feed.atom"


def entry_address(origin: str, outlet: Outlet, entry: str) -> str:
    return f"{origin}/out/{outlet.handle}/{signature(outlet, entry)}/{entry}"


def signature(outlet: Outlet, entry: str) -> str:
    return hmac.new(outlet.secret.encode(), entry.encode(), "sha256").hexdigest()[:32]


def is_outgoing_feed(url: str) -> bool:
    """Or one that R4 makes for apps. By its shape: another program may reach this server under any name."""
    return is_web_url(url) and bool(_FEED_PATH.search(urlsplit(url).path))


def entry_in(url: str) -> str:
    """The id of the article that a link of the outgoing feed stands for; empty for any other link."""
    match = _ENTRY_PATH.search(urlsplit(url).path) if is_web_url(url) else None
    return match[1] if match else ""
