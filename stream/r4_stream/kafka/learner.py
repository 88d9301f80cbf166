"""The learner: it takes a batch, learns it, and then sends and commits all that came of it."""

import sqlite3
import threading
import time
import zlib
from contextlib import closing
from pathlib import Path

from confluent_kafka import Message

from r4_common.console import log
from r4_stream.kafka import changelog, topics
from r4_stream.kafka.adoption import adopt_if_orphaned
from r4_stream.kafka.cache import CachedPartition, open_cache
from r4_stream.kafka.connection import Group
from r4_stream.kafka.inbox import LEARNED_FROM, Inbox
from r4_stream.kafka.letters import dead_letter
from r4_stream.kafka.member import Member, work_as_member
from r4_stream.kafka.messages import MalformedError, Outgoing, encode_tally
from r4_stream.kafka.stages import Partition, check_rank, route_rating, route_update
from r4_stream.kafka.view import View
from r4_stream.model import COUNT, new_tally, summarise
from r4_stream.parameters import Parameters

_REPORT_SECONDS = 10


def run_learner(
    group: Group, parameters: Parameters, state: Path, delay: float, exactly_once: bool, stop: threading.Event
) -> None:
    found = topics.require(group, delay=delay)
    # Groups of one name on two clusters may share the folder.
    cache_name = f"{group.name}-{zlib.crc32(group.brokers.encode()):08x}"
    with closing(View(group, [found["stats"]])) as stats, open_cache(state, cache_name) as database:
        stats.catch_up()
        check_rank(stats.rank or parameters.rank, parameters)
        adopt_if_orphaned(group, found, stats, parameters)
        log.info("Learning from %s, %s once", group.topic("input"), "exactly" if exactly_once else "at least")
        work_as_member(
            group, group.learners, exactly_once, stop, _Learner(group, parameters, stats, database, stop).run
        )


class _Learner:
    def __init__(
        self, group: Group, parameters: Parameters, stats: View, database: sqlite3.Connection, stop: threading.Event
    ) -> None:
        self._group, self._parameters, self._stats = group, parameters, stats
        self._database, self._stop = database, stop
        self._roles = {group.topic(role): role for role in LEARNED_FROM}
        self._caches: dict[int, CachedPartition] = {}
        self._reported = time.monotonic()

    def run(self, member: Member) -> None:
        inbox = Inbox(self._group, member, self._take_over)
        while True:
            batch = inbox.take(self._stats.model.tally[COUNT])
            # Asked only now, since a stop cuts recovery short.
            if self._stop.is_set():
                return
            self._stats.drain()
            if batch:
                self._learn(batch, member)
                self._report()

    def _take_over(self, numbers: list[int]) -> None:
        self._caches = {number: CachedPartition(self._database, number) for number in numbers}
        if numbers:
            changelog.recover(self._group, self._caches, self._stop)
        log.info("This learner has the partitions %s", numbers)

    def _learn(self, batch: list[Message], member: Member) -> None:
        touched: dict[int, Partition] = {}
        results: list[Outgoing] = []
        for message in batch:
            try:
                results += self._handle(message, touched)
            except MalformedError as fault:
                results.append(dead_letter(self._group, message, str(fault)))
        changes = {number: partition.changes() for number, partition in touched.items()}
        for number, partition in touched.items():
            results += changelog.records(number, changes[number]) + partition.entries()
            results.append(Outgoing("stats", b"%d" % number, encode_tally(partition.tally, self._parameters.rank)))
        member.commit(batch, results)
        for number, partition in touched.items():
            position = member.writer.ends[self._group.topic("changelog"), number]
            self._caches[number].put(changes[number].items(), position)
            self._stats.set_tally(b"%d" % number, partition.tally)

    def _handle(self, message: Message, touched: dict[int, Partition]) -> list[Outgoing]:
        role = self._roles[message.topic()]
        if role == "input":
            return [route_rating(message.value(), self._parameters)]
        if role == "update":
            return route_update(message.key(), message.value(), self._parameters)
        if (number := message.partition()) not in touched:
            others = dict(self._stats.tallies)
            own = others.pop(b"%d" % number, new_tally())
            touched[number] = Partition(self._caches[number], self._parameters, own, sum(others.values(), new_tally()))
        return touched[number].handle(message.key(), message.value())

    def _report(self) -> None:
        fields = summarise(self._stats.model.tally)
        if fields["ratings"] and time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported = time.monotonic()
            log.info("%d ratings, running RMSE %.4f", fields["ratings"], fields["rmse"], extra={"fields": fields})
