"""What collab's "readers of X also read" would add to R4's scores, if it were added."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from r4_collab.building import build
from r4_collab.builds import current_build
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_collab.options import BuildOptions
from r4_collab.readers import events_of, neighbours_of
from r4_common.clock import HOUR, set_to
from r4_common.console import progress
from r4_common.formats.neighbours import LINK_KINDS, Neighbours
from r4_common.settings import Settings
from r4_replay.engine import Engine, Replayed
from r4_replay.scored import R4
from r4_train.metrics import Estimate, Ranks, estimate

WEIGHTS = (0.25, 1.0)


def neighbour_gains(engine: Engine, replayed: Replayed, hours: int, settings: Settings) -> dict[str, Estimate]:
    """The change in AUC by kind of link and weight. Collab is built afresh before each of the sampled hours."""
    scored, visits = replayed.scored, replayed.visits
    hour_of = np.array([visit.at // HOUR * HOUR for visit in visits])
    judged_hours = np.sort(hour_of[scored.is_judged])
    sampled = np.unique(judged_hours[(np.arange(hours) * 2 + 1) * len(judged_hours) // (2 * hours)])
    is_sampled = scored.is_judged & np.isin(hour_of, sampled)
    starts = np.cumsum(scored.sizes) - scored.sizes
    strengths = {kind: np.zeros(len(scored.labels)) for kind in LINK_KINDS}
    events = events_of(list(engine.world.activity(engine.last_period)))
    with progress("Building neighbours", len(sampled)) as advance:
        for hour in sampled.tolist():
            with set_to(hour):
                neighbours = _neighbours([event for event in events if event.timestamp < hour], settings)
            for place in np.flatnonzero(is_sampled & (hour_of == hour)).tolist():
                visit = visits[place]
                reading = engine.history(visit.reader, engine.last_period).latest_reading(visit.at)
                for kind in LINK_KINDS:
                    links = neighbours.also_read(reading, kind)
                    found = [links[key].score if key in links else 0 for key in visit.shown]
                    strengths[kind][starts[place] : starts[place] + len(found)] = np.log1p(found)
            advance(1)

    rows = np.repeat(is_sampled, scored.sizes)
    plain = scored.scores[R4][rows]
    labels, sizes, readers = scored.labels[rows], scored.sizes[is_sampled], scored.readers[is_sampled]
    before = Ranks(plain, labels, sizes).auc()
    return {
        f"{kind} × {weight:g}": estimate(Ranks(plain + weight * added[rows], labels, sizes).auc() - before, readers)
        for kind, added in strengths.items()
        for weight in WEIGHTS
    }


def _neighbours(events: list[Event], settings: Settings) -> Neighbours:
    if not events:
        return Neighbours()
    with tempfile.TemporaryDirectory(prefix="r4-replay-") as scratch:
        settings = replace(settings, nfs_root=Path(scratch))
        EventLog(settings).append(to_table(events))
        build(settings, BuildOptions(models=LINK_KINDS))
        return neighbours_of(current_build(settings)[1], events)
