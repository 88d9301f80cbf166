"""Builds on the log up to a cut, and then lives through what followed, as a server would have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from r4_collab.build import Build
from r4_collab.dataset import Dataset
from r4_collab.holdout import Case, Holdout, hold_out_at_random, sample_users
from r4_collab.metadata import Metadata
from r4_collab.models.blend_examples import Example, example_of
from r4_collab.moments import cases_between
from r4_collab.pulse import Pulse, Touches, touches_of
from r4_collab.terms import field_values

_MOST_EVENTS = 1_000_000
_CUTS = (0.9, 0.8, 0.6, 0.4)
"""Shares of the log's events. The earlier ones are used only while there are too few cases."""
_MOST_CASES = 6000
_FEWEST_CASES = 15


@dataclass(frozen=True)
class Trial:
    held: Holdout
    cases: list[Case]
    is_timed: bool


def plan_trials(data: Dataset) -> list[Trial]:
    """Earliest first."""
    sample, trials = sample_users(data, _MOST_EVENTS), list[Trial]()
    cuts = np.unique(np.quantile(sample.times, _CUTS, method="lower")).tolist() if len(sample) else []
    if not (cuts := [cut for cut in cuts if cut > sample.times.min()]):
        held = hold_out_at_random(sample)
        return [Trial(held, cases, False)] if len(cases := held.cases(_MOST_CASES)) >= _FEWEST_CASES else []
    end, left = np.inf, _MOST_CASES
    for cut in reversed(cuts):
        if len(cases := cases_between(sample, cut, end, min(left, _MOST_CASES // 2))) >= _FEWEST_CASES:
            trials.insert(
                0, Trial(Holdout(sample.where(sample.times < cut), sample.where(sample.times >= cut)), cases, True)
            )
            end, left = cut, left - len(cases)
        if len(trials) > 1 and left < _MOST_CASES // 3:
            break
    return trials


def examples_of(
    trial: Trial, folder: Path, whole: Path, touches: Touches, attributes: Metadata
) -> Iterator[Example | None]:
    """`folder` holds the models of the trial's past. `touches` are the whole log's, and feed the pulse."""
    data = trial.held.past
    build = Build(folder, replace(data, catalog=data.catalog.copy()), whole)
    build.pulse = pulse = Pulse(data.catalog.size)
    touches = touches if trial.is_timed else touches_of(data)
    sources, catalog, fed = build.sources(), build.data.catalog, 0
    # A described item without a date may have been there all along.
    dates = np.full(catalog.size, np.inf)
    dates[build.shelf.numbers] = np.nan_to_num(pulse.described[build.shelf.numbers])
    for case in trial.cases:
        known = int(touches.times.searchsorted(case.moment))
        pulse.add(touches.cut(slice(fed, known)))
        fed = known
        allowed = case.allowed(catalog) & (~np.isnan(pulse.first) | (dates < case.moment))
        own = field_values(attributes.get(data.user_ids[case.user].as_py(), {})) if attributes else ()
        yield example_of(sources.candidates(replace(case.history, attributes=own), allowed), case.wanted)
