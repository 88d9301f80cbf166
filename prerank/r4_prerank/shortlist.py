"""Prerank's core: which recalled entries become candidates, and why the others do not."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from r4_common.errors import R4Error
from r4_common.preferences import Preferences
from r4_common.profile import Profile
from r4_common.settings import Settings
from r4_common.urls import is_web_url, url_key
from r4_prerank.copies import surplus_copies
from r4_protobuf_entity.entry_pb2 import Entry
from r4_recall.entry_columns import (
    BELOW_CUT,
    CLOSED,
    NO_VECTOR,
    OTHER_LANGUAGE,
    TOO_OLD,
    EntryColumns,
    Fields,
    no_vector_advice,
)
from r4_recall.files import language_file
from r4_recall.selection import appraise, as_points, best_first, choose, head_start

MUTED = "muted"
SURPLUS_COPY = "one of many copies of a story"
REPEATED = "repeated"
# A newcomer must beat a candidate by this much, so that articles at the cut do not come and go with each click.
_INCUMBENT_BONUS = 0.1


@dataclass(frozen=True)
class Reader:
    profile: Profile | None
    preferences: Preferences
    also_read: Set[str]
    """The addresses that recall took from the crowd."""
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
    """A few copies of one story stay, for rank to fold. Further ones get only the places that nothing else wants."""
    columns = EntryColumns(Fields.of(entries), now, settings.max_age_seconds, now)
    profile = reader.profile
    usable, dots = columns.cosines(columns.probes_of(profile))
    if entries and not usable.any():
        raise R4Error(no_vector_advice(settings, profile))
    also_read = np.array([url in reader.also_read for url in columns.urls], bool)
    scores, sources = appraise(profile, dots, columns.age_penalty, also_read)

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

    key_of = {index: key for key, index in index_of.items()}
    never_missed = set(reader.preferences.never_miss_feeds)
    standing = scores + head_start(
        np.array([entry.feed_url in never_missed for entry in entries], bool), columns.age_penalty
    )
    standing[[index for key, index in index_of.items() if key in reader.candidates]] += _INCUMBENT_BONUS
    ordered = [index for index in best_first(standing).tolist() if index in key_of]
    surplus = surplus_copies(entries, ordered)
    distinct = np.array([index for index in ordered if index not in surplus], np.intp)
    feed_codes: dict[str, int] = {}
    feeds = np.array([feed_codes.setdefault(entries[index].feed_url, len(feed_codes)) for index in distinct], np.intp)
    chosen = distinct[choose(standing[distinct], feeds, sources[distinct], size)].tolist()
    chosen += [index for index in ordered if index in surplus][: size - len(chosen)]

    points, created_at, published_at = as_points(scores), columns.created_at, columns.published_at
    picks = {
        key_of[index]: Pick(entries[index], float(points[index]), int(created_at[index]), int(published_at[index]))
        for index in chosen
    }
    for index, key in key_of.items():
        if key not in picks:
            dropped[SURPLUS_COPY if index in surplus else BELOW_CUT].append(columns.urls[index])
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
