"""The profile as a config value, which any server can keep, beside upstream's single `user_embedding`."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, Protocol

import numpy as np

from r4_common import keys, vectors
from r4_common.formats.versioned import VersionedJson
from r4_common.preferences import Preferences
from r4_common.profile.taste import Interest, Profile, ReadArticle
from r4_common.settings import Settings
from r4_common.vectors import Floats

PROFILE_KEY = "r4_profile"
INTERIM_KEY = "r4_interim_interests"
"""Typed interests that the server gave a vector before the embedding stage could. Each key has one writer."""
PROFILE_KEYS = (PROFILE_KEY, keys.USER_EMBEDDING, INTERIM_KEY)
_JSON = VersionedJson(1)
_SHORTEST_PLACEHOLDER = 64


class ProfileSource(Protocol):
    """The part of `Knowledge` that a profile is read from."""

    @property
    def settings(self) -> Settings: ...

    def configs(self, wanted: Iterable[str], scope: str | None = None) -> dict[str, str]: ...

    def preferences(self) -> Preferences: ...


def load_profile(source: ProfileSource) -> Profile | None:
    """None when nothing is known of the reader in the space of the configured encoder."""
    values = source.configs(PROFILE_KEYS)
    profile = _learnt(values, source.settings)
    if not (interim := _interim(values, source.settings)):
        return profile
    profile = profile or Profile([])
    lacking = set(source.preferences().interests) - {item.label for item in profile.interests if item.kind == "typed"}
    interim = [item for item in interim if item.label in lacking and _fits(profile, item.vector)]
    profile = replace(profile, interests=[*interim, *profile.interests])
    return profile if profile.probes.size else None


def load_learnt_profile(source: ProfileSource) -> Profile | None:
    """As the embedding stage left it."""
    return _learnt(source.configs(PROFILE_KEYS), source.settings)


def load_interim_interests(source: ProfileSource) -> list[Interest]:
    return _interim(source.configs([INTERIM_KEY]), source.settings)


def _learnt(values: Mapping[str, str], settings: Settings) -> Profile | None:
    single = values.get(keys.USER_EMBEDDING, "")
    profile, is_covered = Profile([]), False
    if stored := _JSON.loads(values.get(PROFILE_KEY), "The stored profile"):
        if stored["encoder"] != settings.model_name:
            return None
        profile, is_covered = _parsed(stored), zlib.crc32(single.encode()) in stored["covers"]
    inherited = None if is_covered else parse_user_embedding(single)
    if inherited is not None and _fits(profile, inherited):
        profile = replace(profile, interests=[*profile.interests, Interest("", 1.0, inherited, "inherited")])
    return profile if profile.probes.size else None


def _interim(values: Mapping[str, str], settings: Settings) -> list[Interest]:
    stored = _JSON.loads(values.get(INTERIM_KEY), "The record of new interests")
    return _parsed(stored).interests if stored and stored["encoder"] == settings.model_name else []


def _fits(profile: Profile, vector: Floats) -> bool:
    return not profile.probes.size or profile.probes.shape[1] == len(vector)


def _parsed(stored: Mapping[str, Any]) -> Profile:
    return Profile(
        [
            Interest(
                **row
                | {"vector": vectors.from_text(row["vector"])}
                | {"articles": [ReadArticle(**article) for article in row["articles"]]}
            )
            for row in stored["interests"]
        ],
        [(weight, vectors.from_text(text)) for weight, text in stored["horizons"]],
        [vectors.from_text(text) for text in stored["dislikes"]],
    )


def profile_text(profile: Profile, model_name: str, covers: Iterable[str] = ()) -> str:
    """`covers` are the values of `user_embedding` that this profile makes redundant."""
    stored = {
        "encoder": model_name,
        "covers": [zlib.crc32(text.encode()) for text in covers],
        "interests": [asdict(item) | {"vector": vectors.to_text(item.vector)} for item in profile.interests],
        "horizons": [(weight, vectors.to_text(vector)) for weight, vector in profile.horizons],
        "dislikes": [vectors.to_text(vector) for vector in profile.dislikes],
    }
    return _JSON.dumps(stored)


def parse_user_embedding(text: str) -> Floats | None:
    """A unit vector from `v1;...;vn;<time>`. A malformed, zero or placeholder one counts as missing."""
    try:
        vector = np.array(text.split(";")[:-1], np.float32)
    except ValueError:
        return None
    # Upstream's programs seed it with uniform noise, which no encoder gives.
    is_placeholder = len(vector) >= _SHORTEST_PLACEHOLDER and (vector > 0).all()
    return vectors.unit(vector) if vector.any() and np.isfinite(vector).all() and not is_placeholder else None


def user_embedding_text(vector: Floats, now: int) -> str:
    return ";".join([*(f"{value:.6f}" for value in vector), str(now)])
