"""Fits the models into a folder: on the whole log, and on earlier parts of it, to learn from what followed them."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from r4_collab.model import PREFERENCE
from r4_collab.models import llr, module_of
from r4_collab.models.base import Training
from r4_collab.models.blend_examples import Example
from r4_collab.models.blend_training import train_blend
from r4_collab.models.llr_tuning import choose_weights
from r4_collab.pulse import Pulse
from r4_collab.trials import Trial, examples_of, plan_trials
from r4_collab.verdict import Verdict
from r4_common.console import progress


def fit_models(training: Training, folder: Path) -> tuple[dict[str, str], Verdict]:
    """Returns a few words on each model, and which is to answer."""
    training = replace(training, data=training.data.without_dislikes())
    data, wanted = training.data, training.options.wanted
    notes, verdict = _fit(training, wanted, folder), Verdict(max(wanted, key=PREFERENCE.__getitem__), {}, 0)
    Pulse.of(data).save(folder / "pulse")
    trials = {folder / f"trials/{n}": trial for n, trial in enumerate(plan_trials(data) if "llr" in wanted else ())}
    # What is described does not depend on the events, so trials share the whole build's `content`.
    on_trial = [name for name in wanted if name != "content"] if "blend" in wanted else ["llr"]
    for place, trial in trials.items():
        _fit(replace(training, data=trial.held.past), on_trial, place)
    if weights := choose_weights([(llr.Llr(data.catalog, place / "llr"), it.held) for place, it in trials.items()]):
        for place in (folder, *trials):
            weights.save(place / "llr")
        notes["llr"] = f"weights chosen on held-out events: {weights.describe()}"
    if "blend" in wanted:
        # Each example's matrices are small, and BLAS's threads would only wait for each other.
        with threadpool_limits(1, "blas"):
            notes["blend"], verdict = train_blend(_examples(training, trials, folder), folder / "blend")
    verdict.save(folder)
    shutil.rmtree(folder / "trials", ignore_errors=True)
    return notes, verdict


def _examples(training: Training, trials: dict[Path, Trial], folder: Path) -> list[Example | None]:
    examples = []
    with progress("gathering the blend's examples", sum(len(it.cases) for it in trials.values())) as advance:
        for place, trial in trials.items():
            for example in examples_of(trial, place, folder, training.data, training.attributes):
                examples.append(example)
                advance(1)
    return examples


def _fit(training: Training, names: Sequence[str], folder: Path) -> dict[str, str]:
    training.engine.put("events", training.data.table())
    notes = {}
    with progress(f"fitting models on {len(training.data):,} events", len(names)) as advance:
        for name in names:
            notes[name] = module_of(name).fit(training, folder / name)
            advance(1)
    return notes
