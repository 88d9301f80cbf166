"""Fits the models into a folder: on the whole log, and on earlier parts of it, to learn from what followed them."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from r4_collab.engine import Engine
from r4_collab.model import PREFERENCE
from r4_collab.models import llr, module_of, popular
from r4_collab.models.base import Training
from r4_collab.models.blend_examples import Example
from r4_collab.models.blend_training import train_blend
from r4_collab.models.llr_tuning import choose_weights
from r4_collab.pulse import Pulse, Touches
from r4_collab.trials import Trial, examples_of, plan_trials
from r4_collab.verdict import Verdict
from r4_common.console import progress


def fit_models(training: Training, folder: Path, local: Engine) -> tuple[dict[str, str], Verdict]:
    """Returns a few words on each model, and which is to answer. `local` runs the trials' joins."""
    training = replace(training, data=training.data.spooled_without_dislikes(training.scratch))
    data, wanted = training.data, training.options.wanted
    touches, pulse = _touches(training), Pulse(data.catalog.size)
    # These take one core, and so do the first steps of the other models.
    with ThreadPoolExecutor(1) as thread:
        fed, counted = thread.submit(pulse.add, touches), thread.submit(popular.fit, training, folder / "popular")
        notes = _fit(training, [name for name in wanted if name != "popular"], folder)
    fed.result()
    notes, verdict = {"popular": counted.result()} | notes, Verdict(max(wanted, key=PREFERENCE.__getitem__), {}, 0)
    pulse.save(folder / "pulse")
    trials = {folder / f"trials/{n}": trial for n, trial in enumerate(plan_trials(data) if "llr" in wanted else ())}
    # What is described does not depend on the events, so trials share the whole build's `content`.
    on_trial = [name for name in wanted if name != "content"] if "blend" in wanted else ["llr"]
    options = replace(training.options, engine="duckdb")
    for place, trial in trials.items():
        _fit(replace(training, data=trial.held.past, engine=local, options=options), on_trial, place)
    if weights := choose_weights([(llr.Llr(data.catalog, place / "llr"), it.held) for place, it in trials.items()]):
        for place in (folder, *trials):
            weights.save(place / "llr")
        notes["llr"] = f"weights chosen on held-out events: {weights.describe()}"
    if "blend" in wanted:
        # Each example's matrices are small, and BLAS's threads would only wait for each other.
        with threadpool_limits(1, "blas"):
            notes["blend"], verdict = train_blend(_examples(training, touches, trials, folder), folder / "blend")
    verdict.save(folder)
    shutil.rmtree(folder / "trials", ignore_errors=True)
    return notes, verdict


def _touches(training: Training) -> Touches:
    """As `touches_of` gives them, for a log of any length."""
    firsts = (part.where(part.first_of_pairs()).table().drop_columns("act") for part in training.data.parts())
    training.engine.put("touches", firsts)
    return Touches(
        *training.spooled("SELECT u, i, ts FROM touches ORDER BY ts, u, seq", (np.int32, np.int32, np.int64))
    )


def _examples(training: Training, touches: Touches, trials: dict[Path, Trial], folder: Path) -> list[Example | None]:
    examples = []
    with progress("gathering the blend's examples", sum(len(it.cases) for it in trials.values())) as advance:
        for place, trial in trials.items():
            for example in examples_of(trial, place, folder, touches, training.attributes):
                examples.append(example)
                advance(1)
    return examples


def _fit(training: Training, names: Sequence[str], folder: Path) -> dict[str, str]:
    training.engine.put("events", (part.table() for part in training.data.parts()))
    notes = {}
    with progress(f"fitting models on {len(training.data):,} events", len(names)) as advance:
        for name in names:
            notes[name] = module_of(name).fit(training, folder / name)
            advance(1)
    return notes
