"""What the stages ask of knowledge, whichever server answers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, Self

from r4_common.knowledge.connection import Connection
from r4_common.knowledge.upstream_records import Row
from r4_common.preferences import Preferences
from r4_common.records import (
    Activity,
    Article,
    Candidate,
    CrawlJob,
    CrawlResult,
    Extraction,
    Feed,
    Impression,
    Login,
    Placement,
    Poll,
    RawPage,
    StageReport,
    TextToEncode,
    VectorKind,
)
from r4_common.settings import Channel, Settings
from r4_common.vectors import Floats


class Knowledge(Protocol):
    connection: Connection
    settings: Settings
    reader: str
    source: str

    def readers(self) -> list[Self]:
        """A client for each reader."""

    def together(self, readers: Sequence[Self]) -> list[Self]:
        """Clients for a look at their gates: what one of them asks is fetched for all, once."""

    def as_reader(self, reader: str) -> Self: ...

    def report(self, report: StageReport) -> None: ...

    def config(self, key: str, scope: str | None = None) -> str | None: ...

    def configs(self, wanted: Iterable[str], scope: str | None = None) -> dict[str, str]:
        """The keys that have a value. A failed read raises."""

    def set_configs(self, values: Mapping[str, str | int], scope: str | None = None) -> None:
        """Writes in the order given."""

    def last_sync_time(self, channel: Channel, model_name: str) -> int: ...

    def set_last_sync_time(self, channel: Channel, model_name: str, moment: int) -> None: ...

    def record_drops(self, stage: str, urls_by_cause: Mapping[str, Sequence[str]]) -> None:
        """Replaces what `r4 why` knows of a stage's drops. A cause completes "Dropped by prerank: ..."."""

    def preferences(self) -> Preferences: ...

    def feed_urls(self) -> list[str]: ...

    def attach_feeds(self, feeds: Iterable[Row]) -> None:
        """Subscribes to a provider's feeds, given with the contract's field names. Sync does not poll them."""

    def detach_feeds(self, urls: Iterable[str]) -> None: ...

    def polled_feeds(self) -> list[Feed]:
        """The feeds that any reader added, due or not."""

    def feed_logins(self) -> dict[str, Login]: ...

    def addresses(self, poll: Poll) -> list[str]:
        """For each item, the address of the stored article that it is, or else a free one."""

    def record_polls(self, polls: Iterable[Poll]) -> int:
        """Returns how many articles were new. It stores each poll's items before it takes the next poll."""

    def unpackaged(self, limit: int) -> list[Article]:
        """Articles, once for each feed that lists them, that no package of the configured encoder holds."""

    def mark_packaged(self, articles: Iterable[Article]) -> None: ...

    def mark_unpackaged(self, since: int, until: int) -> None:
        """Takes back the marks of that time."""

    def prune(self) -> int:
        """Applies retention, and returns how many articles went."""

    def texts_to_encode(self) -> list[TextToEncode]:
        """Of this reader's candidates and impressions, the texts that have no vector yet."""

    def has_new_text(self) -> bool:
        """Whether there are any such."""

    def save_vectors(self, kind: VectorKind, vector_by_url: Mapping[str, Floats]) -> None: ...

    def candidate_scores(self) -> dict[str, float | None]:
        """Each candidate's prerank score by address. None marks one that has to be added again."""

    def add_candidates(self, scored: Iterable[tuple[Article, float]]) -> None: ...

    def rescore_candidates(self, score_by_url: Mapping[str, float]) -> None: ...

    def remove_candidates(self, urls: Iterable[str]) -> None: ...

    def candidates(self) -> list[Candidate]:
        """Those that the reader has not read, starred or turned down."""

    def swept(self) -> list[Article]:
        """The latest articles that the reader marked read without reading them."""

    def place(self, placements: Sequence[Placement], acts: int | None = None) -> None:
        """Stores rank's verdicts. Given `keys.ACTS` as it stood before rank read, later acts reorder the list."""

    def crawl_jobs(self, limit: int) -> list[CrawlJob]:
        """Any reader's candidates whose page is due, best first. A run by hand also gets those that wait."""

    def save_crawled(self, results: Iterable[CrawlResult]) -> None: ...

    def raw_pages(self, limit: int) -> list[RawPage]:
        """Pages that wait for the extractor. Each stays here until `save_extracted` names it."""

    def save_extracted(self, extractions: Iterable[Extraction]) -> None: ...

    def impressions(self, source: str | None = None) -> list[Impression]:
        """This reader's, under another source if one is named (`wise`, `library`)."""

    def latest_impressions(self, reads: int, skips: int) -> list[Impression]:
        """At least that many that were acted on and that were only shown. Their cost has a bound."""

    def closed_urls(self) -> set[str]:
        """What this reader read, starred or turned down."""

    def activity(self, since: int = 0) -> list[Activity]:
        """Every reader's impressions that changed at or after `since`."""
