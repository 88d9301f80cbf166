"""A broker for tests: the one that R4_TEST_KAFKA_BROKERS names, else librdkafka's mock cluster.

R4_TEST_KAFKA_SASL_USERNAME and the like reach the clients as R4_KAFKA_SASL_USERNAME.
"""

import json
import os
import sys
import time
import uuid
from contextlib import ExitStack, closing, contextmanager

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from r4_stream.kafka import topics
from r4_stream.kafka.connection import Group
from r4_stream.kafka.offsets import backlog
from r4_stream.kafka.view import open_view
from support import mock_kafka
from support.services import running, wait_until

IS_MOCK = not os.environ.get("R4_TEST_KAFKA_BROKERS")
R4 = [sys.executable, mock_kafka.__file__, "r4"] if IS_MOCK else [sys.executable, "-m", "r4_cli"]


@contextmanager
def broker(folder):
    """Yields the variables that name it."""
    if not IS_MOCK:
        given = {name: value for name, value in os.environ.items() if name.startswith("R4_TEST_KAFKA_")}
        yield {name.replace("_TEST", "", 1): value for name, value in given.items()}
        return
    report, log = folder / "broker.json", folder / "broker.log"
    with (
        running([sys.executable, mock_kafka.__file__, "broker", report], log) as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        wait_until(lambda: report.exists() or process.poll() is not None, "the mock cluster")
        assert report.exists(), log.read_text()
        for name, stand_in in mock_kafka.STAND_INS.items():
            patch.setattr(AdminClient, name, stand_in)
        yield json.loads(report.read_text())


class Site(ExitStack):
    """A group of its own on the broker, and the processes that work on it."""

    def __init__(self, variables, folder):
        super().__init__()
        self.group = Group.choose(variables["R4_KAFKA_BROKERS"], f"r4-test-{uuid.uuid4().hex[:12]}", variables)
        self.folder = folder
        self._processes = {}
        self._admin = AdminClient(self.group.config("producer"))
        if not IS_MOCK:
            self.callback(self._delete_topics)

    def make_topic(self, role, partitions=4, config=None):
        name = self.group.topic(role)
        self._admin.create_topics([NewTopic(name, partitions, -1, config=config or {})])[name].result()
        wait_until(lambda: name in self._admin.list_topics(timeout=20).topics, name)

    def make_topics(self, partitions=4):
        topics.create(self.group, partitions, None, 60)

    def start(self, name, *arguments):
        """Runs `r4 stream ARGUMENT...` until the test ends."""
        log = self.folder / f"{name}.log"
        self._processes[name] = self.enter_context(running([*R4, "stream", *arguments], log))
        return self._processes[name]

    def stop(self, name, number):
        process = self._processes.pop(name)
        process.send_signal(number)
        return process.wait(120)

    def output(self, name):
        return (self.folder / f"{name}.log").read_text()

    def wait(self, condition, what):
        def checked():
            for name, process in self._processes.items():
                assert process.poll() is None, self.output(name)
            # Asking the broker costs enough to slow the learners down.
            return condition() or time.sleep(0.25)

        return wait_until(checked, what)

    def settle(self):
        """Waits until everything sent is learned, and returns the model that the table then holds."""
        self.wait(lambda: not backlog(self.group)["waiting"], "the learners to finish")
        return self.model()

    def model(self):
        with open_view(self.group) as view:
            view.catch_up()
        return view.model

    def send(self, role, messages, **config):
        """As another program would: by default with librdkafka's hash of the key, which is not cofire's."""
        producer = Producer(self.group.config("producer") | config)
        for key, value in messages:
            value = value.SerializeToString() if hasattr(value, "SerializeToString") else value
            producer.produce(self.group.topic(role), value, key)
        assert producer.flush(60) == 0

    def read(self, role):
        """Every message on a topic."""
        name, messages = self.group.topic(role), []
        numbers = self._admin.list_topics(timeout=20).topics[name].partitions
        config = self.group.config("consumer") | {"group.id": f"{name}-test", "enable.partition.eof": True}
        with closing(Consumer(config | {"enable.auto.commit": False})) as consumer:
            consumer.assign([TopicPartition(name, number, OFFSET_BEGINNING) for number in numbers])
            ended = set()

            def all_read():
                for message in consumer.consume(100_000, 0.1):
                    ended.add(message.partition()) if message.error() else messages.append(message)
                return len(ended) == len(numbers)

            self.wait(all_read, name)
        return messages

    def _delete_topics(self):
        for future in self._admin.delete_topics([self.group.topic(role) for role in topics.ROLES]).values():
            future.exception()
