"""What a server does for its callers. R4's own routes, Gorse's and the dashboard are thin layers over this."""

import heapq
import secrets
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from r4_collab.bodies import ForHistory, ForItem, ForUser, PostedEvent, ToRerank
from r4_collab.descriptions import ItemLog, UserLog
from r4_collab.log import EventLog
from r4_collab.metadata import Facts
from r4_collab.model import ExtraModels, Recommendation
from r4_collab.storage import erase_user
from r4_common.settings import Settings

if TYPE_CHECKING:
    from r4_collab.recommender import Recommender


@dataclass(frozen=True)
class Answer:
    request_id: str
    results: list[Recommendation]


class Service:
    def __init__(self, settings: Settings, extra_models: ExtraModels | None = None) -> None:
        self.settings, self._extra_models = settings, extra_models
        self.events, self.items, self.users = EventLog(settings), ItemLog(settings), UserLog(settings)

    @cached_property
    def recommender(self) -> "Recommender":
        """Made at the first request, as it loads heavy libraries that a server for readers may never need."""
        from threadpoolctl import threadpool_limits

        from r4_collab.recommender import Recommender

        # A request's matrices are small, and on a busy machine BLAS's threads wait for each other.
        threadpool_limits(1, "blas")
        return Recommender(self.settings, self._extra_models)

    def recommend(self, asked: ForUser) -> Answer:
        history = [act.by(asked.user or "") for act in asked.history] if isinstance(asked, ForHistory) else []
        rest = asked.model_dump(exclude={"history", "model"})
        return self._answer(
            asked, lambda model, rules: self.recommender.recommend(**rest, history=history, model=model, rules=rules)
        )

    def similar(self, asked: ForItem) -> Answer:
        rest = asked.model_dump(exclude={"model", "user"})
        return self._answer(asked, lambda model, rules: self.recommender.similar(**rest, model=model, rules=rules))

    def rerank(self, asked: ToRerank) -> Answer:
        history = [act.by(asked.user or "") for act in asked.history]
        rest = asked.model_dump(exclude={"history", "model"})
        return self._answer(
            asked, lambda model, rules: self.recommender.rerank(**rest, history=history, model=model, rules=rules)
        )

    def add_events(self, posted: Sequence[PostedEvent]) -> int:
        """Returns how many were new."""
        from r4_collab.events import to_table, with_details

        ids, requests, ranks = ([getattr(event, name) for event in posted] for name in ("id", "request_id", "position"))
        return self.events.append(
            with_details(to_table(event.by(event.user) for event in posted), ids, requests, ranks)
        )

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
            known, held = list(live.catalog.items), live.items.held
        found = heapq.nsmallest(n, (item for item in known if item > after and (item not in held or held[item].text)))
        return dict(zip(found, self.recommender.describe(found), strict=True))

    def user(self, user: str) -> Facts | None:
        """Their attributes. None for a user with neither attributes nor events."""
        with self.recommender.current() as live:
            return self.recommender.attributes.get(user, {} if live.histories.past(user).is_known else None)

    def list_users(self, after: str, n: int) -> dict[str, Facts]:
        users = self.recommender.users()
        start = bisect_right(users, after)
        return {user: self.recommender.attributes.get(user, {}) for user in users[start : start + n]}

    def _answer(
        self, asked: ForUser | ForItem | ToRerank, ask: Callable[[str | None, Sequence[str]], list[Recommendation]]
    ) -> Answer:
        """Every list that a caller gets passes here. `ask` takes a model and the rules on trial."""
        return Answer(secrets.token_hex(8), ask(asked.model, ()))
