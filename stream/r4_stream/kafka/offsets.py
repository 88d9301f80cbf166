"""How far the learners and the refeeder have come."""

from collections.abc import Mapping
from contextlib import closing

from confluent_kafka import Consumer, TopicPartition

from r4_stream.kafka.connection import REQUEST_SECONDS, Group
from r4_stream.kafka.topics import Topic, require

_LEARNED_FROM = ("input", "update", "loop")


def backlog(group: Group) -> dict[str, int]:
    """Counts messages. When none is `waiting`, the table holds everything that was sent before the call."""
    topics = require(group)
    with closing(_observer(group, group.learners)) as learners, closing(_observer(group, group.refeeders)) as refeeders:

        def beyond(places: list[TopicPartition]) -> int:
            ranges = (learners.get_watermark_offsets(place, REQUEST_SECONDS) for place in places)
            return sum(end - max(place.offset, first) for place, (first, end) in zip(places, ranges, strict=True))

        # All commits are read before any end, so that a rating that moves on meanwhile is seen in one place or both.
        committed = learners.committed(_places(topics, *_LEARNED_FROM), REQUEST_SECONDS)
        committed += refeeders.committed(_places(topics, "refeed"), REQUEST_SECONDS)
        return {"waiting": beyond(committed), "dead_letters": beyond(_places(topics, "dead-letter"))}


def has_commits(group: Group, topics: Mapping[str, Topic]) -> bool:
    with closing(_observer(group, group.learners)) as learners:
        return any(place.offset >= 0 for place in learners.committed(_places(topics, *_LEARNED_FROM), REQUEST_SECONDS))


def _observer(group: Group, consumer_group: str) -> Consumer:
    """It reads the consumer group's offsets without joining it."""
    return Consumer(group.config("consumer") | {"group.id": consumer_group, "enable.auto.commit": False})


def _places(topics: Mapping[str, Topic], *roles: str) -> list[TopicPartition]:
    return [TopicPartition(topics[role].name, number) for role in roles for number in range(topics[role].partitions)]
