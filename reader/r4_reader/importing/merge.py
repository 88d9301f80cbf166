"""Brings what changed in another reader into knowledge. An import that is cut short can be repeated."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from r4_common import clock
from r4_common.batches import batches
from r4_common.console import progress
from r4_common.errors import R4Error
from r4_common.records import Feedback, FeedItem, Subscription
from r4_common.text import counted
from r4_common.urls import is_web_url, masked
from r4_common.web_records import Connection
from r4_reader.client import ReaderClient
from r4_reader.importing.greader import GoogleReader
from r4_reader.importing.miniflux import Miniflux
from r4_reader.importing.remote import MEMORY_FORMAT, Entry, Memory, Remote, http_client
from r4_reader.importing.sittings import swept
from r4_reader.outlet_links import entry_in, is_outgoing_feed

_MAX_URL_LENGTH = 2048


@dataclass(frozen=True)
class Imported:
    feeds: int
    actions: Counter[str]

    def __str__(self) -> str:
        words = {"open": "read", "star": "starred", "unstar": "unstarred", "show": "skipped (marked read in bulk)"}
        counts = (
            f"{self.actions[action]:,} {word}"
            for action, word in words.items()
            if self.actions[action] or action in ("open", "star")
        )
        return ", ".join([counted(self.feeds, "new feed"), *counts])


def import_from(client: ReaderClient, connection: Connection, create: bool) -> Imported:
    if not connection.token and connection.error:
        raise R4Error(connection.error)
    memory = _memory(connection)
    with http_client(connection.url) as http:
        remote: Remote = (Miniflux if connection.kind == "miniflux" else GoogleReader)(http, connection.token)
        try:
            feeds = _follow(client, remote.subscriptions(), memory)
            entries = _adopt(client, remote.entries(memory))
            skipped = swept(entries, remote)
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise R4Error(
                f"{connection.url} does not answer as the {connection.kind} API does ({error!r:.100})."
                " Check the address."
            ) from error
    feedback = list(_feedback(entries, skipped, memory))
    client.knowledge.give_feedback(feedback)
    client.save_connection(replace(connection, memory=asdict(memory), imported_at=clock.now(), error=""), create)
    return Imported(feeds, Counter(item.action for item in feedback))


def _memory(connection: Connection) -> Memory:
    """A reader's token can store any JSON here, which must not end the other readers' refresh."""
    try:
        if connection.memory.get("format", 0) > MEMORY_FORMAT:
            raise R4Error(f"The connection to {connection.url} was made by a newer R4. Upgrade R4.")
        return Memory(**connection.memory)
    except TypeError as error:
        raise R4Error(f"The connection to {connection.url} is damaged. Remove it, then import again.") from error


def _follow(client: ReaderClient, subscriptions: Sequence[Subscription], memory: Memory) -> int:
    """Each feed is offered once, so one that was removed here stays removed.

    Removals there are not followed: a reader may keep nothing there but our feed.
    """
    usable = [item for item in subscriptions if _is_usable(item.url) and not is_outgoing_feed(item.url)]
    known = {*memory.feeds, *client.knowledge.feed_urls()}
    memory.feeds = [masked(item.url, client.knowledge.reader) for item in usable]
    return client.knowledge.subscribe(item for item, url in zip(usable, memory.feeds, strict=True) if url not in known)


def _adopt(client: ReaderClient, entries: Iterator[Entry]) -> list[Entry]:
    """Stores the articles, and returns the entries without their text. Our own feed's stand for their originals."""
    adopted = []
    with progress("Importing entries") as advance:
        for batch in batches(entries, 250):
            ours = filter(None, (entry_in(entry.item.url) for entry in batch))
            original = {card.article.id: card.article.url for card in client.cards(ours)}
            theirs = [entry for entry in batch if _is_usable(entry.item.url) and not entry_in(entry.item.url)]
            addresses = client.adopt(
                (replace(entry.item, guid=entry.id), "" if is_outgoing_feed(entry.feed_url) else entry.feed_url)
                for entry in theirs
            )
            adopted += [replace(entry, item=FeedItem(url)) for entry, url in zip(theirs, addresses, strict=True)]
            adopted += [
                replace(entry, item=FeedItem(url)) for entry in batch if (url := original.get(entry_in(entry.item.url)))
            ]
            advance(len(batch))
    return adopted


def _feedback(entries: Sequence[Entry], skipped: set[str], memory: Memory) -> Iterator[Feedback]:
    for entry in entries:
        url = entry.item.url
        if entry.read:
            is_swept = entry.id in skipped and not entry.starred and entry.id not in memory.starred
            yield Feedback(url, "show", entry.at, list="import") if is_swept else Feedback(url, "open", entry.at)
        if entry.starred and entry.id not in memory.starred:
            memory.starred[entry.id] = url
            yield Feedback(url, "star", entry.at)
        elif not entry.starred and entry.id in memory.starred:
            del memory.starred[entry.id]
            yield Feedback(url, "unstar")


def _is_usable(url: str) -> bool:
    return is_web_url(url) and len(url) <= _MAX_URL_LENGTH
