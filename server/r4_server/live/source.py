"""What rank asks of knowledge, answered from the store, and bounded so that it takes a fraction of a second."""

from collections.abc import Iterable, Sequence

from r4_common.batches import batches
from r4_common.preferences import Preferences
from r4_common.records import Activity, Article, Candidate, Impression, Placement
from r4_common.settings import Settings
from r4_knowledge.rules import candidates, config, evidence, freshness, preferences, readers
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row
from r4_knowledge.tables import CANDIDATES, IMPRESSIONS
from r4_server.live.articles import ArticleCache

MOST_CANDIDATES = 4000
_TOP_OF_THE_LIST = 500
_FIRST_PAGES = 200
_ROWS_PER_WRITE = 250


class StoreSource:
    def __init__(self, scope: Scope, articles: ArticleCache) -> None:
        self._scope, self._articles = scope, articles
        self.settings: Settings = scope.settings
        self.reader = scope.reader

    def configs(self, wanted: Iterable[str], scope: str | None = None) -> dict[str, str]:
        return config.read(self._scope, scope or self._scope.source, wanted)

    def preferences(self) -> Preferences:
        return preferences.read(self._scope)

    def readers(self) -> list[str]:
        return readers.names(self._scope)

    def candidates(self) -> list[Candidate]:
        """Past the bound, prerank's best and the top of the list. The others keep their scores."""
        rows = self._highest("prerank_score", MOST_CANDIDATES)
        if len(rows) == MOST_CANDIDATES:
            rows |= self._highest("score", _TOP_OF_THE_LIST)
        # In the stage's order, so that ties fall the same way.
        oldest_first = sorted(rows.values(), key=lambda row: row["integer_id"])
        return evidence.candidates(self._scope, oldest_first, self._articles.with_vectors)

    def latest_impressions(self, reads: int, skips: int) -> list[Impression]:
        numbers = evidence.latest_impressions(self._scope, reads, skips)
        return evidence.numbered_impressions(self._scope, numbers, self._articles.with_vectors)

    def swept(self) -> list[Article]:
        return evidence.swept(self._scope, self._articles.with_vectors)

    def activity(self, since: int = 0) -> list[Activity]:
        scope = self._scope
        return evidence.activity(
            scope, scope.store.find(IMPRESSIONS, evidence.active_since(scope, since), evidence.ACTIVITY_COLUMNS)
        )

    def place(self, placements: Sequence[Placement], acts: int | None = None) -> None:
        """Unless the list is as new already, has become another program's, or was erased.

        Whatever decides the first pages is stored first, since a reader is waiting for those.
        """
        scope, store = self._scope, self._scope.store
        rows = candidates.placed_rows(scope, placements)
        with store.transaction():
            state = freshness.read(scope)
            if acts is None or state.model != scope.model or state.ranked_acts >= acts:
                return
            urgent = self._urgent(rows)
            store.amend(CANDIDATES, (row for row in rows if row["entry"] in urgent))
            freshness.note_ranking(scope, acts)
            ranking = freshness.read(scope).ranking
        for batch in batches((row for row in rows if row["entry"] not in urgent), _ROWS_PER_WRITE):
            with store.transaction():
                state = freshness.read(scope)
                # A later act's refresh stores them all.
                if state.ranking != ranking or state.is_stale:
                    return
                store.amend(CANDIDATES, batch)

    def _urgent(self, rows: Sequence[Row]) -> set[str]:
        """Those that are or were near the top, and those that join or leave the list or a story."""
        cut = min((row["score"] for row in rows[:_FIRST_PAGES] if row["score"]), default=0.0)
        columns = ["score", "ranked", "story", "dropped"]
        stored = self._scope.store.by(CANDIDATES, "entry", self._scope.own | {"closed": False}, columns)
        return {
            row["entry"]
            for row in rows
            if (old := stored.get(row["entry"]))
            and (max(old["score"], row["score"]) >= cut or any(old[name] != row[name] for name in columns[1:]))
        }

    def _highest(self, by: str, limit: int) -> dict[str, Row]:
        scope, columns = self._scope, ["integer_id", *evidence.CANDIDATE_COLUMNS]
        rows = scope.store.scan(CANDIDATES, scope.own | evidence.OPEN, columns, [f"-{by}"], limit)
        return {row["entry"]: row for row in rows}
