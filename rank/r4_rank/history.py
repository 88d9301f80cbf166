"""One reader's events, arranged so that they can be read as of any moment."""

from collections.abc import Sequence

import numpy as np

from r4_common.profile import Interest
from r4_common.profile.reading import lessons
from r4_common.records import Impression
from r4_common.vectors import Floats, unit
from r4_rank.catalog import Catalog, Tally
from r4_rank.timeline import NEVER

_ACTS_PER_ARTICLE = 3
_READS_LOOKED_UP = 50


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
    def __init__(self, catalog: Catalog, impressions: Sequence[Impression], interests: Sequence[Interest] = ()) -> None:
        self.catalog = catalog
        self.stated = [
            interest for interest in interests if interest.kind != "read" and len(interest.vector) == catalog.dimension
        ]
        """Interests that no impression shows."""

        liked: dict[int, list[tuple[int, float]]] = {}
        disliked: dict[int, list[tuple[int, float]]] = {}
        closed: dict[int, list[tuple[int, float]]] = {}
        shown = []
        for impression in impressions:
            row = catalog.row_of[impression.article.url]
            if acts := lessons(impression):
                (liked if acts[0][1] > 0 else disliked)[row] = acts
            if not impression.forgotten:
                shown += [(row, moment) for moment in impression.shown_at]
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
        self.refusals = Tally(catalog, [(row, acts[0][0]) for row, acts in disliked.items()])
        self.showings = Tally(catalog, shown)
        first_showing = dict(sorted(shown, reverse=True))
        self.impressions = Tally(catalog, list(first_showing.items()))
        self.clicks = Tally(catalog, [(row, at) for row, at in read_at.items() if first_showing.get(row, NEVER) <= at])

    def latest_reading(self, moment: int) -> dict[str, float]:
        """The addresses to look up among the crowd's neighbours, each with its weight."""
        rows = self.liked.rows[self.liked.latest(moment, _READS_LOOKED_UP)]
        return {self.catalog.articles[row].url: 1.0 for row in rows.tolist()}
