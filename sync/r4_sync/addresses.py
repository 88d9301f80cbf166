"""Addresses as people type them and as feeds write them."""

import re
from urllib.parse import urljoin, urlsplit

from r4_common.errors import R4Error
from r4_common.urls import is_web_url

MAX_URL_LENGTH = 2000
_FEED_SCHEME = re.compile(r"\A(?:feed|itpc|pcast):(?://)?", re.IGNORECASE)
_HOST_FIRST = re.compile(r"(?:localhost|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:\d)|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|\Z)", re.I)
_LOCAL_HOST = re.compile(r"localhost\b|[\d.]+(?:[:/]|\Z)|\[|[^/]*:(?!443\b)\d")


def typed_url(text: str) -> str:
    """Completes `example.org/feed` and `feed://...`. Empty if it is no web address."""
    address = _FEED_SCHEME.sub("", text.strip().strip("<>\"'"))
    if len(address) > MAX_URL_LENGTH or not address.isprintable():
        return ""
    if _HOST_FIRST.match(address):
        address = f"{'http' if _LOCAL_HOST.match(address) else 'https'}://{address}"
    return address if is_web_url(address) and " " not in urlsplit(address).netloc else ""


def checked_url(text: str) -> str:
    if not (url := typed_url(text)):
        raise R4Error(f"{text[:200]!r} is not a web address. Give one such as https://example.org/feed.xml.")
    return url


def resolved(link: str, base_url: str) -> str:
    """Empty unless the link leads to the web."""
    try:
        url = urljoin(base_url, link.strip()) if link.strip() else ""
    except ValueError:
        return ""
    return url if is_web_url(url) and len(url) <= MAX_URL_LENGTH else ""


def with_login_of(typed: str, url: str) -> str:
    """The login in a typed address goes with it to the same origin, and from http to https on the same host."""
    login, at, host = urlsplit(typed).netloc.rpartition("@")
    parts = urlsplit(url)
    if at and parts.netloc.lower() == host.lower() and parts.scheme in (urlsplit(typed).scheme, "https"):
        return parts._replace(netloc=f"{login}@{parts.netloc}").geturl()
    return url
