"""Draws quality against clicks so far."""

from pathlib import Path

from matplotlib.figure import Figure

from r4_common.files import replacing
from r4_replay.scored import R4, Band

_LEAST_VISITS = 10


def draw(bands: list[Band], title: str, file: Path) -> None:
    # The wide interval of a handful of visits would flatten the rest.
    bands = [band for band in bands if band.visits >= _LEAST_VISITS] or bands
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in bands[0].auc:
        means, margins = zip(*(band.auc[name] for band in bands), strict=True)
        axes.errorbar(range(len(bands)), means, margins, label=name, marker="o", capsize=2, lw=2.5 if name == R4 else 1)
    axes.axhline(0.5, color="grey", lw=0.5)
    axes.set_xticks(range(len(bands)), [f"{band.clicks_so_far}+\n{band.visits:,}" for band in bands])
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="Articles read so far, and visits", ylabel="AUC, with 95% interval")
    figure.legend(loc="outside right upper", frameon=False)
    with replacing(file) as draft:
        figure.savefig(draft, format=file.suffix[1:].lower(), dpi=120)
