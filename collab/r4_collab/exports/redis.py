"""Viewed also viewed in Redis: a list of `item-degree` under each item's id."""

from collections.abc import Iterator
from contextlib import contextmanager

import redis

from r4_collab.models.vav import Vav
from r4_common.batches import batches
from r4_common.console import progress
from r4_common.errors import R4Error

_ENTRIES_PER_TRANSACTION = 20_000


def export_to_redis(vav: Vav, build_name: str, url: str, prefix: str = "") -> int:
    """Returns how many lists there are. Each is replaced in a transaction, so a reader never finds it missing."""
    items, owned = vav.catalog.items, f"r4:vav-keys:{prefix}"
    with _connected(url) as client, progress("writing lists to Redis") as advance:
        stale = set(client.sscan_iter(owned, count=10_000))
        written = 0
        for rows in batches(vav.links.rows(), _ENTRIES_PER_TRANSACTION, lambda row: len(row[1]) + 5):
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
        client.set(f"r4:vav-build:{prefix}", build_name)
    return written


def holds_build(build_name: str, url: str, prefix: str = "") -> bool:
    with _connected(url) as client:
        return client.get(f"r4:vav-build:{prefix}") == build_name.encode()


def _refuse_others_keys(client: redis.Redis, keys: list[bytes]) -> None:
    """An item's id may be any text, so it may be the name of something else in the same database."""
    with client.pipeline(transaction=False) as asking:
        for key in keys:
            asking.type(key)
        for key, kind in zip(keys, asking.execute(), strict=True):
            if kind not in (b"none", b"list"):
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
