"""The article that a reader means by a link, in any spelling, as it was or as it is now; or by its title."""

import re
from collections import defaultdict
from collections.abc import Collection
from urllib.parse import unquote

from r4_common import words
from r4_common.errors import R4Error
from r4_common.link_keys import is_item_address
from r4_common.records import Article
from r4_common.text import shortened
from r4_knowledge.rules import articles, indexing, origins, searching
from r4_knowledge.rules.marks import link_mark
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, one_of
from r4_knowledge.tables import ENTRIES, IMPRESSIONS, INBOX, VERSIONS

_NAMED = 3
# By their shape, since a server may be reached under any name: an article's page, and the outgoing feed's links.
_OWN_LINK = re.compile(r"/(?:article|out/[0-9a-f]{16}/[0-9a-f]{32})/([0-9a-f]{24})\b")
_OWN_LINK_BY_ADDRESS = re.compile(r".*/article\?url=([^&]+).*")
_WORDS_OF_A_TITLE = 30
_TITLES_TRIED = 100


def by_address(scope: Scope, url: str) -> str | None:
    """As it may be copied from a browser: with a place on the page, with or without `www.`, or as R4's own link."""
    if own := _OWN_LINK_BY_ADDRESS.fullmatch(url):
        url = unquote(own[1])
    page = url if is_item_address(url) else url.partition("#")[0]
    other_host = page.replace("://www.", "://", 1) if "://www." in page else page.replace("://", "://www.", 1)
    for spelling in dict.fromkeys([url, page, other_host]):
        if origins.of(scope, [entry := entries_meant(scope, [spelling])[spelling]]):
            return entry
    return next(iter(origins.of(scope, _OWN_LINK.findall(url))), None)


def by_title(scope: Scope, typed: str) -> str | None:
    """The reader's article with this title, else the best whose title holds these words. Not within a snapshot."""
    typed = " ".join(typed.split()[:_WORDS_OF_A_TITLE])
    indexing.catch_up(scope.store)
    with scope.store.snapshot():
        entries = searching.best(scope, typed, _TITLES_TRIED)
        titles = articles.titles(scope, list(origins.of(scope, entries).values()))
    wanted = words.phrase(typed)
    same = [entry for entry in entries if words.phrase(titles[entry]) == wanted]
    holding = [entry for entry in entries if set(wanted) <= {words.BREAK}.union(*words.terms_in(titles[entry]))]
    return next(iter(same or holding), None)


def entries_meant(scope: Scope, urls: Collection[str]) -> dict[str, str]:
    """An entry id for each, which need not exist. Raises where several of the reader's articles have the link."""
    entry_of = {url: articles.entry_id(url) for url in urls}
    theirs = origins.of(scope, list(entry_of.values()))
    unknown = [url for url, entry in entry_of.items() if entry not in theirs and not is_item_address(url)]
    for url, found in with_link(scope, unknown).items():
        if len(found) > 1:
            choices = "; ".join(f"{each.url} ({shortened(each.title, 60)})" for each in found[:_NAMED])
            raise R4Error(f"{len(found):,} articles have the link {url}. Give one's own address, such as: {choices}")
        entry_of[url] = found[0].id
    return entry_of


def with_link(scope: Scope, urls: Collection[str]) -> dict[str, list[Article]]:
    """The reader's articles, latest first, for each link that has any."""
    if not urls:
        return {}
    store, keys = scope.store, one_of(set(map(link_mark, urls)))
    entries = store.values(ENTRIES, "id", {"link_key": keys}) | store.values(ENTRIES, "id", {"moved_key": keys})
    entries |= store.values(VERSIONS, "entry", {"moved_key": keys})
    found = defaultdict(list)
    pairs = articles.described(scope, list(origins.of(scope, list(entries)).values()))
    for article in sorted((article for _, article in pairs), key=lambda each: (-each.published_at, each.url)):
        for key in {link_mark(article.url), link_mark(article.link)}:
            found[key].append(article)
    return {url: found[link_mark(url)] for url in urls if link_mark(url) in found}


def closed_urls(scope: Scope) -> list[str]:
    """Also those marked read, and the links that they moved to, under which another feed may bring them."""
    store, moved = scope.store, {"moved_key": Is(">", "")}
    rows = store.by(INBOX, "entry", scope.own | {"marked": Is(">", "")}, ["feed_url"])
    marked = store.scan(ENTRIES, {"id": one_of(rows)}, ["id", "url"])
    rows = {entry["id"]: rows[entry["id"]] | {"url": entry["url"]} for entry in marked}
    rows |= store.by(IMPRESSIONS, "entry", scope.own | {"closed": True}, ["url", "feed_url"])
    entries = store.values(ENTRIES, "id", moved) | store.values(VERSIONS, "entry", moved)
    pairs = articles.described(scope, [rows[entry] for entry in entries & rows.keys()])
    links = {article.link for _, article in pairs if article.link and not is_item_address(article.url)}
    return sorted({row["url"] for row in rows.values()} | links)
