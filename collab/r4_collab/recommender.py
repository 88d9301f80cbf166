"""Answers from the latest build, with events, descriptions and rules as they are at that moment."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice

import numpy as np

from r4_collab.answering import make_query
from r4_collab.arranging import Arrangement, Lister, Offer
from r4_collab.arrays import Mask
from r4_collab.build import NoBuildError
from r4_collab.encoding import Encoding
from r4_collab.fallbacks import filled
from r4_collab.following import Follower
from r4_collab.live import Live
from r4_collab.metadata import Facts
from r4_collab.model import DISLIKES, IMPRESSIONS, MODEL_NAMES, Event, ExtraModels, Query, Recommendation
from r4_collab.models.base import Scores
from r4_collab.models.graph import Graph
from r4_collab.models.vav import Vav
from r4_collab.rules import in_force, rule_file
from r4_collab.terms import field_values
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings

_ENCODED_AT_ONCE = 32
_SPARE = 100
"""How many more results a model from outside is asked for, where some may be dropped or moved."""


class Recommender:
    """Safe to share between threads. It moves to a new build by itself."""

    def __init__(self, settings: Settings, extra_models: ExtraModels | None = None) -> None:
        self._follower, self._rules = Follower(settings), rule_file(settings)
        self._extra = {name: cache(make) for name, make in (extra_models or {}).items()}
        self._lock = threading.RLock()
        self._held: Live | None = None
        self.attributes = self._follower.users
        self.latest: Live | None = None
        """What `current` gave last, for a glance without the lock."""

    @contextmanager
    def current(self) -> Iterator[Live]:
        """Nothing changes it within the block, and every other request waits."""
        if not self._held:
            self._follower.open_new_build()
        with self._lock:
            self.latest = self._held or self._follower.catch_up()
            yield self.latest

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """For many lists in a row: none of them looks for new events or builds."""
        with self.current() as live:
            self._held = live
            try:
                yield
            finally:
                self._held = None

    def recommend(
        self,
        user: str | None = None,
        *,
        history: Sequence[Event] = (),
        basket: Sequence[str] = (),
        model: str | None = None,
        n: int = 10,
        offset: int = 0,
        exclude: Iterable[str] = (),
        where: Sequence[str] = (),
        unseen: bool = False,
        attributes: Facts | None = None,
        rules: Sequence[str] = (),
    ) -> list[Recommendation]:
        """`history`, `basket` and `attributes` add to the user's own for this request.

        `unseen` drops whatever they touched. `rules` names those on trial that hold too.
        """
        with self.current() as live:
            catalog, exclude = live.catalog, list(exclude)
            action = catalog.primary or next((it for it in catalog.actions if it not in DISLIKES + IMPRESSIONS), "view")
            given = [*history, *(Event(user or "", action, item, clock.now()) for item in basket)]
            past, arrangement = live.histories.past(user, given), self._arrangement(live, rules)
            seen = past.latest(self._attributes(user, attributes))
            name = self._name(live, model)
            allowed = self._allowed(live, arrangement, name, [*exclude, *basket], where)
            allowed[past.disliked] = False
            bought = catalog.is_primary(past.actions)
            staying_away = past.items if unseen else arrangement.staying_away(past.items[bought], past.times[bought])
            allowed[staying_away] = False
            if name in self._extra:
                events = [*(live.histories.of(user) if user is not None else ()), *given]
                query = make_query(user, events, None if unseen else catalog.primary, exclude, self._among(live, where))
                returning = frozenset(catalog.items[item] for item in past.items[allowed[past.items]].tolist())
                query = Query(user, query.history, query.exclude - returning, query.among)
                found = self._extra[name]().recommend(query, self._depth(live, offset + n))
                offers: Lister = partial(arrangement.reranked, found)
            else:
                found, chosen = [], live.build.model(name)
                allowed[chosen.barred(user, past.items)] = False
                offers = partial(arrangement.ranked, chosen.score(seen, allowed), chosen.source, first=offset + n)
            if not (found or catalog.size):
                raise NoBuildError

            def cause(has_offered: bool) -> str:
                if model is None and not live.build.is_built:
                    return "no models are built yet"
                if not past.is_known:
                    return "no history was given" if user is None else "the user is unknown"
                return f"{name} has {'nothing more for' if has_offered else 'too little data on'} this history"

            lister = partial(filled, live, arrangement, offers, seen, cause, offset + n)
            return arrangement.page(lister, allowed, n, offset)

    def similar(
        self,
        item: str,
        *,
        model: str | None = None,
        n: int = 10,
        offset: int = 0,
        exclude: Iterable[str] = (),
        where: Sequence[str] = (),
        rules: Sequence[str] = (),
    ) -> list[Recommendation]:
        """A short list stays short. Only an item with no neighbour at all gets popular ones."""
        with self.current() as live:
            arrangement, exclude = self._arrangement(live, rules), [item, *exclude]
            name = live.build.model_of_neighbours if model is None else self._name(live, model)
            allowed, number = self._allowed(live, arrangement, name, exclude, where), live.catalog.numbers.get(item)
            if name in self._extra:
                query = Query(exclude=frozenset(exclude), among=self._among(live, where))
                found = self._extra[name]().similar(item, query, self._depth(live, offset + n))
                offers: Lister = partial(arrangement.reranked, found)
            elif not live.catalog.size:
                raise NoBuildError
            else:
                chosen = live.build.model(name)
                scores = Scores(np.zeros(live.catalog.size), str) if number is None else chosen.likeness(number)
                offers = partial(arrangement.ranked, scores, chosen.source, first=offset + n)
            if next(iter(offers(allowed)), None) is None:
                cause = "the item is unknown" if number is None else f"{name} has no neighbours to offer"
                nobody = live.histories.past(None).latest(())
                offers = partial(filled, live, arrangement, offers, nobody, lambda _: cause, offset + n)
            return arrangement.page(offers, allowed, n, offset, pins=False)

    def rerank(
        self,
        items: Sequence[str],
        user: str | None = None,
        *,
        history: Sequence[Event] = (),
        model: str | None = None,
        attributes: Facts | None = None,
        rules: Sequence[str] = (),
    ) -> list[Recommendation]:
        """The caller's items in the order for this user, bought ones too. Only rules and deletion drop any.

        Those that the model has nothing to say about follow in the given order.
        """
        with self.current() as live:
            arrangement, name, catalog = self._arrangement(live, rules), self._name(live, model), live.catalog
            hidden = arrangement.hidden_by_name()
            items = [item for item in dict.fromkeys(items) if item not in hidden]
            allowed = catalog.mask(items) & arrangement.shown(also=catalog.find(items))
            if name in self._extra:
                events = [*(live.histories.of(user) if user is not None else ()), *history]
                query = Query(user, make_query(user, events, None).history, among=frozenset(items))
                offers: Lister = partial(arrangement.reranked, self._extra[name]().recommend(query, len(items)))
            else:
                chosen = live.build.model(name)
                seen = live.histories.past(user, history).latest(self._attributes(user, attributes))
                offers = partial(arrangement.ranked, chosen.score_all(seen, allowed), chosen.source, first=len(items))

            def with_the_rest(allowed: Mask) -> Iterator[Offer]:
                scored = list(offers(allowed))
                yield from scored
                done = {offer.item for offer in scored}
                for item in items:
                    if item not in done and (item not in catalog.numbers or allowed[catalog.numbers[item]]):
                        yield Offer(item, 0.0, "fallback:given", lambda: f"in the given order; {name} has no score")

            return arrangement.page(with_the_rest, allowed, len(items), 0)

    def degrees(self, item: str, min_degree: int = 1) -> list[tuple[str, int]]:
        """The items viewed together with this one by at least that many users, by falling degree."""
        with self.current() as live:
            vav, shown = live.build.typed(Vav), self._arrangement(live).shown(also=np.arange(live.catalog.size))
            if (number := vav.catalog.numbers.get(item)) is None:
                return []
            neighbours = zip(*(column.tolist() for column in vav.links.of(number)), strict=True)
            return [
                (vav.catalog.items[other], int(degree))
                for other, degree in neighbours
                if degree >= min_degree and shown[other]
            ]

    def graph_lists(self, user: str) -> dict[str, list[Recommendation]]:
        """The graph's `specific` and `general` list."""
        with self.current() as live:
            query = make_query(user, live.histories.of(user), None)
            return live.build.typed(Graph).lists(query, shown=self._arrangement(live).shown())

    def users(self) -> list[str]:
        with self.current() as live:
            return sorted({*live.histories.users(), *self.attributes})

    def history(self, user: str) -> list[Event]:
        """Oldest first, without impressions."""
        with self.current() as live:
            return sorted(live.histories.of(user), key=lambda event: event.timestamp)

    def describe(self, items: Iterable[str]) -> list[Facts]:
        with self.current() as live:
            return [live.items.get(item, {}) for item in items]

    def encode_waiting(self, encoding: Encoding) -> int:
        """Gives vectors to some of the items that were described since the build. Requests go on meanwhile."""
        with self.current() as live:
            if not (index := live.build.content.vectors) or index.encoder != encoding.name:
                return 0
            live.build.content.catch_up()
            texts = dict(islice(index.waiting.items(), _ENCODED_AT_ONCE))
        if not (texts and encoding.encoder):
            return 0
        vectors = encoding.encoder.encode(list(texts.values()))
        with self._lock:
            index.put(texts, vectors)
        return len(texts)

    def _name(self, live: Live, model: str | None) -> str:
        if model is not None and model not in (*MODEL_NAMES, *self._extra):
            raise R4Error(f"There is no model {model!r}. Choose from {', '.join([*MODEL_NAMES, *self._extra])}.")
        return model or live.build.verdict.serves

    def _arrangement(self, live: Live, on_trial: Sequence[str] = ()) -> Arrangement:
        rules = list(self._rules.all().values())
        live.selections.of_rules = sum(len(rule.where) for rule in rules)
        return Arrangement(live, in_force(rules, clock.now(), on_trial), clock.now())

    def _attributes(self, user: str | None, given: Facts | None) -> list[str]:
        return field_values(self.attributes.get(user or "", {}) | (given or {}))

    def _allowed(
        self, live: Live, arrangement: Arrangement, model: str, exclude: Iterable[str], where: Sequence[str]
    ) -> Mask:
        # A model from outside knows for itself what is a product.
        allowed = arrangement.shown(also=np.arange(live.catalog.size) if model in self._extra else None)
        for condition in where:
            live.selections.filters.check(condition)
        if where:
            allowed &= live.selections.passing(where)
        allowed[live.catalog.find(exclude)] = False
        return allowed

    def _among(self, live: Live, where: Sequence[str]) -> frozenset[str] | None:
        passing = np.flatnonzero(live.selections.passing(where)).tolist() if where else None
        return None if passing is None else frozenset(map(live.catalog.items.__getitem__, passing))

    def _depth(self, live: Live, wanted: int) -> int:
        return wanted + (_SPARE if self._rules.all() or live.build.shelf.withdrawn else 0)
