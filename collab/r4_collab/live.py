"""A build, brought up to the moment with the events and descriptions that came after it."""

from collections.abc import Collection

import numpy as np

from r4_collab.arrays import Ints, spans
from r4_collab.build import Build
from r4_collab.descriptions import Descriptions
from r4_collab.events import Table, having_action
from r4_collab.filters import Filters
from r4_collab.histories import Histories
from r4_collab.log import EventLog, Revision
from r4_collab.metadata import Metadata
from r4_collab.model import DISLIKES, IMPRESSIONS
from r4_collab.pulse import Touches
from r4_collab.selections import Selections

_MOST_TOUCHES_AT_ONCE = 500_000
"""Of a larger import, the pulse takes the end. The next build takes all."""


class Live:
    def __init__(self, log: EventLog, build: Build, built: Revision, items: Descriptions, filters: Filters) -> None:
        self._log, self.build, self.catalog, self.items = log, build, build.data.catalog, items
        self.revision = Revision(built.end, log.revision().erasures)
        self.histories = Histories(log, build.data, built, self.revision.erasures)
        self.selections = Selections(self.catalog, filters)
        self._new_users: dict[str, int] = {}
        self._touched: set[int] = set()
        build.describe(items, build.shelf.changed_since_build(items))

    def catch_up(self) -> None:
        events, end = self._log.follow(self.revision.end)
        events = having_action(events, IMPRESSIONS, False)
        if len(events):
            self.catalog.add(events["item"].unique().to_pylist())
            self.build.pulse.grow_to(self.catalog.size)
            self.histories.add(events)
            self._touch(having_action(events, [*DISLIKES, *self.build.not_about_products], False))
        self.revision = Revision(end, self.revision.erasures)

    def describe(self, changed: Collection[str], after: Metadata) -> None:
        self.build.describe(self.items, changed)
        self.selections.change(self.catalog.find(changed), after)

    def _touch(self, events: Table) -> None:
        if not len(events):
            return
        offered = self.catalog.find(events["item"].unique().to_pylist()).tolist()
        self.catalog.offerable[[item for item in offered if item not in self.build.shelf.withdrawn]] = True
        events = events.slice(max(len(events) - _MOST_TOUCHES_AT_ONCE, 0)).sort_by("timestamp")
        names, ids = (events[column].combine_chunks().dictionary_encode() for column in ("user", "item"))
        numbers = np.array([self._number_of(user) for user in names.dictionary.to_pylist()], np.int64)
        users = numbers[names.indices.to_numpy()]
        items = self.catalog.find(ids.dictionary.to_pylist())[ids.indices.to_numpy()]
        pairs, firsts = np.unique(users << 32 | items, return_index=True)
        is_new = ~np.isin(pairs, self._built_pairs(numbers)) & [pair not in self._touched for pair in pairs.tolist()]
        self._touched.update(pairs[is_new].tolist())
        kept = np.sort(firsts[is_new])
        self.build.pulse.add(Touches(users[kept], items[kept], events["timestamp"].to_numpy()[kept]))

    def _number_of(self, user: str) -> int:
        if (number := self.build.data.number_of(user)) is None:
            return self._new_users.setdefault(user, len(self.build.data.user_ids) + len(self._new_users))
        return number

    def _built_pairs(self, users: Ints) -> Ints:
        data = self.build.data
        users = users[users < len(data.user_ids)]
        places, counts = spans(data.offsets, users)
        return np.repeat(users, counts) << 32 | data.items[places]
