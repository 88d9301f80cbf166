"""Ranking quality on EB-NeRD's validation week, and how long its replay takes once vectors are cached."""

import json
import sys
from collections.abc import Iterator

from benchmarks.harness import R4, Figure, Options, timed

_LEAST_AUC = {"solo": 0.725, "crowd": 0.82}
_MOST_SECONDS = 300
_QUICK_READERS = 20
_FILL_CACHE = """
import pathlib, sys
from r4_common.settings import Settings
from r4_replay.layouts import read_log
from r4_replay.vectors import add_vectors
add_vectors(read_log(pathlib.Path(sys.argv[1]), int(sys.argv[2])).articles.values(), Settings.from_environment())
"""


def measure(options: Options) -> Iterator[Figure]:
    log, environment = options.input("ebnerd"), {"R4_HOME": str(options.scratch)}
    sample = ["--readers", str(_QUICK_READERS), "--funnel", "20"] if options.quick else []
    timed([sys.executable, "-c", _FILL_CACHE, log, str(_QUICK_READERS * options.quick)], environment)
    for mode, least_auc in _LEAST_AUC.items():
        usage = timed([*R4, "replay", log, "--mode", mode, "--json", *sample], environment)
        report = json.loads(usage.output)
        peers = [
            "newest first",
            "upstream's formula",
            *["most clicked in a day", "most clicked in an hour"] * (mode == "crowd"),
        ]
        auc = {name: figures["auc"]["mean"] for name, figures in report["figures"].items()}
        hits = {name: found["mean"] for name, found in report["funnel"]["hit_rate"].items()}
        ours = hits["R4's list"]
        yield Figure(
            f"`r4 replay --mode {mode}`",
            f"{usage.seconds:.0f} s, {usage.peak_megabytes:,.0f} MB",
            target=f"under {_MOST_SECONDS} s",
            met=usage.seconds < _MOST_SECONDS,
        )
        yield Figure(f"AUC, {mode}", f"{auc['R4']:.3f}", _listed(auc, peers), f"{least_auc}", auc["R4"] >= least_auc)
        beats_all = all(ours > hits[peer] for peer in peers)
        yield Figure(f"Hit rate of the funnel, {mode}", f"{ours:.3f}", _listed(hits, peers), "above each", beats_all)


def _listed(figures: dict[str, float], names: list[str]) -> str:
    return ", ".join(f"{name} {figures[name]:.3f}" for name in names)
