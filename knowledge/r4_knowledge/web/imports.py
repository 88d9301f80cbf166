"""Connections to other feed readers, and the articles that were read there."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from itertools import product

from r4_common.errors import R4Error
from r4_common.urls import is_web_url, masked
from r4_common.web_records import Connection, ReadElsewhere
from r4_knowledge.keyring import Keyring
from r4_knowledge.rules import addressing, articles, finding, impressions, origins, quota, readers, supplying, versions
from r4_knowledge.rules.marks import Marks, link_mark
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, one_of
from r4_knowledge.tables import CONNECTIONS

MAX_CONNECTIONS = 10


def connections(scope: Scope) -> list[Connection]:
    """One whose key cannot be decrypted has no token, and an error that says so."""
    rows = scope.store.find(CONNECTIONS, scope.own, [field.name for field in fields(Connection)], ["url"])
    keyring = Keyring(scope.settings)
    lost = f"Its key cannot be read, as the secret key is lost or wrong. {keyring.advice} Or run `r4 import` again."
    tokens = (keyring.decrypt(row["token"]) for row in rows)
    return [
        replace(Connection(**row), token=token or "", error=lost if token is None else row["error"])
        for row, token in zip(rows, tokens, strict=True)
    ]


def save(scope: Scope, connection: Connection, create: bool) -> None:
    """A refresh does not `create`, so that it cannot bring back what was disconnected meanwhile."""
    row = scope.own | asdict(connection)
    token = row.pop("token")
    if not create:
        scope.store.amend(CONNECTIONS, [row])
        return
    with scope.store.transaction():
        if scope.store.count(CONNECTIONS, scope.own | {"url": Is("!=", connection.url)}) >= MAX_CONNECTIONS:
            raise R4Error(f"A reader can have up to {MAX_CONNECTIONS} connections. Remove one with `r4 import remove`.")
        readers.register(scope)
        scope.store.put(CONNECTIONS, [row | {"token": Keyring(scope.settings).encrypt(token)}])


def adopt(scope: Scope, imported: Sequence[ReadElsewhere]) -> list[str]:
    """Makes the articles this reader's, so that they take feedback even if no feed lists them any more."""
    if not all(is_web_url(article.item.url) for article in imported):
        raise R4Error("An imported article needs an address that starts with http:// or https://.")
    supplier = versions.import_supplier(scope.reader)
    imported = [replace(article, feed_url=masked(article.feed_url, scope.reader)) for article in imported]
    with scope.store.transaction():
        addresses = _addresses(scope, supplier, imported)
        item_of, origin_of = {}, {}
        for article, url in zip(imported, addresses, strict=True):
            entry = articles.entry_id(url)
            item_of[entry] = replace(article.item, url=url, link=article.item.url)
            origin_of[entry] = {"entry": entry, "url": url, "feed_url": article.feed_url, "model": scope.model}
        theirs = origins.of(scope, list(origin_of))
        for row, article_here in articles.described(scope, list(theirs.values())):
            if article_here.summary:
                del item_of[row["entry"]]
        quota.check_imports(scope, item_of)
        with impressions.editing(scope, origin_of | theirs):
            supplying.add(scope, product([supplier], item_of.values()), reader=scope.reader)
    return addresses


def _addresses(scope: Scope, supplier: str, imported: Sequence[ReadElsewhere]) -> list[str]:
    """Each feed's items are told apart as sync does it. A link to which an article has moved means that article."""
    items = [article.item for article in imported]
    found = finding.with_link(scope, {item.url for item in items})
    known = addressing.known_to(scope, supplier, {"link_key": one_of({link_mark(item.url) for item in items})})
    known_in: dict[str, dict[str, Marks]] = defaultdict(dict)
    origin_of = origins.of(scope, list(map(articles.entry_id, known)))
    for url, marks in known.items():
        if origin := origin_of.get(articles.entry_id(url)):
            known_in[origin["feed_url"]][url] = marks
    addresses, numbers_of = [""] * len(items), defaultdict(list)
    for number, item in enumerate(items):
        here = found.get(item.url, [])
        if len(here) == 1 and link_mark(here[0].url) != link_mark(item.url):
            addresses[number] = here[0].url
        else:
            numbers_of[imported[number].feed_url].append(number)
    for feed_url, numbers in numbers_of.items():
        named = addressing.addresses(scope, [items[number] for number in numbers], known_in[feed_url])
        for number, address in zip(numbers, named, strict=True):
            addresses[number] = address
    return addresses
