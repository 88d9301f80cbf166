"""The articles of a reader's last refresh, kept for the next: loading them is half of the work."""

from collections.abc import Sequence

from r4_common import clock
from r4_common.records import Article
from r4_knowledge.rules import encoding, versions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row

_SECONDS_KEPT = 1800
_RANKED_BY = ("id", "title", "summary", "keywords", "published_at", "created_at", "undated", "reading_seconds")


class ArticleCache:
    def __init__(self) -> None:
        self._made_at = clock.now()
        self._articles: dict[tuple[str, str], Article] = {}

    @property
    def is_expired(self) -> bool:
        return not 0 <= clock.now() - self._made_at < _SECONDS_KEPT

    def with_vectors(self, scope: Scope, rows: Sequence[Row]) -> list[tuple[Row, Article]]:
        """Like `encoding.with_vectors`, with only what rank reads. A vector that was missing is asked for again."""
        known = self._articles
        new = [row for row in rows if (row["entry"], row["feed_url"]) not in known]
        for row, told in versions.told(scope, new, _RANKED_BY):
            known[row["entry"], row["feed_url"]] = Article(row["url"], feed_url=row["feed_url"], **told)
        pairs = [(row, article) for row in rows if (article := known.get((row["entry"], row["feed_url"])))]
        return encoding.add_vectors(scope, pairs)
