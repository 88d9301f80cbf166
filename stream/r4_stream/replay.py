"""Learns a whole log in time order, predicting each rating first."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from r4_collab.events import Table as Events
from r4_common.console import progress
from r4_common.files import replacing
from r4_stream.learning import iterate
from r4_stream.model import Floats, Model
from r4_stream.parameters import Parameters
from r4_stream.ratings import choose_ratings, held_out_rmse

_PLOT_POINTS = 200


@dataclass(frozen=True)
class Replay:
    report: dict[str, Any]
    errors: Floats


def replay(events: Events, parameters: Parameters, test: Events | None = None) -> Replay:
    """A later iteration is another pass over the log, as with a refeeder whose delay is longer than the log."""
    model = Model.empty(parameters.rank)
    ratings, implied = choose_ratings(events, model)
    by_iteration = []
    with progress("Learning", len(ratings.scores) * parameters.iterations) as advance:
        for number in range(parameters.iterations):
            found = iterate(model, ratings, parameters, number == 0, advance)
            if number == 0:
                errors = found
            if test is not None:
                by_iteration.append(held_out_rmse(model, test))
    report: dict[str, Any] = model.summary() | {
        "baseline_rmse": float(np.std(ratings.scores)),
        "scores": "implied" if implied else "given",
    }
    if by_iteration:
        report |= {"test_rmse": by_iteration[-1], "test_rmse_by_iteration": by_iteration}
    return Replay(report, errors)


def plot(result: Replay, target: Path) -> None:
    from matplotlib.figure import Figure

    ends = np.unique(np.linspace(0, len(result.errors), _PLOT_POINTS + 1).astype(int))
    sums = np.concatenate([[0], np.cumsum(np.square(result.errors))])[ends]
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(ends[1:], np.sqrt(np.diff(sums) / np.diff(ends)), color="0.75", label="each stretch alone")
    axes.plot(ends[1:], np.sqrt(sums[1:] / ends[1:]), linewidth=2, label=f"running, {result.report['rmse']:.4g}")
    axes.axhline(result.report["baseline_rmse"], color="0.3", linestyle=":", label="always the mean")
    axes.set(xlabel="Ratings learned", ylabel="RMSE", title="Error on each rating before it is learned")
    axes.legend()
    with replacing(target) as draft:
        figure.savefig(draft, format=target.suffix[1:].lower())
