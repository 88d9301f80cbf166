"""What a server does for its callers. R4's own routes, Gorse's and the dashboard are thin layers over this."""

import heapq
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice
from typing import TYPE_CHECKING

from r4_collab.bodies import ForHistory, ForItem, ForUser, PostedEvent, ToRerank
from r4_collab.descriptions import ItemLog, UserLog
from r4_collab.experiments import Kind, experiment_file, taking_part
from r4_collab.log import EventLog
from r4_collab.metadata import Facts
from r4_collab.model import ExtraModels, Recommendation
from r4_collab.rules import rule_file
from r4_collab.served import Placing, Recorder, Served
from r4_collab.storage import erase_user
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings

if TYPE_CHECKING:
    from r4_collab.live import Live
    from r4_collab.recommender import Recommender

_Ask = Callable[[str | None, Sequence[str]], list[Recommendation]]
"""Takes a model and the rules on trial."""


@dataclass(frozen=True)
class Answer:
    request_id: str
    results: list[Recommendation]
    experiments: Mapping[str, str] = field(default_factory=dict)
    """The user's arm in each that the list is part of."""


class Service:
    def __init__(self, settings: Settings, extra_models: ExtraModels | None = None) -> None:
        self.settings, self.extra_models = settings, extra_models or {}
        self.events, self.items, self.users = EventLog(settings), ItemLog(settings), UserLog(settings)
        self.observers: list[Callable[[str, str, float], object]] = []
        """Each is told every list's kind, its model and the seconds that it took, before the reply."""
        self._recorder = Recorder(settings)
        self._experiments, self._rules = experiment_file(settings), rule_file(settings)

    @cached_property
    def recommender(self) -> "Recommender":
        """Made at the first request, as it loads heavy libraries that a server for readers may never need."""
        from threadpoolctl import threadpool_limits

        from r4_collab.recommender import Recommender

        # A request's matrices are small, and on a busy machine BLAS's threads wait for each other.
        threadpool_limits(1, "blas")
        # From Python 3.12 on, several threads may get here at once, and all must use the same one.
        made: Recommender = vars(self).setdefault("recommender", Recommender(self.settings, self.extra_models))
        return made

    def recommend(self, asked: ForUser) -> Answer:
        history = [act.by(asked.user or "") for act in asked.history] if isinstance(asked, ForHistory) else []
        rest = asked.model_dump(exclude={"history", "model"})
        return self._answer(
            "recommend",
            asked,
            lambda model, rules: self.recommender.recommend(**rest, history=history, model=model, rules=rules),
        )

    def similar(self, asked: ForItem) -> Answer:
        rest = asked.model_dump(exclude={"model", "user"})
        return self._answer(
            "similar", asked, lambda model, rules: self.recommender.similar(**rest, model=model, rules=rules)
        )

    def rerank(self, asked: ToRerank) -> Answer:
        history = [act.by(asked.user or "") for act in asked.history]
        rest = asked.model_dump(exclude={"history", "model"})
        return self._answer(
            "rerank",
            asked,
            lambda model, rules: self.recommender.rerank(**rest, history=history, model=model, rules=rules),
        )

    def graph_lists(self, user: str) -> tuple[str, dict[str, list[Recommendation]]]:
        """One request id, and the two lists."""
        began, request_id = time.perf_counter(), _new_id()
        lists = self.recommender.graph_lists(user)
        for name, results in lists.items():
            self._record(began, request_id, user, f"graph:{name}", "graph", [result.item for result in results])
        return request_id, lists

    def degrees(self, item: str, min_degree: int, user: str | None = None) -> tuple[str, list[tuple[str, int]]]:
        """A request id, and the list."""
        began, request_id = time.perf_counter(), _new_id()
        degrees = self.recommender.degrees(item, min_degree)
        self._record(began, request_id, user, "vav", "vav", [other for other, _ in degrees])
        return request_id, degrees

    def flush(self) -> None:
        """Writes the record of the lists answered so far. It waits for the disk, so no request for a list calls it."""
        self._recorder.flush()

    def add_events(self, posted: Sequence[PostedEvent], beside: Mapping[str, object] | None = None) -> int:
        """Returns how many were new. `beside` has further Arrow columns to store with them."""
        import pyarrow as pa

        from r4_collab.events import ARRIVAL, to_table, with_details

        ids, requests, ranks = ([getattr(event, name) for event in posted] for name in ("id", "request_id", "position"))
        events = [event.by(event.user) for event in posted]
        table, now = with_details(to_table(events), ids, requests, ranks), clock.now()
        skew = max((event.timestamp for event in events), default=now) - now
        for column, value in zip(ARRIVAL, (now, skew), strict=True):
            table = table.append_column(column, pa.repeat(value, len(events)))
        for name, values in (beside or {}).items():
            table = table.append_column(name, values)
        return self.events.append(table)

    def erase(self, user: str) -> int:
        return erase_user(self.settings, user)

    def item(self, item: str) -> Facts | None:
        """Empty for one that only events have named; None for one that is unknown or deleted."""
        with self.recommender.current() as live:
            return live.items.get(item, {} if item in live.catalog.numbers and item not in live.items.held else None)

    def delete_items(self, items: Sequence[str]) -> int:
        """Returns how many of them there were."""
        known = [item for item in dict.fromkeys(items) if self.item(item) is not None]
        self.items.delete(known)
        return len(known)

    def list_items(self, after: str, n: int) -> dict[str, Facts]:
        """Those that `item` knows, in the order of their ids."""
        with self.recommender.current() as live:
            known = (item for item in live.catalog.after(after) if item in live.items or item not in live.items.held)
            return {item: live.items.get(item, {}) for item in islice(known, n)}

    def user(self, user: str) -> Facts | None:
        """Their attributes. None for a user with neither attributes nor events."""
        with self.recommender.current() as live:
            return self.recommender.attributes.get(user, {} if live.histories.past(user).is_known else None)

    def list_users(self, after: str, n: int) -> dict[str, Facts]:
        with self.recommender.current() as live:
            attributes = self.recommender.attributes
            users = groupby(heapq.merge(live.histories.users(after), attributes.after(after)))
            return {user: attributes.get(user, {}) for user, _ in islice(users, n)}

    def _answer(self, kind: Kind, asked: ForUser | ForItem | ToRerank, ask: _Ask) -> Answer:
        """Every list that a caller can choose a model for passes here."""
        began, request_id = time.perf_counter(), _new_id()
        experiments = taking_part(self._experiments.all().values(), kind, asked.user, asked.model)
        arms = [(experiment, experiment.arm_of(asked.user or "")) for experiment in experiments]
        model = next((arm.model for _, arm in arms if arm.model), asked.model)
        rules = [rule for _, arm in arms for rule in arm.rules]
        try:
            results = ask(model, rules)
        except R4Error:
            if model == asked.model:
                raise
            # The arm's model is gone from the build. Its users get the usual one, and stay in their arm.
            model, results = None, ask(None, rules)
        placings = [
            Placing(one.name, one.salt, arm.name, arm.model in (None, model) and one.has_its_rules(self._rules.all()))
            for one, arm in arms
        ]
        build = self._latest().build
        model = model or (build.model_of_neighbours if kind == "similar" else build.verdict.serves)
        first = 1 if isinstance(asked, ToRerank) else asked.offset + 1
        self._record(began, request_id, asked.user, kind, model, [result.item for result in results], first, placings)
        return Answer(request_id, results, {placing.experiment: placing.arm for placing in placings})

    def _record(
        self,
        began: float,
        request_id: str,
        user: str | None,
        kind: str,
        model: str,
        items: Sequence[str],
        first: int = 1,
        placings: Sequence[Placing] = (),
    ) -> None:
        cursor = self._latest().revision.end
        self._recorder.record(Served(clock.now(), request_id, user, kind, model, first, items, cursor, placings))
        for observe in self.observers:
            observe(kind, model, time.perf_counter() - began)

    def _latest(self) -> "Live":
        assert self.recommender.latest, "a list was just answered"
        return self.recommender.latest


def _new_id() -> str:
    return secrets.token_hex(8)
