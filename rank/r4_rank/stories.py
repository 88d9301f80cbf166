"""Finds the articles that tell the same story."""

import re

import numpy as np
from numpy.typing import NDArray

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
    bare_titles = [_bare(article.title) for article in articles]
    titles = _codes([title or article.url for title, article in zip(bare_titles, articles, strict=True)])
    # Two posts that say no more than "Photo" have the same vector, whatever they show.
    says_enough = [
        article.page_vector is not None or bool(title or _bare(article.title + article.summary[:99]))
        for title, article in zip(bare_titles, articles, strict=True)
    ]
    vectors, born = catalog.vectors[rows] * np.array(says_enough, bool)[:, None], catalog.born[rows]
    alike: dict[int, NDArray[np.bool_]] = {}
    for start in range(0, len(rows), _ROWS_PER_PRODUCT):
        end = start + _ROWS_PER_PRODUCT
        cosines = vectors[start:end] @ vectors[:end].T
        has_its_title = titles[start:end, None] == titles[:end]
        is_alike = (cosines >= _SAME_STORY_COSINE) | (has_its_title & (cosines >= _SAME_TITLE_COSINE))
        is_alike[:, start:] = np.tril(is_alike[:, start:], -1)
        alike |= {start + at: is_alike[at, : start + at] for at in np.flatnonzero(is_alike.any(axis=1)).tolist()}

    # Parsing an address is slow, and few articles have a like one.
    is_involved = np.zeros(len(rows), bool)
    for place, earlier in alike.items():
        is_involved[:place] |= earlier
        is_involved[place] = True
    involved = zip(articles, is_involved.tolist(), strict=True)
    sources = _codes([f"{article.feed_url} {host_of(article.url)}" if wanted else "" for article, wanted in involved])
    for place, earlier in alike.items():
        is_same = earlier & (abs(born[:place] - born[place]) <= _STORY_SPAN)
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
