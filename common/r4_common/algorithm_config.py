"""How many articles recall and prerank keep. `algorithm.config` only seeds the config keys that are missing."""

import json
from typing import Any

import numpy as np

from r4_common import keys
from r4_common.errors import R4Error
from r4_common.knowledge import Knowledge
from r4_common.profile import PROFILE_KEYS
from r4_common.profile.stored import user_embedding_text
from r4_common.settings import Settings

RECALL_SIZE = "recall_item_num"
PRERANK_SIZE = "prerank_item_num"
MAX_ITEM_NUM = 100_000
MAX_CONFIG_BYTES = 2**20
DEFAULT_SIZE = {RECALL_SIZE: 10_000, PRERANK_SIZE: 3_000}


def size_and_profile(knowledge: Knowledge, size_key: str) -> list[str | None]:
    """What a gate compares. Seeding does not change it."""
    wanted = [size_key, *PROFILE_KEYS]
    values = _seeds(knowledge.settings) | knowledge.configs(wanted)
    return [values.get(key) for key in wanted]


def seeded_size(knowledge: Knowledge, size_key: str) -> int:
    """Stores the file's value for each key that has none, and returns the size in force."""
    seeds = _seeds(knowledge.settings)
    stored = knowledge.configs({size_key, *seeds})
    if missing := {key: value for key, value in seeds.items() if key not in stored}:
        knowledge.set_configs(missing)
    value = (seeds | stored).get(size_key, "0")
    # Upstream's programs store 0 when they find no file.
    return _size(value, f"The config key {knowledge.source}/{size_key}") or DEFAULT_SIZE[size_key]


def _size(value: object, where: str) -> int:
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal() or float(digits) > MAX_ITEM_NUM:
        raise R4Error(f"{where} is {str(value)[:40]!r}. Set it to a whole number up to {MAX_ITEM_NUM}.")
    return int(digits)


def _seeds(settings: Settings) -> dict[str, str]:
    path = settings.algorithm_config
    # Upstream's charts name a folder that exists only in upstream's images.
    if path is None or not path.exists():
        return {}
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise R4Error(f"{path} is larger than {MAX_CONFIG_BYTES >> 20} MB. Check ALGORITHM_FILE_CONFIG_PATH.")
    try:
        config: dict[str, Any] = json.loads(path.read_bytes())
        embedding = np.array(config.get("embedding") or [], np.float32)
        if embedding.ndim != 1 or not np.isfinite(embedding).all():
            raise ValueError("embedding is not a list of numbers")
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise R4Error(
            f"{path} cannot be read ({error}). Make it a JSON object with {RECALL_SIZE}, {PRERANK_SIZE}"
            " and, if you wish, a list of numbers as embedding."
        ) from error
    seeds = {key: str(_size(config[key], f"{key} in {path}")) for key in DEFAULT_SIZE if config.get(key) is not None}
    if embedding.any():
        seeds[keys.USER_EMBEDDING] = user_embedding_text(embedding, 0)
    return seeds
