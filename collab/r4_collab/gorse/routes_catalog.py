"""Items and users, stored under the names that their fields have in Gorse's dumps."""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Body, Response
from fastapi.responses import JSONResponse

from r4_collab.bodies import MAX_ROWS, Id
from r4_collab.descriptions import DescriptionLog
from r4_collab.gorse.bodies import NO_TIME, Item, ItemPatch, User, UserPatch, write_time
from r4_collab.gorse.site import PageSize, affected, page
from r4_collab.metadata import Facts, is_hidden, published_at
from r4_collab.service import Service
from r4_common import clock
from r4_common.errors import NotFoundError, R4Error


def items_router(service: Service) -> APIRouter:
    router, changing_categories = APIRouter(), threading.Lock()

    def known(item: str) -> Facts:
        if (facts := service.item(item)) is None:
            raise NotFoundError(f"There is no item {item!r}.")
        return _as_item(item, facts)

    def change_categories(item: str, changed: Callable[[list[str]], list[str]]) -> Response:
        with changing_categories:
            return patch(item, ItemPatch(Categories=changed(known(item)["Categories"] or [])))

    @router.post("/item")
    def insert(item: Item) -> Response:
        return insert_many([item])

    @router.post("/items")
    def insert_many(items: Annotated[list[Item], Body(max_length=MAX_ROWS)]) -> Response:
        return _store(service.items, [(item.ItemId, item) for item in items])

    @router.patch("/item/{item}")
    def patch(item: Id, changes: ItemPatch) -> Response:
        return affected(1) if service.item(item) is None else _store(service.items, [(item, changes)], whole=False)

    @router.get("/item/{item}")
    def read(item: Id) -> Response:
        return JSONResponse(known(item))

    @router.get("/items")
    def list_all(cursor: str = "", n: PageSize = 10, q: str = "") -> Response:
        if q:
            raise R4Error("R4 does not search items. Have /collab/rerank order the results of your own search.")
        return page("Items", ["ItemId"], cursor, n, _lister(service.list_items, _as_item, n))

    @router.delete("/item/{item}")
    def delete(item: Id) -> Response:
        service.delete_items([item])
        return affected(1)

    @router.put("/item/{item}/category/{category}")
    def add_category(item: Id, category: str) -> Response:
        return change_categories(item, lambda held: held if category in held else [*held, category])

    @router.delete("/item/{item}/category/{category}")
    def remove_category(item: Id, category: str) -> Response:
        return change_categories(item, lambda held: [other for other in held if other != category])

    return router


def users_router(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/user")
    def insert(user: User) -> Response:
        return insert_many([user])

    @router.post("/users")
    def insert_many(users: Annotated[list[User], Body(max_length=MAX_ROWS)]) -> Response:
        return _store(service.users, [(user.UserId, user) for user in users])

    @router.patch("/user/{user}")
    def patch(user: Id, changes: UserPatch) -> Response:
        return affected(1) if service.user(user) is None else _store(service.users, [(user, changes)], whole=False)

    @router.get("/user/{user}")
    def read(user: Id) -> Response:
        if (facts := service.user(user)) is None:
            raise NotFoundError(f"There is no user {user!r}.")
        return JSONResponse(_as_user(user, facts))

    @router.get("/users")
    def list_all(cursor: str = "", n: PageSize = 10) -> Response:
        return page("Users", ["UserId"], cursor, n, _lister(service.list_users, _as_user, n))

    @router.delete("/user/{user}")
    def delete(user: Id) -> Response:
        service.erase(user)
        return affected(1)

    return router


def _store(log: DescriptionLog, bodies: Sequence[tuple[str, UserPatch]], whole: bool = True) -> Response:
    """Merged even when `whole`, so that fields which Gorse does not have, such as a price, stay."""
    now, updates = clock.now(), []
    for name, body in bodies:
        facts = body.model_dump(exclude={"ItemId", "UserId"}, exclude_unset=not whole)
        if moment := facts.get("Timestamp"):
            facts["Timestamp"] = write_time(moment)
        updates.append((name, now, {field: None if value == "" else value for field, value in facts.items()}))
    log.describe(updates)
    return affected(len(bodies))


def _lister(
    listed: Callable[[str, int], dict[str, Facts]], shaped: Callable[[str, Facts], Facts], n: int
) -> Callable[[list[str]], list[Facts]]:
    return lambda after: [shaped(name, facts) for name, facts in listed("".join(after), n + 1).items()]


def _as_user(user: str, facts: Facts) -> Facts:
    return {"UserId": user, "Labels": _unpacked(facts.get("Labels")), "Comment": str(facts.get("Comment", ""))}


def _as_item(item: str, facts: Facts) -> Facts:
    categories, seconds = _unpacked(facts.get("Categories")), published_at(facts)
    moment = datetime.fromtimestamp(seconds, UTC) if seconds else NO_TIME
    with suppress(ValueError):
        # This keeps fractions of a second, and years before 1971.
        if str(facts.get("Timestamp")).endswith("Z"):
            moment = datetime.fromisoformat(facts["Timestamp"])
    return {
        "ItemId": item,
        "IsHidden": is_hidden(facts),
        "Categories": categories if categories is None or isinstance(categories, list) else str(categories).split("|"),
        "Timestamp": write_time(moment),
        "Labels": _unpacked(facts.get("Labels")),
        "Comment": str(facts.get("Comment", "")),
    }


def _unpacked(value: object) -> object:
    """`r4 collab import-items` keeps objects and empty lists as their JSON."""
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and value.startswith(("{", "[")):
            return json.loads(value, parse_constant=str)
    return value
