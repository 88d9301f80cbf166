"""Lists as the pages show them: with titles in place of ids, in the reasons too."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from r4_collab.metadata import Facts
from r4_collab.model import MODEL_NAMES, Recommendation
from r4_collab.service import Service
from r4_collab.terms import TITLES
from r4_common.errors import R4Error

_AFTER_THE_ITEM = re.compile(r"( by \d+)?( \([\w :]+\))*(; .*)?$")


class Named(NamedTuple):
    item: str
    title: str
    """Empty if it has none."""


class Reason(NamedTuple):
    before: str
    item: Named | None = None
    after: str = ""


@dataclass(frozen=True)
class Shown:
    rows: list[tuple[Named, Recommendation, Reason]]
    problem: str = ""


def title_of(facts: Facts) -> str:
    texts = {field.lower(): str(value).strip() for field, value in facts.items() if isinstance(value, str | int)}
    return next(filter(None, map(texts.get, TITLES)), "")


def named(service: Service, items: Iterable[str]) -> list[Named]:
    items = list(items)
    return list(map(Named, items, map(title_of, service.recommender.describe(items))))


def ready_models(service: Service) -> list[str]:
    with service.recommender.current() as live:
        return [
            *sorted(filter(live.build.has, MODEL_NAMES), key=lambda name: name.partition(":")[0]),
            *service.extra_models,
        ]


def shown(service: Service, ask: Callable[[], Sequence[Recommendation]], causes: Collection[str] = ()) -> Shown:
    """`causes` are the items that a reason may name. A list that cannot be made leaves the rest of its page."""
    try:
        results = ask()
    except R4Error as error:
        return Shown([], str(error))
    reasons = [_reason(service, result.reason, causes) for result in results]
    return Shown(list(zip(named(service, (result.item for result in results)), results, reasons, strict=True)))


def _reason(service: Service, text: str, causes: Collection[str]) -> Reason:
    """A reason is plain text, whose first clause may end in an item's id."""
    rest = _AFTER_THE_ITEM.search(text)
    for end in (rest.start() if rest else len(text), len(text)):
        for space in re.finditer(" ", text[:end]):
            if (item := text[space.end() : end]) in causes:
                return Reason(text[: space.end()], named(service, [item])[0], text[end:])
    return Reason(text)
