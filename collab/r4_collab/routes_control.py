"""The HTTP routes for whoever runs the site: items, users, rules and the build."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from r4_collab.bodies import MAX_ROWS, Id, Name, PostedItem, PostedUser
from r4_collab.routes_measure import measure_router
from r4_collab.rules import Rule, rule_file
from r4_collab.service import Service
from r4_common import clock
from r4_common.envelope import ok
from r4_common.errors import NotFoundError

_Count = Annotated[int, Query(ge=1, le=1000)]
_After = Annotated[str, Query(description="The `next` of the page before")]


def control_router(service: Service) -> APIRouter:
    router, rules = APIRouter(tags=["collaborative"]), rule_file(service.settings)

    @router.post("/collab/items")
    def describe_items(items: Annotated[list[PostedItem], Body(max_length=MAX_ROWS)]) -> Response:
        """The fields are merged with those already held."""
        service.items.describe((posted.item, clock.now(), posted.metadata) for posted in items)
        return ok({"updated": len(items)})

    @router.get("/collab/items")
    def read_items(item: Id | None = None, after: _After = "", n: _Count = 100) -> Response:
        """One item, or a page of all in the order of their ids."""
        if item is None:
            found = service.list_items(after, n)
        elif (facts := service.item(item)) is None:
            raise NotFoundError(f"There is no item {item!r}.")
        else:
            found = {item: facts}
        rows = [{"item": name, "metadata": facts} for name, facts in found.items()]
        return ok({"items": rows, "next": max(found) if item is None and len(found) == n else None})

    @router.delete("/collab/items")
    def delete_items(item: Annotated[list[Id], Query(max_length=MAX_ROWS)]) -> Response:
        """They are offered no more, until they are described again. Their events stay."""
        return ok({"deleted": service.delete_items(item)})

    @router.post("/collab/users")
    def describe_users(users: Annotated[list[PostedUser], Body(max_length=MAX_ROWS)]) -> Response:
        service.users.describe((posted.user, clock.now(), posted.attributes) for posted in users)
        return ok({"updated": len(users)})

    @router.get("/collab/users")
    def read_a_user(user: Id, n: _Count = 100) -> Response:
        """Their attributes, and their latest events, newest first."""
        if (attributes := service.user(user)) is None:
            raise NotFoundError(f"There is no user {user!r}.")
        events = [event._asdict() for event in service.recommender.history(user)[::-1][:n]]
        return ok({"user": user, "attributes": attributes, "events": events})

    @router.delete("/collab/events")
    def erase_a_user(user: Id) -> Response:
        """Their events, their attributes and the record of their lists."""
        return ok({"erased": service.erase(user)})

    @router.get("/collab/rules")
    def list_rules() -> Response:
        return ok([rule.model_dump(exclude_defaults=True) for rule in rules.all().values()])

    @router.post("/collab/rules")
    def store_a_rule(rule: Rule) -> Response:
        """It replaces the rule of that name, and holds from the next request on."""
        rules.put(rule.name, rule)
        return ok(rule.model_dump(exclude_defaults=True))

    @router.delete("/collab/rules")
    def delete_a_rule(name: Name) -> Response:
        rules.delete(name)
        return ok({"deleted": name})

    @router.get("/collab/status")
    def show_the_latest_build() -> Response:
        from r4_collab.builds import current_status

        return ok(asdict(current_status(service.settings)))

    router.include_router(measure_router(service))
    return router
