"""Feedback in the event log.

Gorse keeps one row for each type, user and item. The log keeps every event, and they are folded when they are read.
"""

import sys
import threading
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from r4_collab.bodies import PostedEvent, validated
from r4_collab.events import Table, having_action
from r4_collab.gorse.actions import Actions
from r4_collab.gorse.bodies import NO_TIME, Feedback, SessionFeedback, write_time
from r4_collab.log import EventLog, Revision
from r4_collab.model import IMPRESSIONS
from r4_collab.service import Answer, Service
from r4_common import clock

Row = dict[str, Any]

_OWN_COLUMNS = pa.schema({"feedback_type": pa.string(), "comment": pa.string(), "overwrites": pa.bool_()})
"""Beside an event's usual ones. The type is kept only where it is not the action."""
_KEY = ("feedback_type", "user", "item")


def act_of(feedback: SessionFeedback, actions: Actions) -> Row:
    return {
        "item": feedback.ItemId,
        "action": actions.of(feedback.FeedbackType, feedback.Value),
        "timestamp": 0 if feedback.Timestamp == NO_TIME else feedback.Timestamp,
        "score": feedback.Value or None,
    }


class FeedbackLog:
    def __init__(self, service: Service, actions: Actions) -> None:
        self._service, self._actions = service, actions
        self._shown = _Shown(service.events)

    def add(self, feedback: Sequence[Feedback], overwrite: bool) -> None:
        events = [validated(PostedEvent, {"user": one.UserId, **act_of(one, self._actions)}) for one in feedback]
        types, comments = [one.FeedbackType for one in feedback], [one.Comment or None for one in feedback]
        self._store(events, types, comments, overwrite)

    def write_back(self, feedback_type: str, user: str, answer: Answer, offset: int, delay: float) -> None:
        """As impressions, whatever the type: a model that learnt from its own lists would only confirm itself."""
        time = clock.now() + delay
        shared = {"user": user, "action": "impression", "timestamp": time, "request_id": answer.request_id}
        placed = enumerate(answer.results, offset + 1)
        events = [validated(PostedEvent, {"item": one.item, "position": place, **shared}) for place, one in placed]
        self._store(events, [feedback_type] * len(events), [None] * len(events), overwrite=False)

    def shown_to(self, user: str) -> list[str]:
        return self._shown.to(user)

    def find(self, feedback_type: str | None = None, user: str | None = None, item: str | None = None) -> list[Row]:
        return list(_folded(self._events(feedback_type, user, item, pc.scalar(True))))

    def past(self, feedback_type: str | None, user: str | None = None, after: Sequence[str] = ()) -> Iterator[Row]:
        """Without what is dated ahead. `after` is the type, user and item of an earlier row."""
        events = self._events(feedback_type, user, None, pc.field("timestamp") <= clock.now())
        later = pc.scalar(not after)
        for name, value in reversed(list(zip(_KEY, after, strict=False))):
            later = (pc.field(name) > value) | ((pc.field(name) == value) & later)
        return _folded(events.filter(later))

    def delete(self, feedback_type: str | None, user: str, item: str) -> int:
        """Returns how many of Gorse's rows there were."""
        if len(events := self._events(feedback_type, user, item, pc.scalar(True))):
            self._service.events.remove(pc.field("position").isin(events["position"].to_pylist()))
        return len(events["feedback_type"].unique())

    def _store(
        self, events: list[PostedEvent], types: list[str], comments: Sequence[str | None], overwrite: bool
    ) -> None:
        own_types = [None if own == event.action else own for own, event in zip(types, events, strict=True)]
        given: list[Sequence[object]] = [own_types, comments, [overwrite] * len(events)]
        columns = zip(_OWN_COLUMNS, given, strict=True)
        beside = {field.name: pa.array(values, field.type) for field, values in columns if any(values)}
        if events:
            self._service.add_events(events, beside)

    def _events(self, feedback_type: str | None, user: str | None, item: str | None, wanted: pc.Expression) -> Table:
        for name, value in (("user", user), ("item", item)):
            wanted = wanted if value is None else wanted & (pc.field(name) == value)
        found = [self._service.events.select(wanted), _OWN_COLUMNS.empty_table()]
        events = pa.concat_tables(found, promote_options="default")
        types = pc.coalesce(events["feedback_type"], events["action"])
        events = events.drop_columns("feedback_type").append_column("feedback_type", types)
        return events if feedback_type is None else events.filter(pc.field("feedback_type") == feedback_type)


def _folded(events: Table) -> Iterator[Row]:
    """Values add up, from the latest overwriting on. The times are the earliest and the latest."""
    ordered = events.sort_by([(name, "ascending") for name in (*_KEY, "position")])
    rows = (row for batch in ordered.to_batches(1000) for row in batch.to_pylist())
    for (feedback_type, user, item), group in groupby(rows, itemgetter(*_KEY)):
        counted: list[Row] = []
        for event in group:
            if event["overwrites"]:
                counted.clear()
            counted.append(event)
        times = [event["timestamp"] for event in counted]
        yield {
            "FeedbackType": feedback_type,
            "UserId": user,
            "ItemId": item,
            "Value": sum(event["score"] or 0 for event in counted),
            "Timestamp": _written(min(times)),
            "Updated": _written(max(times)),
            "Comment": counted[-1]["comment"] or "",
        }


def _written(seconds: int) -> str:
    return write_time(datetime.fromtimestamp(seconds, UTC) if seconds else NO_TIME)


class _Shown:
    """Each user's impressions. The recommender keeps none, but in Gorse any feedback keeps its item off the lists."""

    def __init__(self, log: EventLog) -> None:
        self._log, self._lock = log, threading.Lock()
        self._revision: Revision | None = None
        self._since: dict[str, dict[str, int]] = {}

    def to(self, user: str) -> list[str]:
        with self._lock:
            self._catch_up()
            now = clock.now()
            return [item for item, since in self._since.get(user, {}).items() if since <= now]

    def _catch_up(self) -> None:
        if (revision := self._log.revision()) == self._revision:
            return
        if self._revision and self._revision.erasures == revision.erasures:
            events = having_action(self._log.follow(self._revision.end)[0], IMPRESSIONS)
        else:
            self._since, events = {}, self._log.select(pc.field("action").isin(IMPRESSIONS))
        # Rows that came after `revision` was taken are read again next time, which changes nothing.
        for batch in events.to_batches(100_000):
            columns = (batch[name].to_pylist() for name in ("user", "item", "timestamp"))
            for user, item, time in zip(*columns, strict=True):
                shown = self._since.setdefault(user, {})
                shown[sys.intern(item)] = min(time, shown.get(item, time))
        self._revision = revision
