"""The learner as a Quix Streams application, which assigns partitions, keeps their state and recovers it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from confluent_kafka import TopicPartition
from quixstreams import Application
from quixstreams.checkpointing.exceptions import CheckpointConsumerCommitError
from quixstreams.exceptions import QuixException
from quixstreams.models import Row
from quixstreams.sinks import BaseSink

from r4_common.console import log
from r4_common.errors import R4Error
from r4_stream.kafka import topics
from r4_stream.kafka.admission import Admission
from r4_stream.kafka.adoption import adopt_if_orphaned
from r4_stream.kafka.connection import REQUEST_SECONDS, Group, Writer
from r4_stream.kafka.letters import send_dead_letter
from r4_stream.kafka.messages import MalformedError, encode_tally
from r4_stream.kafka.stages import Outgoing, Partition, Store, check_rank, route_rating, route_update
from r4_stream.kafka.view import View
from r4_stream.model import new_tally, summarise
from r4_stream.parameters import Parameters

CHECKPOINT_SECONDS = 1.0
_REPORT_SECONDS = 10
_DROPPED = "A checkpoint was dropped (%s). Its messages will be handled again."


def run_learner(group: Group, parameters: Parameters, state: Path, delay: float, stop: threading.Event) -> None:
    found = topics.require(group, delay=delay)
    logging.getLogger("quixstreams").handlers = log.handlers
    with closing(View(group, [found["stats"]])) as stats:
        stats.catch_up()
        check_rank(stats.rank or parameters.rank, parameters)
        adopt_if_orphaned(group, found, stats, parameters)
        log.info("Learning from %s", group.topic("input"))
        while not stop.is_set():
            try:
                application = _Learner(group, parameters, stats).application(state, stop)
                if not stop.is_set():
                    application.run()
            except CheckpointConsumerCommitError as error:
                log.warning(_DROPPED, error)
            except QuixException as error:
                raise R4Error(
                    f"The learner stopped: {error.__cause__ or error}. Check the broker, and that no other learner"
                    f" uses {state}. That folder may be emptied: it is rebuilt from Kafka."
                ) from error


class _Application(Application):
    """Quix Streams has no public hooks for these moments."""

    asked_to_stop: threading.Event
    admission: Admission
    input_topic: str
    open_partitions: dict[int, Partition]

    def skip_changelog(self, name: str) -> None:
        """Quix Streams pauses it outside recovery, but librdkafka can lose a pause that follows an assignment."""
        poll_row = self._consumer.poll_row

        def poll_other_rows(timeout: float | None = None, buffered: bool = False) -> Row | list[Row] | None:
            row = poll_row(timeout, buffered)
            if isinstance(row, Row) and row.topic == name:
                self._consumer.pause([TopicPartition(name, row.partition)])
                return None
            return row

        self._consumer.poll_row = poll_other_rows  # type: ignore[method-assign]

    def _process_message(self, dataframe_composed: object) -> None:
        """Never called during recovery, which pauses and resumes partitions itself."""
        if (is_open := self.admission.decide()) is not None:
            inputs = [place for place in self._consumer.assignment() if place.topic == self.input_topic]
            (self._consumer.resume if is_open else self._consumer.pause)(inputs)
        super()._process_message(dataframe_composed)  # type: ignore[no-untyped-call]

    def stop(self, fail: bool = False) -> None:
        """Records that a stop was asked for, which a failure of the last checkpoint would otherwise hide."""
        if not fail:
            self.asked_to_stop.set()
        super().stop(fail)

    def _on_assign(self, consumer: object, topic_partitions: list[TopicPartition]) -> None:
        super()._on_assign(consumer, topic_partitions)
        log.info("This learner has the partitions %s", sorted({place.partition for place in topic_partitions}))

    def _on_revoke(self, consumer: object, topic_partitions: list[TopicPartition]) -> None:
        try:
            super()._on_revoke(consumer, topic_partitions)
        except CheckpointConsumerCommitError as error:
            self._drop_checkpoint(str(error))

    def _on_lost(self, consumer: object, topic_partitions: list[TopicPartition]) -> None:
        super()._on_lost(consumer, topic_partitions)
        self._drop_checkpoint("the group gave this learner's partitions away")

    def _drop_checkpoint(self, cause: str) -> None:
        """Kept, it would write old factors over those of the partitions' next owner."""
        log.warning(_DROPPED, cause)
        self._processing_context.init_checkpoint()  # type: ignore[no-untyped-call]
        self.open_partitions.clear()


