"""Entries as arrays, read once and scored for any number of readers."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from r4_common.profile import Profile
from r4_common.selection import Integers, Mask, age_penalty
from r4_common.settings import Settings
from r4_common.vectors import Floats
from r4_protobuf_entity.entry_pb2 import Entry

OTHER_LANGUAGE = "in a language outside SUPPORT_LANGUAGE"
TOO_OLD = "older than SUPPORT_TIMELINESS"
CLOSED = "already read or turned down"
BELOW_CUT = "below the cut"
NO_VECTOR = "without a usable vector"
_FLOAT_BYTES = 4


class Fields(NamedTuple):
    """The fields that scoring needs, each as a column."""

    url: Sequence[str]
    feed_url: Sequence[str]
    language: Sequence[str]
    embedding: Sequence[bytes]
    created_at: Sequence[int]
    published_at_timestamp: Sequence[int]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Fields":
        return cls(*(list(map(attrgetter(name), entries)) for name in cls._fields))


class EntryColumns:
    def __init__(self, fields: Fields, now: int, max_age_seconds: int, first_seen: Integers | int) -> None:
        """`first_seen` stands in for a time that lies ahead, or where both are missing."""
        self.urls = fields.url
        created, published = np.array(fields.created_at, np.int64), np.array(fields.published_at_timestamp, np.int64)
        has_published = (published > 0) & (published <= now)
        self.lacks_created_at: Mask = (created <= 0) | (created > now)
        stand_in = np.where(has_published & (created <= 0), published, first_seen)
        self.created_at = np.where(self.lacks_created_at, stand_in, created)
        self.published_at = np.where(has_published, published, self.created_at)
        self.age_penalty = age_penalty(now - self.published_at)
        self.too_old: Mask = now - self.created_at > (max_age_seconds or now)

        self._packed = fields.embedding
        self._vector_bytes = np.fromiter(map(len, self._packed), np.int64, len(self._packed))

    @cached_property
    def common_dimension(self) -> int:
        """That of most vectors, or 0 if there is none."""
        sizes, counts = np.unique(self._vector_bytes[self._vector_bytes > 0], return_counts=True)
        return int(sizes[counts.argmax()]) // _FLOAT_BYTES if len(sizes) else 0

    def cosines(self, probes: Floats) -> tuple[Mask, Floats]:
        """Which vectors are finite, not zero and as long as the probes; and a row of cosines for each article."""
        dimension = probes.shape[1]
        fits = self._vector_bytes == dimension * _FLOAT_BYTES
        packed = self._packed if fits.all() else [self._packed[index] for index in np.flatnonzero(fits)]
        vectors = np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), dimension)
        with np.errstate(all="ignore"):
            lengths = np.sqrt(np.vecdot(vectors, vectors))
            # Each probe's cosines lie together in memory, which makes a maximum across probes fast.
            dots = probes @ vectors.T
            dots /= lengths
        is_sound = np.isfinite(lengths) & (lengths > 0)
        if fits.all() and is_sound.all():
            return fits, dots.T
        usable = fits.copy()
        usable[fits] = is_sound
        all_dots = np.zeros((len(probes), len(fits)), np.float32)
        all_dots[:, usable] = dots[:, is_sound]
        return usable, all_dots.T


def no_vector_advice(settings: Settings, profile: Profile | None) -> str:
    length = f" of {profile.probes.shape[1]} numbers, like the profile's" if profile else ""
    return (
        f"No article has a usable {settings.model_name} vector{length}. Check that EMBEDDING_METHOD and"
        " SYNC_MODEL_NAME name the encoder that made the packages and the profile."
    )
