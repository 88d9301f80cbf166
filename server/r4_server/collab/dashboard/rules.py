"""Listing, storing and deleting rules."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import get_args

from fastapi import APIRouter, Response
from starlette.datastructures import QueryParams

from r4_collab.bodies import validated
from r4_collab.experiments import experiment_file
from r4_collab.rules import Rule, rule_file
from r4_collab.service import Service
from r4_common import clock
from r4_common.errors import NotFoundError, R4Error
from r4_server.collab.dashboard.lists import named
from r4_server.collab.dashboard.visit import Poster, Viewer, address

router = APIRouter()

_KINDS = get_args(Rule.model_fields["kind"].annotation)
_ITEMS_NAMED = 3


@router.get("/rules")
def rules(visit: Viewer) -> Response:
    service, stored = visit.service, rule_file(visit.settings).all().values()
    running = (one for one in experiment_file(visit.settings).all().values() if one.is_running)
    rows = [(rule, named(service, rule.items[:_ITEMS_NAMED]), _matches(service, rule)) for rule in stored]
    trials = {rule: experiment.name for experiment in running for rule in experiment.rules}
    return visit.page("rules", rows=rows, trials=trials, now=clock.now())


@router.get("/rules/new")
def form(visit: Viewer, change: str = "") -> Response:
    typed = _as_typed(rule_file(visit.settings).get(change)) if change else visit.request.query_params
    return visit.page("rule_form", typed=typed, kind=typed["kind"] if typed.get("kind") in _KINDS else _KINDS[0])


@router.post("/rules")
def store(visit: Poster) -> Response:
    given = {name: visit.text(name) for name in Rule.model_fields if visit.text(name)}
    file = rule_file(visit.settings)

    def with_it(held: dict[str, Rule]) -> dict[str, Rule]:
        if held.get(rule.name, rule) != rule and rule.name != visit.text("replaces"):
            raise R4Error(f"There is a rule called {rule.name} already. Choose another name, or change that one.")
        return held | {rule.name: rule}

    try:
        rule = validated(Rule, given | {name: visit.texts(name) for name in ("items", "where")})
        file.change(with_it)
    except R4Error as error:
        return visit.fill_in_again("/rules/new", error)
    return visit.go_to(address("/rules"), f"Stored the rule {rule.name}.")


@router.post("/rules/delete")
def delete(visit: Poster) -> Response:
    with suppress(NotFoundError):  # as after a double click
        rule_file(visit.settings).delete(visit.text("name"))
    return visit.go_to(address("/rules"), f"Deleted the rule {visit.text('name')}.")


def _matches(service: Service, rule: Rule) -> int:
    """How many items it applies to, which shows a mistyped id or filter."""
    with service.recommender.current() as live:
        return int(live.selections.matching(rule.where, rule.items).sum())


def _as_typed(rule: Rule) -> QueryParams:
    typed = {"replaces": rule.name}
    for name, value in rule.model_dump(exclude_defaults=True).items():
        if name in ("starts_at", "ends_at"):
            value = f"{datetime.fromtimestamp(value, UTC):%Y-%m-%dT%H:%M:%S}".removesuffix(":00")
        typed[name] = "\n".join(value) if isinstance(value, list) else str(value)
    return QueryParams(typed)
