"""Returns ratings to the loop after a delay. They wait on the broker, so the delay costs no memory."""

import threading
import time
from contextlib import closing

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from r4_common.console import log
from r4_protobuf_entity import cofire_pb2
from r4_stream.kafka import topics
from r4_stream.kafka.connection import Group, Writer
from r4_stream.kafka.letters import send_dead_letter
from r4_stream.kafka.messages import MalformedError, check_rating, parse

_BATCH = 5000


def run_refeeder(group: Group, delay: float, stop: threading.Event) -> None:
    topics.require(group, delay=delay)
    refeed, writer = group.topic("refeed"), Writer(group)
    fixed = {"group.id": group.refeeders, "auto.offset.reset": "earliest", "enable.auto.commit": False}
    # A partition whose next rating is early is paused, since a consumer that slept would be thrown out of its group.
    paused_until: dict[int, float] = {}

    def resume(consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.resume([part for part in partitions if paused_until.pop(part.partition, None) is not None])

    with closing(Consumer({"fetch.queue.backoff.ms": 50} | group.config("consumer") | fixed)) as consumer:
        consumer.subscribe([refeed], on_revoke=resume)
        log.info("Returning ratings from %s after %g s", refeed, delay)
        while not stop.is_set():
            # The broker's timestamps are wall time, whatever R4's clock is set to.
            resume(consumer, [TopicPartition(refeed, n) for n, due in paused_until.items() if due <= time.time()])
            done: dict[int, int] = {}
            for _ in range(_BATCH):
                if (message := consumer.poll(0 if done else 0.2)) is None:
                    break
                if message.error():
                    raise KafkaException(message.error())
                if (due := message.timestamp()[1] / 1000 + delay) > time.time():
                    place = TopicPartition(refeed, message.partition(), message.offset())
                    consumer.pause([place])
                    consumer.seek(place)
                    paused_until[message.partition()] = due
                else:
                    _forward(message, group, writer)
                    done[message.partition()] = message.offset() + 1
            if done:
                writer.flush()
                _commit(consumer, [TopicPartition(refeed, number, offset) for number, offset in done.items()])


def _forward(message: Message, group: Group, writer: Writer) -> None:
    try:
        waiting = parse(cofire_pb2.Message, message.value())
        user = check_rating(waiting.rating).user_id
        again = cofire_pb2.Message(stage=cofire_pb2.ENTRY, rating=waiting.rating, iters=waiting.iters)
        writer.send(group.topic("loop"), user.encode(), again.SerializeToString())
    except MalformedError as fault:
        origin = (message.topic(), message.partition(), message.offset())
        send_dead_letter(writer, group, message.key(), message.value(), str(fault), origin)


def _commit(consumer: Consumer, offsets: list[TopicPartition]) -> None:
    try:
        consumer.commit(offsets=offsets, asynchronous=False)
    except KafkaException as refusal:
        log.warning("A commit was refused (%s). Some ratings may return twice.", refusal.args[0].str())
