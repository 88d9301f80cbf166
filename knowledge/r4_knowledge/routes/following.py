"""Subscriptions, as pages and commands need them beyond the public routes."""

from fastapi import APIRouter, Response

from r4_common.envelope import ok
from r4_common.records import Subscription
from r4_knowledge.caller import ReaderScope
from r4_knowledge.rules import logins, subscriptions

router = APIRouter()


@router.put("/subscriptions")
def follow(caller: ReaderScope, wanted: list[Subscription]) -> Response:
    """Like POST, and says of each whether it was new, and by which address it is followed."""
    return ok(subscriptions.follow(caller, wanted))


@router.get("/subscriptions/logins")
def list_own_logins(caller: ReaderScope) -> Response:
    """Decrypted, by masked address."""
    return ok(logins.of_feeds(caller, caller.own))
