"""Upstream's `user_embedding`: the old vector, aged by the clock, plus the reading that it does not hold yet."""

import zlib
from collections.abc import Sequence

import numpy as np

from r4_common import keys
from r4_common.formats.versioned import VersionedJson
from r4_common.profile.reading import LONG_HALF_LIFE
from r4_common.profile.stored import parse_user_embedding, user_embedding_text
from r4_common.vectors import unit
from r4_embedding.interests import Lesson

FOLDED_KEY = "r4_folded_reading"
_JSON = VersionedJson(1)
MOST_REMEMBERED = 2000


def fold(stored: dict[str, str], taught: Sequence[Lesson], encoder: str, now: int) -> dict[str, str]:
    """The new values of `user_embedding` and `FOLDED_KEY`, in the order in which to write them."""
    text = stored.get(keys.USER_EMBEDDING, "")
    state = _JSON.loads(stored.get(FOLDED_KEY), "The record of folded reading")
    if state and state["before"] == _checksum(text) != state["after"]:
        # The last run was cut short between its two writes.
        text = state["vector"]
    folded = set(state["articles"]) if state else set()
    if state and state["encoder"] != encoder:
        text, folded = "", set()

    liked = [lesson for lesson in taught if lesson.weight > 0][-MOST_REMEMBERED:]
    if new := [lesson for lesson in liked if _checksum(lesson.article.url) not in folded]:
        latest = max(lesson.at for lesson in new)
        vector = unit(np.sum([item.weight * _fading(latest - item.at) * item.vector for item in new], axis=0))
        old = parse_user_embedding(text)
        if old is not None and len(old) == len(vector):
            written_at = text.rpartition(";")[2]
            age = now - int(written_at) if written_at.isdecimal() and int(written_at) else 0
            vector = unit(vector + _fading(age) * old)
        text = user_embedding_text(vector, now)
    elif text == stored.get(keys.USER_EMBEDDING, ""):
        return {}
    state = {
        "encoder": encoder,
        "articles": [_checksum(lesson.article.url) for lesson in liked],
        "before": _checksum(stored.get(keys.USER_EMBEDDING, "")),
        "after": _checksum(text),
        "vector": text,
    }
    return {FOLDED_KEY: _JSON.dumps(state), keys.USER_EMBEDDING: text}


def _fading(age: int) -> float:
    return float(0.5 ** (max(age, 0) / LONG_HALF_LIFE))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
