"""Whether a reader's list holds their latest acts.

Acts are counted, and a list is stored with the count at which its ranking began. Any server can compare the two.
"""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from r4_common import keys
from r4_knowledge.rules import config
from r4_knowledge.scope import Scope

MOST_REOPENED = 1000
_BASIS = "r4_list_basis"
_STEERED = "r4_list_steering"
_REOPENED = "r4_reopened"


@dataclass(frozen=True)
class ListState:
    model: str
    """The encoder by which R4's rank made the list. Empty if it is another program's, or there is none yet."""
    acts: int
    ranked_acts: int
    ranking: str
    """Changes whenever the list is ranked."""
    steering: str
    """Changes with the reader's interests, mutes and subscriptions."""
    followed_steering: str
    reopened: list[str]
    """Entries that were marked unread, and may not be candidates."""

    @property
    def needs_admission(self) -> bool:
        return self.steering != self.followed_steering or bool(self.reopened)

    @property
    def is_stale(self) -> bool:
        return bool(self.model) and (self.ranked_acts < self.acts or self.needs_admission)

    def holds(self, earlier: "ListState") -> bool:
        """Whether the list has taken in all that had been done by the time of `earlier`."""
        return not self.is_stale or (not earlier.needs_admission and self.ranked_acts >= earlier.acts)


def read(scope: Scope) -> ListState:
    wanted = [_BASIS, _STEERED, _REOPENED, keys.ACTS, keys.PREFERENCES, keys.SUBSCRIPTIONS]
    stored = config.read(scope, scope.source, wanted)
    model, ranked_acts, ranking = json.loads(stored[_BASIS]) if _BASIS in stored else ("", 0, "")
    steering = f"{stored.get(keys.PREFERENCES)} {stored.get(keys.SUBSCRIPTIONS)}"
    acts, reopened = int(stored.get(keys.ACTS, 0)), stored.get(_REOPENED, "").split()
    return ListState(model, acts, ranked_acts, ranking, steering, stored.get(_STEERED, ""), reopened)


def follow(scope: Scope) -> None:
    """Lets a stale list be ranked again in the background."""
    if read(scope).is_stale:
        scope.refresher.begin(scope)


@contextmanager
def acting(scope: Scope, counts: bool = True) -> Iterator[None]:
    """Around a change that should reorder the list, in its transaction. It counts twice, as `config.changing` does."""
    if counts:
        _count(scope)
    yield
    if counts:
        _count(scope)
        follow(scope)


def note_marks(scope: Scope, entries: Collection[str], is_read: bool) -> None:
    """After these were marked read or unread, in the same transaction."""
    if not entries:
        return
    config.renew(scope, keys.FEEDBACK)
    # What is marked read only leaves the list, which takes no ranking.
    if not is_read and (state := read(scope)).model:
        reopened = islice(dict.fromkeys([*entries, *state.reopened]), MOST_REOPENED)
        config.write(scope, scope.source, {_REOPENED: " ".join(reopened)})
        follow(scope)


def note_admission(scope: Scope, followed: ListState) -> None:
    """The candidates now follow that state. It counts as an act, since a ranking under way has missed it."""
    with scope.store.transaction():
        _count(scope)
        done = set(followed.reopened)
        waiting = " ".join(entry for entry in read(scope).reopened if entry not in done)
        config.write(scope, scope.source, {_STEERED: followed.steering, _REOPENED: waiting})


def note_ranking(scope: Scope, acts: int) -> None:
    """R4's rank made the list, beginning at this count of acts."""
    state = read(scope)
    # Before the first list there is nothing to bring back.
    first = {} if state.model else {_STEERED: state.steering}
    config.write(scope, scope.source, first | {_BASIS: json.dumps([scope.model, acts, os.urandom(8).hex()])})


def disown(scope: Scope) -> None:
    """Another program has placed candidates, and acts leave its order alone."""
    if read(scope).model:
        config.write(scope, scope.source, {_BASIS: ""})


def _count(scope: Scope) -> None:
    acts = config.read(scope, scope.source, [keys.ACTS]).get(keys.ACTS, 0)
    config.write(scope, scope.source, {keys.ACTS: str(int(acts) + 1)})
