"""A source's config keys and feeds."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from pydantic import BaseModel

from r4_common import keys
from r4_common.envelope import ok
from r4_common.records import Subscription
from r4_knowledge.caller import SERVICE_ONLY, Caller
from r4_knowledge.rules import config, readers, subscriptions
from r4_knowledge.store.base import one_of
from r4_knowledge.tables import SUBSCRIPTIONS

router = APIRouter()


class ProviderFeed(BaseModel):
    feed_url: str
    title: str | None = None
    site_url: str | None = None


@router.get("/config/{scope}/{key}")
def read_config(caller: Caller, request: Request, scope: str, key: str) -> Response:
    """Always a string, or null for a missing key."""
    # Upstream's user-embedding, which sends no User-Agent, panics on a null.
    missing = "" if key == keys.USER_EMBEDDING and "user-agent" not in request.headers else None
    return ok(config.read(caller, scope, [key]).get(key, missing))


@router.post("/config/{scope}/{key}", dependencies=SERVICE_ONLY)
def write_config(
    caller: Caller, scope: str, key: str, value: Annotated[str | int | float, Body(embed=True)]
) -> Response:
    whole = isinstance(value, float) and value.is_integer()
    config.write(caller, scope, {key: str(int(value) if whole else value)})
    return ok()


@router.get("/feed/algorithm/{source}")
def list_feed_urls(caller: Caller, source: str) -> Response:
    return ok(subscriptions.urls(caller.in_source(source)))


@router.post("/feed/algorithm/{source}", dependencies=SERVICE_ONLY)
def attach_feeds(caller: Caller, source: str, feeds: list[ProviderFeed]) -> Response:
    """For feeds whose articles a provider supplies. They are not polled."""
    wanted = [Subscription(feed.feed_url, feed.title or "", site_url=feed.site_url or "") for feed in feeds]
    subscriptions.subscribe(caller.in_source(source), wanted, polled=False)
    return ok()


@router.delete("/feed/algorithm/{source}", dependencies=SERVICE_ONLY)
def detach_feeds(caller: Caller, source: str, feed_urls: Annotated[list[str], Body(embed=True)]) -> Response:
    """A feed that the reader added themselves stays. So does a mute, for when the provider lists the feed again."""
    scope = caller.in_source(source)
    supplied = scope.own | {"feed_url": one_of(feed_urls), "polled": False}
    subscriptions.unsubscribe(scope, scope.store.values(SUBSCRIPTIONS, "feed_url", supplied), keep_mutes=True)
    return ok()


@router.post("/algorithm/recommend/install", dependencies=SERVICE_ONLY)
def install(
    caller: Caller, source: Annotated[str, Body(embed=True, alias="id")], title: Annotated[str, Body()] = ""
) -> Response:
    """Notes the title under the config key `installed_title`."""
    readers.register(caller)
    config.write(caller, source, {"installed_title": title or source})
    return ok()


@router.post("/algorithm/recommend/uninstall", dependencies=SERVICE_ONLY)
def uninstall(caller: Caller, source: Annotated[str, Body(embed=True, alias="id")]) -> Response:
    """Clears `installed_title`. Reading history stays."""
    config.write(caller, source, {"installed_title": ""})
    return ok()
