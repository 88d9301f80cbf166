"""Addresses as people type them and as feeds write them."""

import re
from urllib.parse import quote, urljoin, urlsplit

from r4_common.errors import R4Error
from r4_common.urls import HIDDEN_LOGIN, hide_logins, is_web_url, login_of

MAX_URL_LENGTH = 2000
_FEED_SCHEME = re.compile(r"\A(?:feed|itpc|pcast):(?://)?", re.IGNORECASE)
_HOST_FIRST = re.compile(r"(?:localhost|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:\d)|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|\Z)", re.I)
_LOGIN_FIRST = re.compile(
    rf"(https?://|(?!mailto:|[\w+.-]+://))([^\s/?#:\[]+:(?!\d+[/?#]).*?)@(?={_HOST_FIRST.pattern})", re.IGNORECASE
)
_LOCAL_HOST = re.compile(r"localhost\b|[\d.]+(?:[:/]|\Z)|\[|[^/]*:(?!443\b)\d")


def typed_url(text: str) -> str:
    """Completes `example.org/feed` and `feed://...`. Empty if it is no web address."""
    address = _FEED_SCHEME.sub("", text.strip().strip("<>\"'"))
    if len(address) > MAX_URL_LENGTH or not address.isprintable():
        return ""
    scheme = login = ""
    if found := _LOGIN_FIRST.match(address):
        # A password is typed as it is, with characters that an address must escape.
        scheme, login, address = found[1], quote(found[2], safe="%:!$&'()*+,;=") + "@", address[found.end() :]
    if not scheme and _HOST_FIRST.match(address):
        scheme = "http://" if _LOCAL_HOST.match(address) else "https://"
    address = scheme + login + address
    return address if is_web_url(address) and " " not in urlsplit(address).netloc else ""


def checked_url(text: str) -> str:
    if not (url := typed_url(text)):
        shown = hide_logins(text[:MAX_URL_LENGTH])[:200]
        raise R4Error(f"{shown!r} is not a web address. Give one such as https://example.org/feed.xml.")
    if login_of(url) == HIDDEN_LOGIN:
        raise R4Error(f"The login in {url} is hidden. Type the name and password again in place of {HIDDEN_LOGIN}.")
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
