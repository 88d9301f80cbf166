"""Tells a feed's new items from those of its last poll before they are parsed, which is most of a poll's cost."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

MAX_ITEMS = 5000
MAX_ITEM_CHARACTERS = 4_000_000
MAX_ITEM_TAGS = 40_000


def is_oversized(source: str) -> bool:
    return len(source) > MAX_ITEM_CHARACTERS or source.count("<") > MAX_ITEM_TAGS


@dataclass
class Sifter:
    seen: Mapping[str, str]
    """The article's address for each fingerprint of the last poll."""
    base_url: str
    unchanged: dict[str, str] = field(default_factory=dict)
    past_limit: int = 0

    def unseen(self, sources: Sequence[str]) -> dict[int, str]:
        """Of items as the feed wrote them, the position and fingerprint of each that has to be parsed."""
        positions = list(range(len(sources)))
        # Feeds put their newest items at either end.
        del positions[MAX_ITEMS // 2 : -MAX_ITEMS // 2]
        positions = [position for position in positions if not is_oversized(sources[position])]
        self.past_limit = len(sources) - len(positions)
        fingerprints = {position: self._fingerprint(sources[position]) for position in positions}
        self.unchanged = {known: self.seen[known] for known in fingerprints.values() if known in self.seen}
        return {position: new for position, new in fingerprints.items() if new not in self.seen}

    def _fingerprint(self, source: str) -> str:
        return hashlib.sha256(f"{self.base_url}\n{source}".encode()).hexdigest()[:20]
