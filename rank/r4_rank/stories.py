"""Finds the articles that tell the same story."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from r4_common.clock import DAY
from r4_common.records import Article
from r4_common.urls import host_of
from r4_common.vectors import Floats
from r4_rank.catalog import Catalog
from r4_rank.evidence import Evidence, evidence_in
from r4_rank.keywords import headline, keywords, keywords_of, telling
from r4_rank.series import tell_apart
from r4_rank.timeline import Ints

MOST_COMPARED = 5000
_ROWS_PER_PRODUCT = 500
_STORY_SPAN = 3 * DAY
_LEAST_COSINE = 0.45
_LEAST_CLOSENESS = 0.35
_LEAST_SUBSTANCE = 0.5
_MOST_TRIED = 8
_WORD_WEIGHT = 0.6
_SAME_STORY = 0.7
_LEAST_OVERLAP = 0.1
# Two languages share only names and numbers, and their vectors lie further apart.
_SAME_STORY_ACROSS_LANGUAGES = 0.52
_SAME_BY_VECTORS = 0.6
_COPY_CLOSENESS = 0.9


def leads(catalog: Catalog, rows: Ints) -> Ints:
    """For each of `rows`, the place of the first that tells its story: its own, if it leads."""
    lead_of = np.arange(len(rows))
    evidence, articles = evidence_in(catalog), catalog.articles
    for place, earlier, closeness in _shortlists(catalog, evidence, rows[:MOST_COMPARED]):
        row = int(rows[place])
        for other, close in zip(earlier[:_MOST_TRIED].tolist(), closeness.tolist(), strict=False):
            # It may join a story through any article of it, but must be near the lead too, or stories would drift.
            lead = int(lead_of[other])
            ours, theirs = articles[row], [articles[rows[each]] for each in {other, lead}]
            if (
                (lead == other or lead in earlier)
                and not any(_share_a_source(ours, each) for each in theirs)
                and _are_alike(evidence, articles, row, int(rows[other]), close)
                and not any(tell_apart(ours.title, ours.summary, each.title, each.summary) for each in theirs)
            ):
                lead_of[place] = lead
                break
    return lead_of


def _shortlists(catalog: Catalog, evidence: Evidence, rows: Ints) -> Iterator[tuple[int, Ints, Floats]]:
    """A place, and the earlier places whose vectors and dates are near its own, the closest first."""
    # Two posts that say no more than "Photo" have the same vector, whatever they show.
    vectors = evidence.vectors[rows] * (evidence.substance[rows, None] >= _LEAST_SUBSTANCE)
    born = catalog.born[rows]
    for start in range(0, len(rows), _ROWS_PER_PRODUCT):
        end = start + _ROWS_PER_PRODUCT
        cosines = vectors[start:end] @ vectors[:end].T
        places, earlier = np.divmod(np.flatnonzero(cosines >= _LEAST_COSINE), cosines.shape[1])
        places += start
        is_timely = (earlier < places) & (abs(born[places] - born[earlier]) <= _STORY_SPAN)
        places, earlier = places[is_timely], earlier[is_timely]
        closeness = evidence.closeness(rows[places], rows[earlier], cosines[places - start, earlier])
        kept = np.flatnonzero(closeness >= _LEAST_CLOSENESS)
        kept = kept[np.lexsort((-closeness[kept], places[kept]))]
        for pairs in np.split(kept, np.flatnonzero(np.diff(places[kept])) + 1) if len(kept) else ():
            yield int(places[pairs[0]]), earlier[pairs], closeness[pairs]


def _are_alike(evidence: Evidence, articles: Sequence[Article], row: int, other: int, closeness: float) -> bool:
    overlap = evidence.overlap(row, other)
    substance = math.sqrt(evidence.substance[row] * evidence.substance[other])
    is_one_language = evidence.languages[row] == evidence.languages[other]
    # In one language the words must agree too, so being short is less cause for doubt.
    trust = evidence.sharpness * (math.sqrt(substance) if is_one_language else substance)
    score = trust * closeness + _WORD_WEIGHT * overlap
    if not is_one_language:
        if overlap:
            return score >= _SAME_STORY_ACROSS_LANGUAGES
        return score >= _SAME_BY_VECTORS and not evidence.needs_words(row, other)
    if closeness >= _COPY_CLOSENESS:
        return True
    one, another = articles[row], articles[other]
    is_near = score >= _SAME_STORY and overlap >= _LEAST_OVERLAP
    return is_near and _is_told_in(one, another) and _is_told_in(another, one)


def _is_told_in(article: Article, other: Article) -> bool:
    """Whether a word of its title is in the other. A digest that only opens with a story has a title of its own."""
    return not telling(keywords(headline(article.title))).isdisjoint(keywords_of(other))


def _share_a_source(one: Article, other: Article) -> bool:
    """A source does not repeat itself. One feed may gather many, so the host counts too."""
    return one.feed_url == other.feed_url and host_of(one.url) == host_of(other.url)
