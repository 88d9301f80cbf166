"""Stored JSON objects name their format, so that an older release never misreads a newer one's."""

import json
from typing import Any

from r4_common.errors import R4Error


def parse_versioned(text: str | None, newest: int, what: str) -> dict[str, Any] | None:
    """None for a missing or damaged value, which its writer can derive again."""
    try:
        stored = json.loads(text or "")
        is_newer = stored["format"] > newest
    except (ValueError, KeyError, TypeError):
        return None
    if is_newer:
        raise R4Error(f"{what} has format {stored['format']}, and this release reads up to {newest}. Upgrade R4.")
    return dict(stored)
