"""What a reader's own token may do."""

from itertools import islice

from fastapi import APIRouter, Response

from r4_common.envelope import ok
from r4_common.preferences import Freshness, PreferenceKind, Priority
from r4_common.records import Feedback, Subscription
from r4_knowledge.caller import ReaderScope
from r4_knowledge.routes.fields import Limit
from r4_knowledge.rules import config, freshness, impressions, listing, preferences, standing, status, subscriptions

router = APIRouter()


@router.get("/hello")
async def hello(caller: ReaderScope) -> Response:
    """Tells a client that this is R4's own server, which reader it speaks for, and which encoder it uses."""
    return ok({"reader": caller.reader, "encoder": caller.settings.model_name})


@router.get("/config")
def read_config(caller: ReaderScope, scope: str, keys: str) -> Response:
    """Of a comma list of keys, those that have a value."""
    return ok(config.read(caller, scope, keys.split(",")))


@router.get("/subscriptions")
def list_subscriptions(caller: ReaderScope) -> Response:
    return ok(subscriptions.with_health(caller))


@router.post("/subscriptions")
def subscribe(caller: ReaderScope, wanted: list[Subscription]) -> Response:
    """Returns how many were new."""
    new = subscriptions.subscribe(caller, wanted, polled=True)
    freshness.follow(caller)
    return ok(new)


@router.patch("/subscriptions")
def rename_or_move(caller: ReaderScope, url: str, title: str | None = None, folder: str | None = None) -> Response:
    """An empty title brings back the feed's own, and an empty folder is none."""
    subscriptions.change(caller, subscriptions.resolve(caller, url), title, folder)
    return ok()


@router.delete("/subscriptions")
def unsubscribe(caller: ReaderScope, url: str) -> Response:
    subscriptions.unsubscribe(caller, [subscriptions.resolve(caller, url)])
    freshness.follow(caller)
    return ok()


@router.get("/preferences")
def list_preferences(caller: ReaderScope) -> Response:
    return ok(preferences.read(caller))


@router.post("/preferences/{kind}")
def add_preference(caller: ReaderScope, kind: PreferenceKind, value: str) -> Response:
    """Returns the value as stored."""
    stored = preferences.add(caller, kind, value)
    freshness.follow(caller)
    return ok(stored)


@router.delete("/preferences/{kind}")
def remove_preference(caller: ReaderScope, kind: PreferenceKind, value: str) -> Response:
    preferences.remove(caller, kind, value)
    freshness.follow(caller)
    return ok()


@router.put("/preferences/priority")
def set_priority(caller: ReaderScope, url: str, value: Priority) -> Response:
    """Returns the feed's address."""
    feed_url = preferences.set_priority(caller, url, value)
    freshness.follow(caller)
    return ok(feed_url)


@router.put("/preferences/freshness")
def set_freshness(caller: ReaderScope, value: Freshness) -> Response:
    preferences.set_freshness(caller, value)
    freshness.follow(caller)
    return ok()


@router.post("/feedback")
def give_feedback(caller: ReaderScope, feedback: list[Feedback]) -> Response:
    impressions.record(caller, feedback)
    return ok()


@router.get("/list")
def top_of_the_list(caller: ReaderScope, limit: Limit = 20) -> Response:
    """Records no showing."""
    listing.fresh(caller)
    return ok(listing.cards(caller, list(islice(listing.order(caller), limit))))


@router.get("/standing")
def where_an_article_stands(caller: ReaderScope, url: str) -> Response:
    return ok(standing.explain(caller, url))


@router.get("/status")
def read_status(caller: ReaderScope) -> Response:
    return ok(status.read(caller))
