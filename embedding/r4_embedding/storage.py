"""What encoding stores. The encoder's int8 copy lies in the user's cache folder."""

import time
from collections.abc import Iterator
from pathlib import Path

from r4_common.clock import DAY
from r4_common.settings import Settings
from r4_common.storage import Place

_PHRASES_LIFE = 365 * DAY


def _phrases_of_silent_feeds(settings: Settings, _now: int) -> Iterator[Path]:
    """By the system's clock, which dates the files."""
    return (path for path in FEED_PHRASES.paths(settings) if path.stat().st_mtime < time.time() - _PHRASES_LIFE)


TITLE_VECTORS = Place("nfs_root", "embedding/{source}", ("*.npz",), per_reader=True)
FEED_PHRASES = Place("nfs_root", "boilerplate/{source}", ("*.json",), "cache", expired=_phrases_of_silent_feeds)
PLACES = (TITLE_VECTORS, FEED_PHRASES)
