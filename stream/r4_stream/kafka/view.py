"""A local copy of a group's compacted topics: the factors on `-table`, and the tallies on `-stats`."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

from r4_common.console import log, progress
from r4_common.errors import R4Error
from r4_protobuf_entity.cofire_pb2 import Entry
from r4_stream.kafka.connection import Group
from r4_stream.kafka.messages import MalformedError, decode_tally, id_of, parse, to_row
from r4_stream.kafka.topics import Topic, require
from r4_stream.model import Floats, Model, new_tally
from r4_stream.parameters import MAX_RANK

STALL_SECONDS = 120
_BATCH = 2000


@contextmanager
def open_view(group: Group) -> Iterator["View"]:
    """A view of the whole model, which has read nothing yet."""
    with closing(View(group, require(group, ["table", "stats"]).values())) as view:
        yield view


class View:
    def __init__(self, group: Group, topics: Iterable[Topic]) -> None:
        self.model = Model.empty(0)
        self.tallies: dict[bytes, Floats] = {}
        """By the number of the partition that wrote each."""
        self.rank: int | None = None
        self.lock = threading.Lock()
        """Held while the model changes."""
        self._stats = group.topic("stats")
        self._behind = {(topic.name, number) for topic in topics for number in range(topic.partitions)}
        fixed = {
            # The client wants a group, but a view joins none and commits nothing.
            "group.id": f"{group.name}-view",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
        }
        self._consumer = Consumer({"fetch.queue.backoff.ms": 50} | group.config("consumer") | fixed)
        self._consumer.assign([TopicPartition(name, number, OFFSET_BEGINNING) for name, number in self._behind])

    @property
    def ready(self) -> bool:
        """Whether every partition has been read to its end once."""
        return not self._behind

    def catch_up(self) -> None:
        heard = time.monotonic()
        with progress("Reading the model") as advance:
            while not self.ready:
                if count := self.poll(0.05):
                    heard = time.monotonic()
                elif time.monotonic() - heard > STALL_SECONDS:
                    raise R4Error(f"The broker has sent nothing for {STALL_SECONDS} s. Check that it is running.")
                advance(count)

    def drain(self) -> None:
        """Applies what has arrived, without waiting."""
        while self.poll(0):
            pass

    def poll(self, seconds: float) -> int:
        messages = self._consumer.consume(_BATCH, seconds)
        for message in messages:
            error = message.error()
            if error and error.code() == KafkaError._PARTITION_EOF:
                self._behind.discard((message.topic(), message.partition()))
            elif error:
                raise KafkaException(error)
            else:
                self._apply(message)
        return len(messages)

    def close(self) -> None:
        self._consumer.close()

    def _apply(self, message: Message) -> None:
        try:
            with self.lock:
                if message.topic() == self._stats:
                    self.tallies[message.key()], self.rank = decode_tally(message.value())
                    self.model.tally = sum(self.tallies.values(), new_tally())
                else:
                    self._set_entry(id_of(message.key()), parse(Entry, message.value()))
        except MalformedError as fault:
            log.warning("Skipped %s[%s] at %s: %s", message.topic(), message.partition(), message.offset(), fault)

    def _set_entry(self, name: str, entry: Entry) -> None:
        """A tombstone parses as an entry with no side, and so removes the id."""
        tables = (self.model.users, self.model.products)
        for table in tables:
            if not entry.HasField(table.side):
                table.remove(name)
                continue
            features = getattr(entry, table.side)
            rank = min(len(features.v), MAX_RANK)
            row = to_row(features, rank)
            for either in tables:
                either.widen(rank)
            position = table.add([name])[0]
            table.rows[position] = 0
            table.rows[position, : len(row)] = row
