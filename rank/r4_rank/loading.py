"""What rank and train both fetch from knowledge, in the form that features are computed from."""

from collections.abc import Sequence, Sized
from typing import NamedTuple, Protocol

from r4_common.profile import load_profile
from r4_common.profile.stored import ProfileSource
from r4_common.records import Activity, Article, Candidate, Impression, Placement
from r4_rank.catalog import Catalog
from r4_rank.crowd import LONGEST_WINDOW
from r4_rank.history import History
from r4_rank.parameters import Parameters

LEAST_CROWD = 5
_LATEST_READS = 2000
_LATEST_SKIPS = 3000


class RankSource(ProfileSource, Protocol):
    """The part of `Knowledge` that ranking uses. The server offers it straight from its store, to follow an act."""

    @property
    def reader(self) -> str: ...

    def readers(self) -> Sized: ...

    def candidates(self) -> list[Candidate]: ...

    def latest_impressions(self, reads: int, skips: int) -> list[Impression]: ...

    def swept(self) -> list[Article]: ...

    def activity(self, since: int = 0) -> list[Activity]: ...

    def place(self, placements: Sequence[Placement], acts: int | None = None) -> None: ...


class Past(NamedTuple):
    impressions: Sequence[Impression]
    whole_since: int = 0
    """From when on no article that was passed over is left out."""


class Depth(NamedTuple):
    """How many articles of the past to read: acted on, and only shown."""

    reads: int
    skips: int


def recent_past(knowledge: RankSource, parameters: Parameters, depth: Depth | None = None) -> Past:
    """Habits are counted over three months at most, which the usual depth covers for all but the heaviest readers."""
    depth = depth or Depth(max(_LATEST_READS, parameters.long_term_reads), _LATEST_SKIPS)
    impressions = knowledge.latest_impressions(*depth)
    skips = sorted(min(seen.shown_at, default=seen.changed_at) for seen in impressions if not seen.closed)
    return Past(impressions, skips[-depth.skips] if len(skips) >= depth.skips else 0)


def load_history(knowledge: RankSource, past: Past, candidates: Sequence[Candidate]) -> History:
    articles = {article.url: article for article in knowledge.swept()}
    articles |= {impression.article.url: impression.article for impression in past.impressions}
    articles |= {candidate.article.url: candidate.article for candidate in candidates}
    dimension = knowledge.settings.embedding_dimension
    profile, typed = load_profile(knowledge), knowledge.preferences().interests
    # The profile holds a removed interest until the embedding stage has run.
    interests = [item for item in (profile.interests if profile else []) if item.kind != "typed" or item.label in typed]
    return History(Catalog(list(articles.values()), dimension), past.impressions, interests, past.whole_since)


def crowd_activity(knowledge: RankSource, since: int, now: int) -> list[Activity]:
    """Everyone's activity, as far back as features need it from `since` on. Empty unless several have read lately."""
    if len(knowledge.readers()) < LEAST_CROWD:
        return []
    activity = knowledge.activity(since - LONGEST_WINDOW)
    active = {item.reader for item in activity if item.opened_at >= now - LONGEST_WINDOW}
    return activity if len(active) >= LEAST_CROWD else []
