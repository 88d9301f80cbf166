"""Where messages that cannot be learned are kept."""

from functools import lru_cache

from r4_common.console import log
from r4_stream.kafka.connection import Group, Writer

# With its headers, a letter must fit the topic even when the message barely fitted its own.
MAX_LETTER_BYTES = 256 * 1024


def send_dead_letter(
    writer: Writer, group: Group, key: bytes | None, value: bytes | None, reason: str, origin: tuple[str, int, int]
) -> None:
    """Keeps the key and value as they came. `origin` is the topic, partition and offset."""
    topic, partition, offset = origin
    letters = group.topic("dead-letter")
    headers = {"r4-reason": reason, "r4-topic": topic, "r4-partition": str(partition), "r4-offset": str(offset)}
    writer.send(letters, key and key[:MAX_LETTER_BYTES], value and value[:MAX_LETTER_BYTES], headers=headers)
    _warn_once(f"Messages from {topic} go to {letters}: {reason}")


@lru_cache(maxsize=100)
def _warn_once(text: str) -> None:
    log.warning("%s", text)
