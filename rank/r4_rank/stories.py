"""Finds the articles that tell the same story."""

import re

import numpy as np

from r4_common.clock import DAY
from r4_common.urls import host_of
from r4_rank.catalog import Catalog
from r4_rank.timeline import Ints

MOST_COMPARED = 5000
_ROWS_PER_PRODUCT = 500
_SAME_STORY_COSINE = 0.86
_SAME_TITLE_COSINE = 0.6
_SHORTEST_TELLING_TITLE = 20
_STORY_SPAN = 3 * DAY


def leads(catalog: Catalog, rows: Ints) -> Ints:
    """For each of `rows`, the place of the first that tells its story: its own, if it leads.

    A source does not repeat itself, so two articles of one feed and host are never one story.
    """
    lead_of = np.arange(len(rows))
    rows = rows[:MOST_COMPARED]
    articles = [catalog.articles[row] for row in rows.tolist()]
    sources = _codes([f"{article.feed_url} {host_of(article.url)}" for article in articles])
    titles = _codes([_bare(article.title) or article.url for article in articles])
    # Two posts that say no more than "Photo" have the same vector, whatever they show.
    says_enough = [
        article.page_vector is not None or bool(_bare(article.title + article.summary[:99])) for article in articles
    ]
    vectors, born = catalog.vectors[rows] * np.array(says_enough, bool)[:, None], catalog.born[rows]
    for start in range(0, len(rows), _ROWS_PER_PRODUCT):
        end = start + _ROWS_PER_PRODUCT
        cosines = vectors[start:end] @ vectors[:end].T
        for offset in np.flatnonzero(np.tril(cosines >= _SAME_TITLE_COSINE, start - 1).any(axis=1)).tolist():
            place = start + offset
            least = np.where(titles[:place] == titles[place], _SAME_TITLE_COSINE, _SAME_STORY_COSINE)
            is_same = (cosines[offset, :place] >= least) & (abs(born[:place] - born[place]) <= _STORY_SPAN)
            is_same &= (sources[:place] != sources[place]) & (lead_of[:place] == np.arange(place))
            if is_same.any():
                lead_of[place] = is_same.argmax()
    return lead_of


def _bare(text: str) -> str:
    """Empty for a text so short that two stories may share it."""
    letters = re.sub(r"\W+", "", text.casefold())
    return letters if len(letters.encode(errors="replace")) >= _SHORTEST_TELLING_TITLE else ""


def _codes(names: list[str]) -> Ints:
    code_of: dict[str, int] = {}
    return np.array([code_of.setdefault(name, len(code_of)) for name in names], np.int64)
