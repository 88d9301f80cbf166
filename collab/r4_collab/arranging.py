"""From the models' scores to a page: what the rules drop and reorder."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask, best
from r4_collab.filters import values_of
from r4_collab.live import Live
from r4_collab.model import Recommendation
from r4_collab.models.base import Scores
from r4_collab.rules import Rule
from r4_common.clock import DAY

_MOST_PASSED_OVER = 2000


class Offer(NamedTuple):
    """A reason costs more than a score, so only those on the page get theirs."""

    item: str
    score: float
    source: str
    explain: Callable[[], str]


Lister = Callable[[Mask], Iterable[Offer]]
"""Gives the allowed items, best first."""


class Arrangement:
    def __init__(self, live: Live, rules: Sequence[Rule], now: int) -> None:
        self._live, self._catalog, self._rules, self._now = live, live.catalog, rules, now
        self._boosts = [(rule, self._items_of(rule)) for rule in self._of_kind("boost")]

    def shown(self, also: Ints | None = None) -> Mask:
        """The items that are on offer or in `also`, and neither deleted, hidden nor expired."""
        shown = self._catalog.offerable.copy()
        if also is not None:
            shown[also] = True
            shown[list(self._live.build.shelf.withdrawn)] = False
        for rule in self._of_kind("hide"):
            shown &= ~self._items_of(rule)
        for rule in self._of_kind("expire"):
            if rule.field:
                shown &= ~(self._items_of(rule) & (self._live.selections.deadlines(rule.field.casefold()) < self._now))
            if rule.days is not None:
                born = np.fmin(self._live.build.pulse.began, self._live.build.pulse.described)
                shown &= ~(self._items_of(rule) & (born < self._now - rule.days * DAY))
        return shown

    def hidden_by_name(self) -> set[str]:
        """These need not be in the catalog."""
        return {item for rule in self._of_kind("hide") if not rule.where for item in rule.items}

    def staying_away(self, items: Ints, times: Ints) -> Ints:
        """Of the items that were bought at these times, those that may not return yet."""
        returns = np.zeros(len(items), bool)
        for rule in self._of_kind("repeat"):
            returns |= self._items_of(rule)[items] & (not rule.days or times <= self._now - rule.days * DAY)
        return items[~returns]

    def ranked(self, scores: Scores, source: str, allowed: Mask, first: int) -> Iterator[Offer]:
        """It sorts only as far as it is read, beginning with `first`."""
        values: Floats = scores.values
        for rule, boosted in self._boosts:
            values = np.where(boosted, values * (rule.factor or 2), values)
        done, count = 0, first
        while len(items := best(values, count, allowed)) > done:
            for item in items[done:].tolist():
                explain = partial(self._explained, scores.explain, item)
                yield Offer(self._catalog.items[item], float(values[item]), source, explain)
            done, count = len(items), 8 * count

    def reranked(self, results: Sequence[Recommendation], allowed: Mask) -> list[Offer]:
        """For a model from outside, which may offer items that the catalog lacks."""
        offers = []
        for item, score, source, reason in results:
            if (number := self._catalog.numbers.get(item)) is None or allowed[number]:
                for rule, boosted in self._boosts:
                    if number is not None and boosted[number]:
                        score *= (rule.factor or 2) ** (1 if score > 0 else -1)
                        reason += f"; boosted by {rule.name}"
                offers.append(Offer(item, score, source, partial(str, reason)))
        return sorted(offers, key=lambda offer: -offer.score) if self._boosts else offers

    def page(self, lister: Lister, allowed: Mask, n: int, offset: int, pins: bool = True) -> list[Recommendation]:
        pinned = self._pinned(allowed) if pins else {}
        allowed = allowed & ~self._catalog.mask(offer.item for offer in pinned.values()) if pinned else allowed
        offers = iter(lister(allowed))
        if buried := [self._items_of(rule) for rule in self._of_kind("bury")]:
            offers = _buried_last(lister, allowed, np.logical_or.reduce(buried))
        if limits := [(rule, self._items_of(rule)) for rule in self._of_kind("limit")]:
            offers = self._limited(offers, limits, pinned, n)
        else:
            offers = _with_pins(offers, pinned)
        return [Recommendation(*offer[:3], offer.explain()) for offer in islice(offers, offset, offset + n)]

    def _of_kind(self, kind: str) -> list[Rule]:
        return [rule for rule in self._rules if rule.kind == kind]

    def _items_of(self, rule: Rule) -> Mask:
        return self._live.selections.matching(rule.where, rule.items)

    def _explained(self, explain: Callable[[int], str], item: int) -> str:
        return "; ".join(
            [explain(item), *(f"boosted by {rule.name}" for rule, boosted in self._boosts if boosted[item])]
        )

    def _pinned(self, allowed: Mask) -> dict[int, Offer]:
        """By place, from 0. A place that an earlier rule has taken moves an item down."""
        pinned: dict[int, Offer] = {}
        for rule in self._of_kind("pin"):
            place, left = (rule.position or 1) - 1, allowed & self._items_of(rule)
            left[self._catalog.find(offer.item for offer in pinned.values())] = False
            for item in dict.fromkeys(self._catalog.find(rule.items).tolist()):
                if left[item]:
                    while place in pinned:
                        place += 1
                    pinned[place] = Offer(self._catalog.items[item], 0.0, f"rule:{rule.name}", lambda: "pinned")
        return pinned

    def _limited(
        self, offers: Iterator[Offer], limits: Sequence[tuple[Rule, Mask]], pinned: dict[int, Offer], n: int
    ) -> Iterator[Offer]:
        """Page by page. What one page has no room for leads the next, and a page that cannot be filled is the last."""
        quotas = ((offer, self._quotas(offer, limits)) for offer in offers)
        waiting: list[tuple[Offer, dict[tuple[str, str], int]]] = []
        while True:
            pins = {place: offer for place, offer in pinned.items() if place < n}
            pinned = {place - n: offer for place, offer in pinned.items() if place >= n}
            used = Counter(quota for offer in pins.values() for quota in self._quotas(offer, limits))
            page: list[Offer] = []
            earlier, waiting = iter(waiting), []
            for offer, own in chain(earlier, quotas) if len(pins) < n else ():
                if all(used[quota] < most for quota, most in own.items()):
                    used.update(own.keys())
                    page.append(offer)
                else:
                    waiting.append((offer, own))
                if len(page) + len(pins) == n or len(waiting) > _MOST_PASSED_OVER:
                    break
            waiting += earlier
            yield from _with_pins(iter(page), pins)
            if len(page) + len(pins) < n:
                return

    def _quotas(self, offer: Offer, limits: Sequence[tuple[Rule, Mask]]) -> dict[tuple[str, str], int]:
        number, facts = self._catalog.numbers.get(offer.item), self._live.items.get(offer.item, {})
        return {
            (rule.name, value): rule.most or 1
            for rule, limited in limits
            if number is not None and limited[number]
            for value in (values_of(facts, rule.field.casefold()) if rule.field else [""])
        }


def _buried_last(lister: Lister, allowed: Mask, buried: Mask) -> Iterator[Offer]:
    given = set()
    for offer in lister(allowed & ~buried):
        given.add(offer.item)
        yield offer
    yield from (offer._replace(score=0.0) for offer in lister(allowed & buried) if offer.item not in given)


def _with_pins(offers: Iterator[Offer], pinned: dict[int, Offer]) -> Iterator[Offer]:
    place = 0
    for wanted, pin in sorted(pinned.items()):
        yield from islice(offers, wanted - place)
        yield pin
        place = wanted + 1
    yield from offers
