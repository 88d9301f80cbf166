"""A learner's messages, in batches."""

import heapq
import time
from collections import defaultdict, deque
from collections.abc import Callable
from itertools import islice

from confluent_kafka import Consumer, Message, TopicPartition

from r4_stream.kafka.admission import MOST_WINDOW, QUIET_SECONDS, Admission
from r4_stream.kafka.connection import Group
from r4_stream.kafka.member import Member

LEARNED_FROM = ("input", "update", "loop")
_BATCH = 10_000
_BATCH_SECONDS = 0.1
_GAP_SECONDS = 0.005
# Ratings wait here for admission. The input resumes early enough for a fetch to arrive before they run out.
_PAUSE_AT, _RESUME_AT = 20 * MOST_WINDOW, 10 * MOST_WINDOW


class Inbox:
    def __init__(self, group: Group, member: Member, on_assign: Callable[[list[int]], None]) -> None:
        """`on_assign` gets the numbers of the loop's partitions, before any of their messages is handed out."""
        self._member, self._input, self._admission = member, group.topic("input"), Admission()
        self._batch: list[Message] = []
        self._ratings: dict[int, deque[Message]] = defaultdict(deque)
        self._held = 0
        self._paused: list[TopicPartition] = []

        def assigned(_: Consumer, places: list[TopicPartition]) -> None:
            on_assign(sorted(place.partition for place in places if place.topic == group.topic("loop")))

        names = [group.topic(role) for role in LEARNED_FROM]
        member.consumer.subscribe(names, on_assign=assigned, on_revoke=self._forget)

    def take(self, learned: float) -> list[Message]:
        """The next batch, which is empty after a quiet moment. `learned` counts the whole group's ratings."""
        self._admission.size_for(learned)
        # In a backlog, ratings that stream in must not count as life on the loop.
        deadline = time.monotonic() + QUIET_SECONDS
        while len(self._batch) < _BATCH and (left := deadline - time.monotonic()) > 0:
            if self._batch or (self._held and self._admission.is_open):
                deadline = min(deadline, time.monotonic() + _BATCH_SECONDS)
                if (message := self._member.poll(_GAP_SECONDS)) is None:
                    break
            elif (message := self._member.poll(left)) is None:
                continue
            self._keep(message)
        batch, self._batch = self._batch, []
        if batch or self._admission.is_open:
            self._admission.earn(len(batch))
        else:
            self._admission.refill()
        batch += self._oldest(self._admission.admit(self._held))
        if self._held <= _RESUME_AT:
            self._resume()
        return batch

    def _keep(self, message: Message) -> None:
        if message.topic() != self._input:
            self._batch.append(message)
            return
        self._ratings[message.partition()].append(message)
        self._held += 1
        if self._held >= _PAUSE_AT:
            self._paused = [place for place in self._member.consumer.assignment() if place.topic == self._input]
            self._member.consumer.pause(self._paused)

    def _oldest(self, count: int) -> list[Message]:
        """A fetch brings thousands of one partition's ratings in a row, which would teach products only its users."""
        merged = heapq.merge(*self._ratings.values(), key=lambda message: message.timestamp()[1])
        taken = list(islice(merged, count))
        for message in taken:
            self._ratings[message.partition()].popleft()
        self._held -= count
        return taken

    def _resume(self) -> None:
        if self._paused:
            self._member.consumer.resume(self._paused)
            self._paused = []

    def _forget(self, _: Consumer, _places: list[TopicPartition]) -> None:
        """Nothing of these was sent or committed, so the partitions' next owner simply reads them again."""
        self._batch.clear()
        self._ratings.clear()
        self._held = 0
        self._resume()
