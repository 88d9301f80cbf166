"""What one reader asks of a scan."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from r4_common import vectors
from r4_common.algorithm_config import RECALL_SIZE, seeded_size
from r4_common.knowledge import Knowledge
from r4_common.profile import Profile, load_profile
from r4_common.recall_files import recall_folder
from r4_recall.state import ScanState, load_state

VERSION_KEY = "RECALL_VERSION"
_LEAST_COSINE_OF_A_KNOWN_INTEREST = 0.9


@dataclass(frozen=True)
class Request:
    folder: Path
    size: int
    feed_urls: list[str]
    profile: Profile | None
    keeps_last_result: bool
    state: ScanState
    """Lists no packages if all are to be read."""


def read_request(knowledge: Knowledge, force: bool) -> Request:
    settings = knowledge.settings
    folder = recall_folder(settings, knowledge.reader)
    size = seeded_size(knowledge, RECALL_SIZE)
    profile = load_profile(knowledge)
    feed_urls = sorted(set(knowledge.feed_urls()) - set(knowledge.preferences().muted_feeds))
    is_new_version = bool(settings.recall_version) and knowledge.config(VERSION_KEY) != settings.recall_version

    dimension = profile.probes.shape[1] if profile else 0
    entry_rules = (size, feed_urls, dimension, settings.model_name, settings.languages, settings.max_age_seconds)
    rules = sha256(repr(entry_rules).encode()).hexdigest()
    interests = [interest.vector for interest in profile.interests] if profile else []
    state = load_state(folder)
    if force or is_new_version or state is None or state.rules != rules or _has_new_interest(interests, state):
        state = ScanState(rules, interests=[vectors.to_text(vector) for vector in interests])
    return Request(folder, size, feed_urls, profile, not is_new_version, state)


def _has_new_interest(interests: list[vectors.Floats], state: ScanState) -> bool:
    """A profile that drifts only rescores what was kept. A new subject may lie in what was cut."""
    known = [vectors.from_text(text) for text in state.interests]
    if not interests or not known:
        return bool(interests)
    return bool((np.array(interests) @ np.array(known).T).max(axis=1).min() < _LEAST_COSINE_OF_A_KNOWN_INTEREST)
