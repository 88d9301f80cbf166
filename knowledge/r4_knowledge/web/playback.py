"""Where a reader stopped listening or watching."""

from collections.abc import Iterable
from html import unescape

from fastapi import APIRouter, Response

from r4_common import clock
from r4_common.envelope import ok
from r4_common.errors import NotFoundError, R4Error
from r4_common.web_records import Playback
from r4_knowledge.caller import ReaderScope
from r4_knowledge.rules import articles, origins, readers
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import one_of
from r4_knowledge.tables import PLAYBACK

router = APIRouter()

_LONGEST_SECONDS = 7 * clock.DAY


def played_seconds(scope: Scope, entries: Iterable[str]) -> dict[str, int]:
    """The length of each article's main file, for those that this reader's player has measured."""
    rows = scope.store.find(PLAYBACK, scope.own | {"entry": one_of(entries), "url": ""}, ["entry", "seconds"])
    return {row["entry"]: round(row["seconds"]) for row in rows}


@router.get("/playback")
def list_places(caller: ReaderScope, id: str) -> Response:
    return ok(caller.store.find(PLAYBACK, caller.own | {"entry": id}, ["url", "position", "seconds"]))


@router.put("/playback")
def save_place(caller: ReaderScope, id: str, place: Playback) -> Response:
    """With `seconds` 0, as for a stream, the length stays as it was."""
    if not all(0 <= value <= _LONGEST_SECONDS for value in (place.position, place.seconds)):
        raise R4Error("A position and a length are seconds, from 0 to a week.")
    with caller.store.transaction():
        if not _has_file(caller, id, place.url):
            raise NotFoundError("No article of your feeds has this file.")
        readers.register(caller)
        row = caller.own | {"entry": id, "url": place.url, "position": place.position}
        caller.store.put(PLAYBACK, [row | ({"seconds": place.seconds} if place.seconds else {})])
    return ok()


def _has_file(scope: Scope, entry: str, url: str) -> bool:
    for origin, article in articles.described(scope, list(origins.of(scope, [entry]).values())):
        return (
            not url
            or any(file.url == url for file in article.enclosures)
            or f'"{url}"' in unescape(articles.texts(scope, [origin]).get(entry, ""))
        )
    return False
