"""Finding an item, and its fields and neighbours."""

import json
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice

from fastapi import APIRouter, Response

from r4_collab.service import Service
from r4_server.collab.dashboard.lists import Named, ready_models, shown, title_of
from r4_server.collab.dashboard.visit import Viewer, address

router = APIRouter()

_OVERVIEW = ("trending", "latest")
_LISTED, _MOST_FOUND = 15, 50
_ITEMS_PER_TURN = 200


@router.get("/items")
def items(visit: Viewer, item: str = "", q: str = "", model: str = "") -> Response:
    service, recommender = visit.service, visit.service.recommender
    if item:
        listed = shown(service, partial(recommender.similar, item, model=model or None, n=_LISTED), {item})
        facts, models = service.item(item), ready_models(service)
        status, title = 404 if facts is None else 200, title_of(facts or {})
        return visit.page(
            "item", status, item=item, title=title, facts=facts, model=model, models=models, listed=listed
        )
    if not (q := q.strip()):
        lists = {name: shown(service, partial(recommender.recommend, model=name, n=_LISTED)) for name in _OVERVIEW}
        return visit.page("items", q=q, lists=lists)
    if service.item(q) is not None:
        return visit.go_to(address("/items", item=q))
    found = list(islice(_with_title(service, q), _MOST_FOUND + 1))
    return visit.page("items", q=q, found=found[:_MOST_FOUND], has_more=len(found) > _MOST_FOUND)


def _with_title(service: Service, typed: str) -> Iterator[Named]:
    """Those whose title holds every word, the last described first."""
    with service.recommender.current() as live:
        held = live.items.held.copy()
    words = typed.casefold().split()
    # Such a word looks the same in JSON, so most items are passed over without being parsed.
    plain = [word for word in words if word.isascii() and word.isalnum()]
    for count, (item, described) in enumerate(reversed(held.items())):
        if not count % _ITEMS_PER_TURN:
            time.sleep(0)  # lets requests have the interpreter
        if described.text and all(word in described.text.lower() for word in plain):
            title = title_of(json.loads(described.text))
            if all(word in title.casefold() for word in words):
                yield Named(item, title)
