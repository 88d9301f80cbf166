"""The client for a server with only upstream's routes.

Where those routes cannot say or keep something, the answer is empty and the write is dropped.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Self

from r4_common import clock, keys
from r4_common.batches import batches
from r4_common.knowledge import upstream_records as records
from r4_common.knowledge.client import PAGE, Client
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
from r4_common.vectors import Floats

_FEW = 20
"""So many entries are quicker to fetch one by one than to find in the listings."""


class UpstreamKnowledge(Client):
    def readers(self) -> list[Self]:
        return [self]

    def together(self, readers: Sequence[Self]) -> list[Self]:
        return list(readers)

    def report(self, report: StageReport) -> None:
        pass

    def configs(self, wanted: Iterable[str], scope: str | None = None) -> dict[str, str]:
        values = {key: self._config(key, scope or self.source) for key in wanted}
        return {key: str(value) for key, value in values.items() if value not in (None, "")}

    def set_configs(self, values: Mapping[str, str | int], scope: str | None = None) -> None:
        for key, value in values.items():
            self.connection.send("POST", f"/config/{scope or self.source}/{key}", {"value": value})

    def record_drops(self, stage: str, urls_by_cause: Mapping[str, Sequence[str]]) -> None:
        pass

    def preferences(self) -> Preferences:
        return Preferences()

    def polled_feeds(self) -> list[Feed]:
        return []

    def feed_logins(self) -> dict[str, Login]:
        return {}

    def addresses(self, poll: Poll) -> list[str]:
        return []

    def record_polls(self, polls: Iterable[Poll]) -> int:
        return 0

    def unpackaged(self, limit: int) -> list[Article]:
        return []

    def mark_packaged(self, articles: Iterable[Article]) -> None:
        pass

    def mark_unpackaged(self, since: int, until: int) -> None:
        pass

    def prune(self) -> int:
        return 0

    def texts_to_encode(self) -> list[TextToEncode]:
        return []

    def has_new_text(self) -> bool:
        return False

    def save_vectors(self, kind: VectorKind, vector_by_url: Mapping[str, Floats]) -> None:
        pass

    def candidate_scores(self) -> dict[str, float | None]:
        scores: dict[str, float | None] = dict.fromkeys(self._entry_urls())
        return scores | {entry["url"]: records.prerank_score(row) for row, entry in self._rows_with_entries()}

    def add_candidates(self, scored: Iterable[tuple[Article, float]]) -> None:
        for batch in batches(scored, PAGE):
            entries = [records.new_entry(article, self.source) for article, _ in batch]
            id_of = {entry["url"]: records.id_of(entry) for entry in self.connection.send("POST", "/entry/", entries)}
            rows = (records.new_row(id_of[article.url], article, score, self.source) for article, score in batch)
            self._post("/algorithm/", rows)

    def rescore_candidates(self, score_by_url: Mapping[str, float]) -> None:
        if score_by_url:
            known = ((row, entry["url"]) for row, entry in self._rows_with_entries() if entry["url"] in score_by_url)
            self._post("/algorithm", [records.rescored_row(row, score_by_url[url]) for row, url in known])

    def remove_candidates(self, urls: Iterable[str]) -> None:
        for batch in batches(urls, PAGE):
            self.connection.send("DELETE", f"/entry/{self.source}", {"entry_urls": batch})

    def candidates(self) -> list[Candidate]:
        closed = self.closed_urls()
        return [records.candidate(row, entry) for row, entry in self._rows_with_entries() if entry["url"] not in closed]

    def swept(self) -> list[Article]:
        return []

    def place(self, placements: Sequence[Placement], acts: int | None = None) -> None:
        now = clock.now()
        best_first = sorted(placements, key=lambda placement: -placement.score)
        self._post("/algorithm", (records.ranked_row(placed, n, now) for n, placed in enumerate(best_first)))

    def crawl_jobs(self, limit: int) -> list[CrawlJob]:
        return [CrawlJob(entry["url"]) for entry in islice(self._uncrawled_entries(self.source), limit)]

    def save_crawled(self, results: Iterable[CrawlResult]) -> None:
        # Attempts cannot be counted here, so the first is the last.
        tried = (result for result in results if result.attempted)
        rows = ({"source": self.source, "url": page.url, "raw_content": page.html, "crawler": True} for page in tried)
        self._post("/entry/", rows, size=10)

    def raw_pages(self, limit: int) -> list[RawPage]:
        page = self.connection.get("/entry/", limit=50, crawler="true", extract="false", source=self.source)
        rows = (page["items"] or [])[:limit]
        return [RawPage(row["url"], row.get("raw_content") or "", row.get("title") or "") for row in rows]

    def save_extracted(self, extractions: Iterable[Extraction]) -> None:
        rows = ({"url": page.url, "full_content": page.html, "crawler": True, "extract": True} for page in extractions)
        self._post("/entry/", rows, size=50)

    def impressions(self, source: str | None = None) -> list[Impression]:
        rows = list(self._pages("/impression", source=source or self.source))
        entries = self._entries({row["entry_id"] for row in rows}, source or self.source)
        return [records.impression(row, entries.get(row["entry_id"], {})) for row in rows]

    def latest_impressions(self, reads: int, skips: int) -> list[Impression]:
        return self.impressions()

    def closed_urls(self) -> set[str]:
        entries = list(self._source_entries(self.source))
        if len(entries) < len(self._entry_urls()):
            entries += [entry for _, entry in self._rows_with_entries()]
        flagged = {entry["url"] for entry in entries if records.is_kept(entry)}
        return flagged | {impression.article.url for impression in self.impressions() if impression.closed}

    def activity(self, since: int = 0) -> list[Activity]:
        return []

    def _config(self, key: str, scope: str) -> Any:
        # Upstream's server keeps no revisions, so a checksum of the data stands in.
        if key == keys.FEEDBACK:
            return _checksum([records.reaction(row) for row in self._pages("/impression", source=scope)])
        if key == keys.SUBSCRIPTIONS:
            return _checksum(self.feed_urls())
        return self.connection.find(f"/config/{scope}/{key}")

    def _pages(self, path: str, **query: str) -> Iterator[Row]:
        offset = 0
        while True:
            page = self.connection.get(path, offset=offset, limit=PAGE, **query)
            page = page.get("data", page)  # algorithm rows come in a second envelope
            items = page["items"] or []
            yield from items
            offset += len(items)
            if not items or offset >= int(page["count"]):
                return

    def _entry_urls(self) -> list[str]:
        return list(self.connection.get(f"/entry/algorithm/{self.source}") or [])

    def _source_entries(self, source: str) -> Iterator[Row]:
        """All but those that wait for the extractor, whose listing cannot be paged."""
        yield from self._uncrawled_entries(source)
        yield from self._pages("/entry", source=source, extract="true", fields=records.ENTRY_FIELDS)

    def _uncrawled_entries(self, source: str) -> Iterator[Row]:
        return self._pages("/entry/", crawler="false", source=source)

    def _entries(self, ids: set[str], source: str) -> dict[str, Row]:
        listed = self._source_entries(source) if len(ids) > _FEW else ()
        entries = {records.id_of(entry): entry for entry in listed}
        for entry_id in ids - entries.keys():
            if entry := self.connection.find(f"/entry/{entry_id}"):
                entries[entry_id] = entry
        return entries

    def _rows_with_entries(self) -> list[tuple[Row, Row]]:
        # A creation that was retried may have left two rows for one entry. The ranked one stands.
        row_of: dict[str, Row] = {}
        for ranked in ("true", "false"):
            for row in self._pages("/algorithm", source=self.source, ranked=ranked):
                row_of.setdefault(row["entry"], row)
        entries = self._entries(set(row_of), self.source)
        return [(row, entries[entry_id]) for entry_id, row in row_of.items() if entry_id in entries]


def _checksum(items: list[str]) -> str | None:
    return str(zlib.crc32(json.dumps(sorted(items)).encode())) if items else None
