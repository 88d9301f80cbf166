"""Prerank's core: which recalled entries become candidates, and why the others do not."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from r4_common.entry_columns import NO_VECTOR, OTHER_LANGUAGE, TOO_OLD, EntryColumns, no_vector_advice
from r4_common.errors import R4Error
from r4_common.preferences import Preferences
from r4_common.profile import Profile
from r4_common.recall_files import language_file
from r4_common.selection import NO_GROUP, as_points, choose, nearest_interest, relevance
from r4_common.settings import Settings
from r4_common.urls import is_web_url, url_key
from r4_protobuf_entity.entry_pb2 import Entry

BELOW_CUT = "below the cut"
MUTED = "muted"
CLOSED = "already read or turned down"
REPEATED = "repeated"
# A newcomer must beat a candidate by this much, so that articles at the cut do not come and go with each click.
_INCUMBENT_BONUS = 0.1


@dataclass(frozen=True)
class Reader:
    profile: Profile | None
    preferences: Preferences
    closed: Set[str]
    candidates: Set[str]
    """Like `closed`, by `url_key`."""


@dataclass(frozen=True)
class Pick:
    entry: Entry
    points: float
    created_at: int
    published_at: int


@dataclass(frozen=True)
class Shortlist:
    picks: dict[str, Pick]
    """By `url_key`, best first."""
    dropped: dict[str, list[str]]


def shortlist(entries: Sequence[Entry], reader: Reader, size: int, settings: Settings, now: int) -> Shortlist:
    """Copies of one story at different addresses all stay, for rank to fold."""
    columns = EntryColumns(entries, now, settings.max_age_seconds)
    profile = reader.profile
    usable, dots = columns.cosines(profile.probes if profile else np.empty((0, columns.common_dimension), np.float32))
    if entries and not usable.any():
        raise R4Error(no_vector_advice(settings, profile))
    scores, interests = -columns.age_penalty, np.full(len(entries), NO_GROUP)
    if profile:
        scores, interests = scores + relevance(profile, dots), nearest_interest(profile, dots)

    index_of: dict[str, int] = {}
    dropped = defaultdict(list)
    for index, (entry, url) in enumerate(zip(entries, columns.urls, strict=True)):
        key = url_key(url)
        cause = _unwanted(entry, key, reader, settings)
        cause = cause or (TOO_OLD if columns.too_old[index] else None if usable[index] else NO_VECTOR)
        if cause or key in index_of:
            dropped[cause or REPEATED].append(url)
        else:
            index_of[key] = index

    keys, indices = list(index_of), np.array(list(index_of.values()), np.intp)
    feed_codes: dict[str, int] = {}
    feeds = np.array([feed_codes.setdefault(entries[index].feed_url, len(feed_codes)) for index in indices], np.intp)
    bonus = np.array([_INCUMBENT_BONUS * (key in reader.candidates) for key in keys], np.float32)
    points = as_points(scores)
    picks = {}
    for place in choose(scores[indices] + bonus, feeds, interests[indices], size):
        index = indices[place]
        times = int(columns.created_at[index]), int(columns.published_at[index])
        picks[keys[place]] = Pick(entries[index], float(points[index]), *times)
    if below := [columns.urls[index] for key, index in index_of.items() if key not in picks]:
        dropped[BELOW_CUT] = below
    return Shortlist(picks, dict(dropped))


def _unwanted(entry: Entry, key: str, reader: Reader, settings: Settings) -> str | None:
    if key in reader.closed:
        return CLOSED
    if not is_web_url(entry.url):
        return "without a web address"
    if reader.preferences.mute_cause(url=entry.url, feed_url=entry.feed_url, title=entry.title):
        return MUTED
    if settings.languages and language_file(entry.language, settings.languages) is None:
        return OTHER_LANGUAGE
    return None
