"""From an address, of a feed or of a site, to the feed."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from urllib.parse import quote, unquote

from lxml import etree

from r4_common.errors import R4Error
from r4_common.fetch.client import Fetched, Limits, fetch
from r4_common.fetch.errors import FetchError
from r4_common.fetch.guard import Guard
from r4_common.records import Subscription
from r4_common.settings import Settings
from r4_common.urls import login_of, without_login
from r4_sync.addresses import checked_url, resolved, with_login_of
from r4_sync.parser_pool import ParserPool
from r4_sync.parsing import ParsedFeed
from r4_sync.xml_feed import WEB_PAGE

FEED_LIMITS = Limits(size=20 * 2**20, seconds=20)
_ACCEPT = "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.8"
_FEED_TYPES = ("application/atom+xml", "application/rss+xml", "application/rdf+xml", "application/feed+json")
_USUAL_PLACES = ("feed", "feed.xml", "rss.xml", "atom.xml", "index.xml", "rss", "feed.json")
_MAX_ADVERTISED = 5
_MAX_FORWARDS = 3
_REFRESH = re.compile(r"""\s*\d[\d.]*\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_MAX_PAGE_BYTES_SEARCHED = 2 * 2**20


@dataclass(frozen=True)
class FeedSource:
    """Fetches and parses on behalf of one subscription, whose origin alone may be private."""

    url: str
    guard: Guard
    parsers: ParserPool

    def fetch(self, url: str, validators: Mapping[str, str] | None = None) -> Fetched:
        headers = {"Accept": _ACCEPT, **(validators or {})}
        return fetch(with_login_of(self.url, url), self.guard.trusting([self.url]), FEED_LIMITS, headers)

    def parse(self, fetched: Fetched, seen: Mapping[str, str]) -> ParsedFeed:
        content_type = fetched.headers.get("Content-Type", "")
        # Some private feeds repeat the login in their links, which are stored and shown.
        body = fetched.body
        for login in _spellings_of(login_of(self.url)):
            body = body.replace(f"/{login}@".encode(), b"/")
        return self.parsers.parse(body, content_type, fetched.url, self.url, seen)

    def parse_or_follow(self, fetched: Fetched, seen: Mapping[str, str]) -> tuple[Fetched, ParsedFeed]:
        fetched, feed = self._follow(fetched, seen)
        if not feed:
            raise FetchError(WEB_PAGE)
        return fetched, feed

    def _follow(self, fetched: Fetched, seen: Mapping[str, str]) -> tuple[Fetched, ParsedFeed | None]:
        """A static site cannot redirect, so it forwards with a page. No feed if that ends at another page."""
        for forwards_left in reversed(range(_MAX_FORWARDS + 1)):
            try:
                return fetched, self.parse(fetched, seen)
            except FetchError as error:
                if error.cause != WEB_PAGE:
                    raise
            if not (forwards_left and (target := _forwarded_to(fetched))):
                break
            fetched = self.fetch(target)
        return fetched, None

    def find_feed(self, fetched: Fetched, guesses: Sequence[str] = ()) -> tuple[Fetched, ParsedFeed]:
        """The document itself if it is a feed, else the first feed that it leads to."""
        fetched, feed = self._follow(fetched, {})
        if feed:
            return fetched, feed
        advertised = feed_links(fetched.body, fetched.url)[:_MAX_ADVERTISED]
        problem = ""
        give_up_at = time.monotonic() + FEED_LIMITS.seconds
        for url in filter(None, dict.fromkeys([*advertised, *(resolved(guess, fetched.url) for guess in guesses)])):
            try:
                return self.parse_or_follow(self.fetch(url), {})
            except FetchError as error:
                if url in advertised and not problem:
                    problem = f"it names the feed {without_login(url)}, which fails ({error})"
            if time.monotonic() > give_up_at:
                break
        raise FetchError(WEB_PAGE, problem or "it names no feed. Look on the site for the feed's own address")


def discover(address: str, settings: Settings) -> Subscription:
    """`address` is what a user typed. The result has been fetched and is a feed."""
    url = checked_url(address)
    guesses = [*_USUAL_PLACES, *(f"/{place}" for place in _USUAL_PLACES)]
    try:
        with ParserPool() as parsers:
            source = FeedSource(url, Guard.from_settings(settings), parsers)
            first = source.fetch(url)
            fetched, feed = source.find_feed(first, guesses)
    except FetchError as error:
        raise R4Error(f"No feed at {without_login(url)}: {error}.") from error
    found = url if fetched is first else with_login_of(url, fetched.permanent_url)
    location = "" if without_login(fetched.url) == without_login(found) else without_login(fetched.url)
    return Subscription(found, site_url=feed.site_url, feed_title=feed.title, location=location)


def feed_links(page: bytes, page_url: str) -> list[str]:
    """The feeds that a page advertises, in its order, with those of comments last."""
    if (root := _root(page)) is None:
        return []
    base_url = next((resolved(base.get("href", ""), page_url) for base in root.iter("base")), "") or page_url
    links = [link for link in root.iter("link", "a") if _is_feed_link(link)]
    links.sort(key=lambda link: "comments" in f"{link.get('title')} {link.get('href')}".lower())
    return list(dict.fromkeys(filter(None, (resolved(link.get("href", ""), base_url) for link in links))))


def _spellings_of(login: str) -> set[str]:
    plain = unquote(login)
    return {spelling for text in (login, plain, quote(plain, safe=":")) for spelling in (text, escape(text))} - {""}


def _forwarded_to(page: Fetched) -> str:
    """What a page tells only browsers without scripts does not count."""
    if (root := _root(page.body)) is None:
        return ""
    for meta in root.iter("meta"):
        is_refresh = meta.get("http-equiv", "").lower() == "refresh" and not list(meta.iterancestors("noscript"))
        if is_refresh and (found := _REFRESH.match(meta.get("content", ""))):
            return url if (url := resolved(found[1], page.url)) != page.url else ""
    return ""


def _root(page: bytes) -> etree._Element | None:
    with suppress(etree.LxmlError):
        return etree.fromstring(page[:_MAX_PAGE_BYTES_SEARCHED], etree.HTMLParser())
    return None


def _is_feed_link(link: etree._Element) -> bool:
    kind = link.get("type", "").partition(";")[0].strip().lower()
    # JSON Feed 1 has no type of its own, and shares this one with WordPress's API.
    is_json_feed = kind == "application/json" and "feed" in link.get("href", "") and link.get("rel") == "alternate"
    return kind in _FEED_TYPES or is_json_feed
