"""Rank's core: from a reader's history and candidates to the finished list."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from r4_common.clock import DAY
from r4_common.formats.neighbours import AlsoRead
from r4_common.preferences import Preferences
from r4_common.records import Article, Placement, Reason
from r4_common.vectors import Floats
from r4_rank.claims import follow_ups, is_backlog, is_ignored
from r4_rank.crowd import Crowd
from r4_rank.features import features
from r4_rank.history import History
from r4_rank.learner import Taught
from r4_rank.page import with_standings
from r4_rank.parameters import Parameters
from r4_rank.prior import prior_terms, total
from r4_rank.reasons import EXPLORATION, reasons
from r4_rank.scorer import Scorer
from r4_rank.similarity import Viewpoint
from r4_rank.stories import leads
from r4_rank.timeline import Ints
from r4_rank.variety import PAGE, VARIED_PLACES, Claims, Order, order_pages, vary
from r4_rank.wishes import granted, must_be_seen, wishes

ALREADY_READ = "you turned down or read the same story from another source"
_MOST_READS_COMPARED = 200
_LEAST_READS_TO_EXPLORE_FROM = 10
_EXPLORER_SHARE = 0.25
_MOST_WELCOME_SKIPS = 1
_UNWELCOME_LIKENESS = 0.35
# Keeps scores apart that the variety rules left equal.
_SCORE_STEP = 1e-9


@dataclass
class Ranking:
    """One reader's candidates, as rows of the history's catalog, at one moment."""

    history: History
    crowd: Crowd | None
    rows: Ints
    moment: int
    parameters: Parameters
    weights: Taught
    preferences: Preferences = field(default_factory=Preferences)

    def __post_init__(self) -> None:
        moments = np.full(len(self.rows), self.moment)
        self.features = features(self.history, self.crowd, self.rows, moments, self.parameters)
        self.features["feed_wish"] = wishes(self.preferences, self._articles)
        self.terms = prior_terms(self.features, self.weights.among_all, self.parameters)

    def scores(self, scorer: Scorer) -> Floats:
        """Those that decide on which page an article stands."""
        return granted(scorer.pool_scores(self.features, total(self.terms)), self.features)

    def arrange(self, scorer: Scorer, varied: int = VARIED_PLACES) -> tuple[Order, dict[int, int | None]]:
        """The list, and for each folded candidate its lead: None where that was read or turned down."""
        scores = self.scores(scorer)
        closed = self.history.closed
        read = closed.rows[closed.latest(self.moment, _MOST_READS_COMPARED)]
        best_first = np.argsort(-scores, kind="stable")
        read_then_best = np.concatenate([read, self.rows[best_first]])
        lead_places = leads(self.history.catalog, read_then_best)[len(read) :] - len(read)
        is_lead = lead_places == np.arange(len(scores))
        is_lead |= (lead_places < 0) & must_be_seen(self.features)[best_first]
        folded = {
            int(index): int(best_first[place]) if place >= 0 else None
            for index, place in zip(best_first[~is_lead], lead_places[~is_lead], strict=True)
        }
        kept = best_first[is_lead]
        feeds = self.history.catalog.feeds[self.rows[kept]]
        vectors = self._view.vectors[kept] * np.sqrt(self.history.catalog.scale(self.moment))
        order = vary(scores[kept], vectors, feeds, self._claims(kept, feeds), varied)
        if scorer.model or not np.array_equal(*self.weights):
            order = order_pages(order, self._page_scores(scorer, kept[order.places[:varied]]), vectors, feeds)
        return Order(kept[order.places], order.values, kept[order.explored].tolist()), folded

    def placements(self, scorer: Scorer, ids: list[str], also_read: Mapping[str, AlsoRead]) -> list[Placement]:
        order, folded = self.arrange(scorer)
        why = reasons(self._view, self.features, self.terms, also_read)
        for index in order.explored:
            why[index] = EXPLORATION
        points = 1 / (1 + np.exp(-order.values.astype(np.float64))) * (1 - _SCORE_STEP * np.arange(len(order.places)))
        listed = zip(order.places.tolist(), points.tolist(), strict=True)
        # A server that cannot fold gets these with the lowest score.
        return [Placement(ids[index], score, scorer.name, why[index]) for index, score in listed] + [
            Placement(ids[index], 0.0, scorer.name, Reason(ALREADY_READ), dropped=ALREADY_READ)
            if lead is None
            else Placement(ids[index], 0.0, scorer.name, why[index], story=ids[lead])
            for index, lead in folded.items()
        ]

    def _page_scores(self, scorer: Scorer, paged: Ints) -> Floats:
        sizes = np.bincount(np.arange(len(paged)) // PAGE)
        features = with_standings({name: column[paged] for name, column in self.features.items()}, sizes)
        prior = total(prior_terms(features, self.weights.on_a_page, self.parameters))
        return granted(scorer.scores(features, prior), features)

    def _claims(self, kept: Ints, feeds: Ints) -> Claims:
        is_unwanted = (self.features["disliked"] >= _UNWELCOME_LIKENESS) | (self.features["feed_refusals"] >= 1)
        is_unwanted |= self.features["feed_wish"] < 0
        welcome = ((self.features["skips"] <= _MOST_WELCOME_SKIPS) & ~is_unwanted)[kept]
        backlog, ignored = is_backlog(self.features)[kept], is_ignored(self.history, feeds, self.moment)
        # A new subject will come from feeds that were never read, but it is no excuse for their older posts.
        may_follow_up = welcome & np.where(ignored, self.features["age"][kept] < DAY, ~backlog)
        groups = follow_ups(self.history, self._view.vectors[kept], may_follow_up, self.moment)
        return Claims(welcome & ~ignored, backlog, self._explorers(kept, welcome), groups)

    def _explorers(self, kept: Ints, welcome: NDArray[np.bool_]) -> Ints:
        """Recent ones in the half furthest from the reader's taste, drawn anew each day."""
        has_taste = len(self._view.liked_rows) >= _LEAST_READS_TO_EXPLORE_FROM or self.history.stated
        if not has_taste or not len(kept):
            return np.empty(0, np.int64)
        likeness, age = (self.terms["likeness"] + self.terms["interest"])[kept], self.features["age"][kept]
        places = np.flatnonzero(
            welcome & (likeness <= np.median(likeness)) & (age <= np.quantile(age, _EXPLORER_SHARE))
        )
        day = self.moment // DAY
        urls = (self._articles[index].url for index in kept[places].tolist())
        lots = [zlib.crc32(f"{day} {url}".encode(errors="replace")) for url in urls]
        return places[np.argsort(lots, kind="stable")]

    @cached_property
    def _view(self) -> Viewpoint:
        return Viewpoint(self.history, self.rows, self.moment, self.parameters)

    @cached_property
    def _articles(self) -> list[Article]:
        return [self.history.catalog.articles[row] for row in self.rows.tolist()]
