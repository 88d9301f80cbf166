"""What one reader asks of a scan."""

import zlib
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from r4_common import vectors
from r4_common.algorithm_config import RECALL_SIZE, seeded_size
from r4_common.clock import DAY
from r4_common.knowledge import Knowledge
from r4_common.profile import Profile, load_profile
from r4_recall.files import recall_folder, recall_paths
from r4_recall.result import LastResult
from r4_recall.state import ScanState, load_state

VERSION_KEY = "RECALL_VERSION"
_LEAST_COSINE_OF_A_KNOWN_INTEREST = 0.9
_SHARE_READ_BEFORE_A_REFILL = 0.1


@dataclass(frozen=True)
class Request:
    folder: Path
    size: int
    feed_urls: list[str]
    never_missed: list[str]
    """Some of `feed_urls`."""
    closed_urls: set[str]
    profile: Profile | None
    also_read: list[str]
    last_result: LastResult
    state: ScanState
    """Lists no packages if all are to be read."""


def read_request(knowledge: Knowledge, also_read: list[str], now: int, force: bool) -> Request:
    settings = knowledge.settings
    folder = recall_folder(settings, knowledge.reader)
    size = seeded_size(knowledge, RECALL_SIZE)
    profile = load_profile(knowledge)
    preferences = knowledge.preferences()
    feed_urls = sorted(set(knowledge.feed_urls()) - set(preferences.muted_feeds))
    never_missed = sorted(set(feed_urls) & set(preferences.never_miss_feeds))
    closed_urls = knowledge.closed_urls()
    is_new_version = bool(settings.recall_version) and knowledge.config(VERSION_KEY) != settings.recall_version

    dimension = profile.probes.shape[1] if profile else 0
    entry_rules = (size, feed_urls, dimension, settings.model_name, settings.languages, settings.max_age_seconds)
    closed = sorted(zlib.crc32(url.encode()) for url in closed_urls)
    state = ScanState(
        sha256(repr((*entry_rules, *never_missed)).encode()).hexdigest(),
        interests=[vectors.to_text(interest.vector) for interest in (profile.interests if profile else ())],
        also_read=also_read,
        closed=closed,
        closed_at_last_search=len(closed),
        searched_at=now,
    )
    last = load_state(folder)
    expired_before = now - settings.retention_days * DAY if settings.retention_days else 0
    last_result = LastResult([] if is_new_version else recall_paths(folder), settings.model_name, expired_before)
    # Only a full reading shows which expired articles have lost their package, and it fills their places.
    sweep_is_due = last_result.holds_expired and last is not None and now - last.searched_at >= DAY
    starts_afresh = force or is_new_version or last_result.is_damaged or sweep_is_due
    if last and not starts_afresh and not _may_want_what_was_cut(state, last, size):
        state = replace(last, closed=closed)
    return Request(folder, size, feed_urls, never_missed, closed_urls, profile, also_read, last_result, state)


def _may_want_what_was_cut(present: ScanState, last: ScanState, size: int) -> bool:
    """Then every package is read again. A profile that only drifts rescores what was kept."""
    return (
        present.rules != last.rules
        or _has_new_interest(present, last)
        or not set(present.also_read) <= set(last.also_read)
        or not set(last.closed) <= set(present.closed)
        or len(present.closed) - last.closed_at_last_search > size * _SHARE_READ_BEFORE_A_REFILL
    )


def _has_new_interest(present: ScanState, last: ScanState) -> bool:
    if not present.interests or not last.interests:
        return present.interests != last.interests
    interests, known = (np.array([vectors.from_text(text) for text in each.interests]) for each in (present, last))
    return bool((interests @ known.T).max(axis=1).min() < _LEAST_COSINE_OF_A_KNOWN_INTEREST)
