"""Where the broker is, how to speak to it, and what a group's topics are called."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from r4_common.console import log
from r4_common.errors import R4Error

REQUEST_SECONDS = 20
_PREFIX = "R4_KAFKA_"
_GROUP = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")

client_log = log.getChild("kafka")
client_log.setLevel(logging.WARNING)


@dataclass(frozen=True)
class Group:
    """One model: its broker, its topics and its consumer groups."""

    brokers: str
    name: str
    properties: Mapping[str, str] = field(repr=False)

    @classmethod
    def choose(cls, brokers: str | None, name: str, environment: Mapping[str, str]) -> "Group":
        """R4_KAFKA_SASL_USERNAME becomes the librdkafka property sasl.username, and so on."""
        if not brokers or not brokers.strip():
            raise R4Error("No broker is named. Give --brokers HOST:PORT, or set R4_KAFKA_BROKERS.")
        if not _GROUP.fullmatch(name):
            raise R4Error(f"The group {name!r} cannot name topics. Use up to 100 letters, digits and . _ -")
        properties = {
            variable.removeprefix(_PREFIX).lower().replace("_", "."): value
            for variable, value in environment.items()
            if variable.startswith(_PREFIX) and variable != "R4_KAFKA_BROKERS"
        }
        return cls(brokers.strip(), name, properties)

    def topic(self, role: str) -> str:
        if role == "changelog":
            # Quix Streams' name for the backup of the learner's state.
            return f"changelog__{self.learners}--{self.topic('loop')}--default"
        return f"{self.name}-{role}"

    @property
    def learners(self) -> str:
        """cofire's consumer group, so that a learner that replaces cofire's carries on from its offsets."""
        return self.name

    @property
    def refeeders(self) -> str:
        return self.topic("refeed")

    def config(self, role: str) -> dict[str, Any]:
        """For a "consumer" or a "producer". A property that starts with one of those words is for that role alone."""
        given = self.properties.items()
        shared = {name: value for name, value in given if not name.startswith(("consumer.", "producer."))}
        own = {name.removeprefix(f"{role}."): value for name, value in given if name.startswith(f"{role}.")}
        return {"enable.metrics.push": False, **shared, **own, "bootstrap.servers": self.brokers, "logger": client_log}

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the client's failures into advice."""
        try:
            yield
        except KafkaException as failure:
            error = failure.args[0]
            if error.code() == KafkaError._INVALID_ARG:
                raise R4Error(f"{error.str()}. Mend or unset the {_PREFIX} variable of that name.") from failure
            raise R4Error(
                f"Kafka at {self.brokers}: {error.str()}. Check the address, the {_PREFIX} security variables and"
                " the account's rights."
            ) from failure


class Writer:
    """A producer that places keys as cofire does and does not let a failed delivery pass."""

    def __init__(self, group: Group) -> None:
        self._failure: KafkaError | None = None
        # A learner that resumes its input fetches whole batches again.
        defaults = {"message.timeout.ms": 120_000, "batch.num.messages": 1000}
        fixed = {
            # A Goka view looks for a key in the partition that this hash gives.
            "partitioner": "fnv1a_random",
            "enable.idempotence": True,
            "delivery.report.only.error": True,
            "on_delivery": self._report,
        }
        self._producer = Producer(defaults | group.config("producer") | fixed)

    def send(self, topic: str, key: bytes | None, value: bytes | None, **options: Any) -> None:
        while True:
            try:
                self._producer.produce(topic, value, key, **options)
                return
            except BufferError:
                self.flush()

    def flush(self) -> None:
        """Returns once the broker holds everything sent."""
        # In slices, so that signals are heard.
        while self._producer.flush(0.5):
            pass
        if self._failure:
            raise KafkaException(self._failure)

    def _report(self, error: KafkaError | None, _message: Message) -> None:
        self._failure = self._failure or error
