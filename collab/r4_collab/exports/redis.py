"""Viewed also viewed in Redis: a list of `item-degree` under each item's id."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import redis

from r4_collab.models.vav import Vav
from r4_common.batches import batches
from r4_common.console import progress
from r4_common.errors import R4Error

_ENTRIES_PER_TRANSACTION = 20_000
_OWN_KEYS = "r4:vav-"
_ENTRY = re.compile(rb".+-\d+")


def export_to_redis(vav: Vav, build_name: str, url: str, prefix: str = "") -> int:
    """Returns how many lists there are. Each is replaced in a transaction, so a reader never finds it missing."""
    items, owned = vav.catalog.items, f"{_OWN_KEYS}keys:{prefix}"
    lists = (row for row in vav.links.rows() if not (prefix + items[row[0]]).startswith(_OWN_KEYS))
    with _connected(url) as client, progress("writing lists to Redis") as advance:
        stale = set(client.sscan_iter(owned, count=10_000))
        written = 0
        for rows in batches(lists, _ENTRIES_PER_TRANSACTION, lambda row: len(row[1]) + 5):
            keys = [(prefix + items[item]).encode() for item, _, _ in rows]
            _refuse_others_keys(client, [key for key in keys if key not in stale])
            with client.pipeline() as swap:
                swap.sadd(owned, *keys)
                swap.unlink(*keys)
                for key, (_, others, degrees) in zip(keys, rows, strict=True):
                    pairs = zip(others.tolist(), degrees.tolist(), strict=True)
                    swap.rpush(key, *(f"{items[other]}-{degree:.0f}" for other, degree in pairs))
                swap.execute()
            stale.difference_update(keys)
            written += len(rows)
            advance(len(rows))
        for gone in batches(stale, 1000):
            client.unlink(*gone)
            client.srem(owned, *gone)
        client.set(f"{_OWN_KEYS}build:{prefix}", build_name)
    return written


def holds_build(build_name: str, url: str, prefix: str = "") -> bool:
    with _connected(url) as client:
        return client.get(f"{_OWN_KEYS}build:{prefix}") == build_name.encode()


def _refuse_others_keys(client: redis.Redis, keys: list[bytes]) -> None:
    """An item's id may be any text, so it may be the name of something else in the same database."""
    with client.pipeline(transaction=False) as asking:
        for key in keys:
            asking.lindex(key, 0)
        # A key of another type answers with an error. Neighbours that another program wrote are taken over.
        for key, first in zip(keys, asking.execute(raise_on_error=False), strict=True):
            if isinstance(first, Exception) and "WRONGTYPE" not in str(first):
                raise first
            if first is not None and not (isinstance(first, bytes) and _ENTRY.fullmatch(first)):
                raise R4Error(
                    f"Redis holds something else under {key.decode()!r}. Set a prefix, or use another database."
                )


@contextmanager
def _connected(url: str) -> Iterator[redis.Redis]:
    try:
        with redis.Redis.from_url(url, socket_timeout=60, socket_connect_timeout=10) as client:
            yield client
    except (redis.RedisError, ValueError) as error:
        raise R4Error(
            f"Redis cannot be used ({error}). Check its address, such as redis://localhost:6379/0."
        ) from error