class _Learner(BaseSink):
    """Quix Streams flushes a sink before it saves state and commits, which is what makes delivery at least once."""

    def __init__(self, group: Group, parameters: Parameters, stats: View) -> None:
        super().__init__()
        self._group, self._parameters, self._stats = group, parameters, stats
        self._names = {role: group.topic(role) for role in topics.ROLES}
        self._roles = {name: role for role, name in self._names.items()}
        self._writer, self._admission = Writer(group), Admission()
        self._open: dict[int, Partition] = {}
        """The partitions touched since the last checkpoint."""
        self._store_of: Callable[[int], Store]
        self._reported = time.monotonic()

    def application(self, state: Path, stop: threading.Event) -> Application:
        def extra(role: str) -> dict[str, Any]:
            return {name: value for name, value in self._group.config(role).items() if name != "logger"}

        application = _Application(
            self._group.brokers,
            consumer_group=self._group.learners,
            auto_offset_reset="earliest",
            commit_interval=CHECKPOINT_SECONDS,
            consumer_poll_timeout=0.2,
            # A pause throws away what was fetched ahead.
            consumer_extra_config={"max.partition.fetch.bytes": 128 * 1024} | extra("consumer"),
            producer_extra_config=extra("producer"),
            state_dir=state,
            auto_create_topics=False,
            request_timeout=REQUEST_SECONDS,
            loglevel=None,
        )
        application.asked_to_stop, application.admission = stop, self._admission
        application.input_topic, application.open_partitions = self._names["input"], self._open
        application.skip_changelog(self._names["changelog"])
        frames = {
            role: application.dataframe(application.topic(self._names[role], value_deserializer="bytes"))
            for role in ("input", "update", "loop")
        }
        loop = frames["loop"]
        loop.register_store()
        # State by partition, not by key: a partition has one tally for all its keys.
        self._store_of = lambda number: loop.processing_context.checkpoint.get_store_transaction(
            loop.stream_id, number
        ).as_state(b"r4")
        for frame in frames.values():
            frame.sink(self)
        return application

    def add(self, value: Any, key: Any, timestamp: int, headers: Any, topic: str, partition: int, offset: int) -> None:
        self._admission.note(role := self._roles[topic])
        try:
            self._send(self._handle(role, partition, key, value))
        except MalformedError as fault:
            send_dead_letter(self._writer, self._group, key, value, str(fault), (topic, partition, offset))

    def flush(self) -> None:
        for number, partition in self._open.items():
            key, tally = str(number).encode(), encode_tally(partition.tally, self._parameters.rank)
            self._send([Outgoing("stats", key, tally), *partition.save()])
            self._stats.tallies[key] = partition.tally
        self._open.clear()
        self._writer.flush()
        fields = summarise(sum(self._stats.tallies.values(), new_tally()))
        if fields["ratings"] and time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported = time.monotonic()
            log.info("%d ratings, running RMSE %.4f", fields["ratings"], fields["rmse"], extra={"fields": fields})

    def _handle(self, role: str, number: int, key: bytes | None, value: bytes | None) -> list[Outgoing]:
        if role == "input":
            return [route_rating(value, self._parameters)]
        if role == "update":
            return route_update(key, value, self._parameters)
        if number not in self._open:
            self._stats.drain()
            others = dict(self._stats.tallies)
            own = others.pop(str(number).encode(), new_tally())
            elsewhere = sum(others.values(), new_tally())
            self._open[number] = Partition(self._store_of(number), self._parameters, own, elsewhere)
        return self._open[number].handle(key, value)

    def _send(self, messages: list[Outgoing]) -> None:
        for role, key, value in messages:
            self._writer.send(self._names[role], key, value)
