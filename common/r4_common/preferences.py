"""What a reader typed to steer the list: interests, mutes, feeds' priorities and freshness."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from r4_common import words
from r4_common.clock import DAY
from r4_common.urls import host_of

PreferenceKind = Literal[
    "interests", "muted_words", "muted_feeds", "muted_domains", "more_feeds", "less_feeds", "never_miss_feeds"
]
Priority = Literal["never_miss", "more", "normal", "less"]
KIND_OF_PRIORITY: dict[Priority, PreferenceKind] = {
    "never_miss": "never_miss_feeds",
    "more": "more_feeds",
    "less": "less_feeds",
}
FEED_KINDS: tuple[PreferenceKind, ...] = ("muted_feeds", *KIND_OF_PRIORITY.values())
"""The kinds whose values are addresses of followed feeds."""

Freshness = Literal["least", "less", "normal", "more", "most", "default"]
TIME_WEIGHT_OF: dict[Freshness, float] = {"least": 0.2, "less": 0.35, "normal": 0.5, "more": 0.65, "most": 0.8}

_SIGNS_BEFORE = tuple(".#@$€£[(")
_SIGNS_AFTER = tuple("%])")
NEVER_MISSED_FOR = 14 * DAY


@dataclass(frozen=True)
class Preferences:
    interests: list[str] = field(default_factory=list)
    muted_words: list[str] = field(default_factory=list)
    muted_feeds: list[str] = field(default_factory=list)
    muted_domains: list[str] = field(default_factory=list)
    # Feed addresses. A feed is in at most one of the three, and a mute overrules them.
    more_feeds: list[str] = field(default_factory=list)
    less_feeds: list[str] = field(default_factory=list)
    never_miss_feeds: list[str] = field(default_factory=list)
    freshness: Freshness = "default"
    """The default is the server's value of `keys.TIME_WEIGHT`."""

    def priorities(self) -> dict[str, Priority]:
        """By address, of the feeds whose priority is not normal."""
        return {url: priority for priority, kind in KIND_OF_PRIORITY.items() for url in getattr(self, kind)}

    def mute_cause(self, *, url: str, feed_url: str, title: str) -> str | None:
        """Says which mute hides an article. Words are matched as search does, in the title, which every stage has."""
        if feed_url in self.muted_feeds:
            return "its feed is muted"
        if self.muted_domains:
            host = "." + host_of(url)
            for domain in self.muted_domains:
                if host.endswith("." + domain):
                    return f"the domain {domain} is muted"
        if self.muted_words and (word := self._muted_word(title)):
            return f"the word “{word}” is muted"
        return None

    def _muted_word(self, title: str) -> str | None:
        text = words.terms_in(title)
        for first in ("", *(term for terms in text for term in terms)):
            for word, phrase, literal in self._by_first_term.get(first, ()):
                if (not phrase or words.places(phrase, text)) and literal in words.folded(title):
                    return word
        return None

    @cached_property
    def _by_first_term(self) -> dict[str, list[tuple[str, words.Phrase, str]]]:
        mutes = defaultdict(list)
        for word in filter(words.folded, self.muted_words):
            phrase, literal = word_mute(word)
            mutes[phrase[0] if phrase else ""].append((word, phrase, literal))
        return mutes


def word_mute(typed: str) -> tuple[words.Phrase, str]:
    """The words that a title must hold, and what it must hold to the letter: ".net" is not "net", ":-)" is no word."""
    phrase = words.phrase(typed)
    signs_count = not phrase or typed.startswith(_SIGNS_BEFORE) or typed.endswith(_SIGNS_AFTER)
    return phrase, words.folded(typed) if signs_count else ""
