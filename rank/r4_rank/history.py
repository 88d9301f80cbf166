"""One reader's events, arranged so that they can be read as of any moment."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from r4_common.profile import Interest
from r4_common.profile.reading import lessons
from r4_common.records import Impression
from r4_common.vectors import Floats, unit
from r4_rank.catalog import Catalog, Tally
from r4_rank.timeline import NEVER, Timeline
from r4_rank.visits import PAUSE_SECONDS, Choice, answered_showing, attention, choices, first_act

_ACTS_PER_ARTICLE = 3
_READS_LOOKED_UP = 50
WHOLE_LOOK = 1000
# A reader who opened nothing may not have been looking for anything to read.
_IDLE_LOOK = 0.2
# More reads in one second were marked together, and their time says nothing.
_MOST_READS_AT_ONCE = 10


class ActedOn:
    """Articles with a vector, in the order of the first act on each."""

    def __init__(self, catalog: Catalog, acts_by_row: dict[int, list[tuple[int, float]]]) -> None:
        usable = sorted((min(acts)[0], row) for row, acts in acts_by_row.items() if catalog.has_vector[row])
        self.times, self.rows = np.array(usable, np.int64).reshape(-1, 2).T
        self._vectors = catalog.vectors[self.rows]
        self._centred: tuple[Floats, Floats] | None = None
        self.act_times = np.full((len(usable), _ACTS_PER_ARTICLE), NEVER, np.int64)
        self.act_weights = np.zeros((len(usable), _ACTS_PER_ARTICLE), np.float32)
        for place, (_, row) in enumerate(usable):
            for act, (moment, weight) in enumerate(acts_by_row[row]):
                self.act_times[place, act], self.act_weights[place, act] = moment, weight

    def centred(self, centre: Floats) -> Floats:
        if self._centred is None or self._centred[0] is not centre:
            self._centred = centre, unit(self._vectors - centre)
        return self._centred[1]

    def weights(self, span: slice, moment: int) -> Floats:
        """Of the acts before `moment`."""
        return np.asarray((self.act_weights[span] * (self.act_times[span] < moment)).sum(axis=1))

    def latest(self, moment: int, most: int) -> slice:
        end = int(np.searchsorted(self.times, moment))
        return slice(max(end - most, 0), end)


class History:
    def __init__(
        self,
        catalog: Catalog,
        impressions: Sequence[Impression],
        interests: Sequence[Interest] = (),
        whole_since: int = 0,
    ) -> None:
        """Before `whole_since`, articles that were passed over are missing, so a click rate would be too high."""
        self.catalog, self._impressions = catalog, impressions
        self.stated = [
            interest for interest in interests if interest.kind != "read" and len(interest.vector) == catalog.dimension
        ]
        """Interests that no impression shows."""

        liked: dict[int, list[tuple[int, float]]] = {}
        disliked: dict[int, list[tuple[int, float]]] = {}
        closed: dict[int, list[tuple[int, float]]] = {}
        shown = []
        positions: list[int] = []
        self.closed_at = np.full(len(catalog.articles), NEVER, np.int64)
        """By row, when it was first opened, starred or turned down."""
        for impression in impressions:
            row = catalog.row_of[impression.article.url]
            self.closed_at[row] = first_act(impression) or NEVER
            if acts := lessons(impression):
                (liked if acts[0][1] > 0 else disliked)[row] = acts
            if not impression.forgotten:
                position_at = impression.position_at
                shown += [(row, moment) for moment in position_at]
                positions += position_at.values()
                if acts or impression.opened_at:
                    closed[row] = acts or [(impression.opened_at, 0.0)]
        self.opened = {impression.article.url for impression in impressions if impression.opened_at}
        """A liked article that is not among them was only starred."""
        self.liked, self.disliked = ActedOn(catalog, liked), ActedOn(catalog, disliked)
        self.closed = ActedOn(catalog, closed)
        """Those too that were only glanced at."""
        # A glance says nothing of a reader's taste, and counts among their habits as any click does.
        read_at = {row: min(acts)[0] for row, acts in closed.items() if row not in disliked}
        self.reads = Tally(catalog, list(read_at.items()))
        # An article without a date is not counted among its feed's posts either.
        posts = [(catalog.feeds[row], at) for row, at in read_at.items() if catalog.born[row] <= at]
        self.reads_of_posts = Timeline(*np.array(posts, np.int64).reshape(-1, 2).T)
        self.refusals = Tally(catalog, [(row, acts[0][0]) for row, acts in disliked.items()])
        self.showings = Tally(catalog, shown)
        first_showing = dict(sorted(shown, reverse=True))
        self.impressions = Tally(catalog, [(row, at) for row, at in first_showing.items() if at >= whole_since])
        clicks = [(row, at) for row, at in read_at.items() if whole_since <= first_showing.get(row, NEVER) <= at]
        self.clicks = Tally(catalog, clicks)
        looks = _looks(shown, positions, sorted(at for _, at in clicks))
        self.look_times, self.look_rows, self.look_weights = np.array(looks, np.int64).reshape(-1, 3).T
        self.looks = Timeline(self.look_rows, self.look_times, self.look_weights)
        """Showings by article, each weighing up to `WHOLE_LOOK`."""

    @cached_property
    def visits(self) -> list[Choice]:
        return choices(self._impressions)

    @cached_property
    def read_elsewhere(self) -> list[tuple[int, int]]:
        """The time and row of each liked article that no showing led to, oldest first."""
        liked, row_of = set(self.liked.rows.tolist()), self.catalog.row_of
        reads = [
            (first_act(impression), row)
            for impression in self._impressions
            if (row := row_of[impression.article.url]) in liked and not answered_showing(impression)
        ]
        at_once = Counter(moment for moment, _ in reads)
        return sorted(
            (at, row) for at, row in reads if self.catalog.born[row] < at and at_once[at] <= _MOST_READS_AT_ONCE
        )

    def latest_reading(self, moment: int) -> dict[str, float]:
        """The addresses to look up among the crowd's neighbours, each with its weight."""
        rows = self.liked.rows[self.liked.latest(moment, _READS_LOOKED_UP)]
        return {self.catalog.articles[row].url: 1.0 for row in rows.tolist()}


def _looks(shown: list[tuple[int, int]], positions: list[int], clicks: list[int]) -> list[tuple[int, int, int]]:
    """Times, rows and weights, oldest first. A look gets most of its weight when another article is opened instead."""
    looks = []
    for (row, moment), position in zip(shown, positions, strict=True):
        weight = WHOLE_LOOK * attention(position)
        looks.append((moment, row, round(_IDLE_LOOK * weight)))
        following = bisect_left(clicks, moment)
        if following < len(clicks) and clicks[following] - moment <= PAUSE_SECONDS:
            looks.append((clicks[following], row, round((1 - _IDLE_LOOK) * weight)))
    return sorted(looks)
