"""Web addresses."""

import hashlib
import re
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit, urlunsplit

_TRACKING_PARAMETER = re.compile(
    r"(utm_\w*|fbclid|gclid|dclid|gbraid|wbraid|msclkid|yclid|twclid|igshid|mc_cid|mc_eid|mkt_tok|_hsenc|_hsmi"
    r"|at_(medium|campaign)|wt_?\.?z?mc(_id)?)(=|$)",
    re.IGNORECASE,
)
_DEFAULT_PORT = {"http": ":80", "https": ":443"}
_ESCAPE = re.compile(r"%[0-9a-f]{2}", re.IGNORECASE)
_LOGIN = re.compile(r"\A([^/?#]*://)([^/?#]*)@")
_MASK = re.compile(r"login-[0-9a-f]{24}")
# What people type may lack the scheme, and may have any character in the password. A port is no password.
_NAME_AND_PASSWORD = r"""[^\s/?#:\['"<(]{0,200}:(?!//|\s|\d+[/?#:\s]).{0,500}@"""
_LOGIN_IN_TEXT = re.compile(rf"""(?<=://)(?:{_NAME_AND_PASSWORD}|[^\s/?#]+@)|(?<![^\s'"<(]){_NAME_AND_PASSWORD}""")
HIDDEN_LOGIN = "***"


def is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in _DEFAULT_PORT and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def clean_url(url: str) -> str:
    """Drops tracking parameters and the default port. A fragment stays: some blogs tell posts apart by it."""
    url = url.strip()
    if not is_web_url(url):
        return url
    parts = urlsplit(url)
    login, at, address = parts.netloc.rpartition("@")
    netloc = login + at + address.lower().removesuffix(_DEFAULT_PORT[parts.scheme])
    query = "&".join(pair for pair in parts.query.split("&") if pair and not _TRACKING_PARAMETER.match(pair))
    fragment = "" if _TRACKING_PARAMETER.match(parts.fragment) else parts.fragment
    return urlunsplit((parts.scheme, netloc, parts.path or "/", query, fragment))


@lru_cache(20_000)  # readers share articles
def url_key(url: str) -> str:
    """The same for two links to one article, even if one is http and the other https. Stored ids derive from it."""
    address = clean_url(url).removeprefix("https://").removeprefix("http://")
    escaped = quote(address, safe="%/:?#[]@!$&'()*+,;=", errors="replace")
    return _ESCAPE.sub(lambda escape: escape[0].upper(), escaped)


def feed_spelling(url: str) -> str:
    """The same for the ways to write one feed's address. Each login has a feed of its own."""
    path, _, query = url_key(url.partition("#")[0]).partition("?")
    return f"{path.rstrip('/')}?{query}"


def login_of(url: str) -> str:
    """`name:password` as it is written there, or its mask."""
    return found[2] if (found := _LOGIN.match(url)) else ""


def has_login(url: str) -> bool:
    return bool(login_of(url))


def has_clear_login(url: str) -> bool:
    return has_login(url) and not _MASK.fullmatch(login_of(url))


def without_login(url: str) -> str:
    return _LOGIN.sub(r"\1", url)


def with_login(url: str, login: str) -> str:
    return without_login(url).replace("://", f"://{login}@", 1) if login else without_login(url)


def masked(url: str, reader: str) -> str:
    """The address by which a reader's feed is stored. A mask stands in for its login.

    The mask depends on the reader and the login's name, never on the password or the secret key. So no two readers
    share such a feed, and it stays the same feed when the password changes or the key is lost.
    """
    login, own = login_of(url), f"login-{_digest(reader)[:16]}"
    if not login or (_MASK.fullmatch(login) and login.startswith(own)):
        return url
    name = unquote(login.partition(":")[0])
    return with_login(url, own + _digest(f"{reader}:{name}")[:8])


def shown_url(url: str) -> str:
    return with_login(url, HIDDEN_LOGIN) if has_login(url) else url


def hide_logins(text: str) -> str:
    """For a message that repeats what was typed, which need not be a sound address."""
    return _LOGIN_IN_TEXT.sub(f"{HIDDEN_LOGIN}@", text)


def host_of(url: str) -> str:
    return (urlsplit(url).hostname or "") if is_web_url(url) else ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
