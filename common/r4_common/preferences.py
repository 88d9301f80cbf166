"""What a reader typed to steer the list: interests and mutes."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from r4_common.text import UNSPACED_SCRIPTS
from r4_common.urls import host_of

PreferenceKind = Literal["interests", "muted_words", "muted_feeds", "muted_domains"]
_LETTER = f"[^\\W{UNSPACED_SCRIPTS}]"


@dataclass(frozen=True)
class Preferences:
    interests: list[str] = field(default_factory=list)
    muted_words: list[str] = field(default_factory=list)
    muted_feeds: list[str] = field(default_factory=list)
    muted_domains: list[str] = field(default_factory=list)

    def mute_cause(self, *, url: str, feed_url: str, title: str) -> str | None:
        """Says which mute hides an article. Words are matched in the title, which every stage has."""
        if feed_url in self.muted_feeds:
            return "its feed is muted"
        if self.muted_domains:
            host = "." + host_of(url)
            for domain in self.muted_domains:
                if host.endswith("." + domain):
                    return f"the domain {domain} is muted"
        if self.muted_words and (match := self._muted_word.search(title.casefold())):
            return f"the word “{match[0]}” is muted"
        return None

    @cached_property
    def _muted_word(self) -> re.Pattern[str]:
        return re.compile("|".join(_whole_word(word.casefold()) for word in self.muted_words))


def _whole_word(word: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return before + re.escape(word) + after
