"""A local copy of a group's compacted topics: the factors on `-table`, and the tallies on `-stats`."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from confluent_kafka import Message

from r4_common.console import log, progress
from r4_protobuf_entity.cofire_pb2 import Entry
from r4_stream.kafka.connection import Group
from r4_stream.kafka.messages import MalformedError, decode_tally, id_of, parse, to_row
from r4_stream.kafka.reader import Reader
from r4_stream.kafka.topics import Topic, require
from r4_stream.model import Floats, Model, new_tally
from r4_stream.parameters import MAX_RANK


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
        self.ready = False
        """Whether the model holds all that was sent before the view opened."""
        self.lock = threading.Lock()
        """Held while the model changes."""
        self._stats = group.topic("stats")
        self._reader = Reader(group, {place: 0 for topic in topics for place in topic.places})

    def catch_up(self) -> None:
        with progress("Reading the model") as advance:
            for messages in self._reader.until_the_end():
                advance(self._apply_all(messages))

    def drain(self) -> None:
        """Applies what has arrived, without waiting."""
        while self.poll(0):
            pass

    def poll(self, seconds: float) -> int:
        return self._apply_all(self._reader.poll(seconds))

    def set_tally(self, partition: bytes, tally: Floats) -> None:
        self.tallies[partition] = tally
        self.model.tally = sum(self.tallies.values(), new_tally())

    def close(self) -> None:
        self._reader.close()

    def _apply_all(self, messages: list[Message]) -> int:
        for message in messages:
            self._apply(message)
        self.ready = not self._reader.behind
        return len(messages)

    def _apply(self, message: Message) -> None:
        try:
            with self.lock:
                if message.topic() == self._stats:
                    tally, self.rank = decode_tally(message.value())
                    self.set_tally(message.key(), tally)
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
