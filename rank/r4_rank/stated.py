"""How well articles match the interests that no impression shows, such as typed ones."""

import numpy as np

from r4_common.vectors import Floats, unit
from r4_rank.evidence import substance
from r4_rank.history import History
from r4_rank.timeline import Ints
from r4_rank.wording import share_found

_WITHOUT_WORDS = 0.85
_WORDS_PER_LIKENESS = 1.5
_MOST_FROM_WORDS = 0.25


def to_stated(history: History, rows: Ints, moment: int) -> Floats:
    """A column for each stated interest; zero for one that was typed later.

    A typed interest's words count as far as the vectors agree, since a word has several senses.
    """
    stated, catalog = history.stated, history.catalog
    if not stated:
        return np.empty((len(rows), 0), np.float32)
    is_known = np.array([interest.since < moment for interest in stated])
    is_typed = np.array([interest.kind == "typed" for interest in stated])
    centre = catalog.centre_of_newest(moment)
    centred = unit(np.array([interest.vector for interest in stated]) - centre)
    vectors = unit(catalog.vectors[rows] - centre) * catalog.has_vector[rows, None]
    likeness = np.asarray(vectors @ centred.T * is_known * catalog.scale(moment), np.float32)
    articles = [catalog.articles[row] for row in rows.tolist()]
    found = likeness * substance(articles)[:, None]
    for column in np.flatnonzero(is_typed).tolist():
        near = np.flatnonzero(likeness[:, column] > 0)
        shares = np.array([share_found(stated[column].label, articles[place]) for place in near.tolist()], np.float32)
        # A short text's vector is in doubt, but less so where its words agree.
        found[near, column] += shares * (likeness[near, column] - found[near, column])
        found[:, column] *= _WITHOUT_WORDS
        found[near, column] += shares * np.minimum(_WORDS_PER_LIKENESS * likeness[near, column], _MOST_FROM_WORDS)
    return found
