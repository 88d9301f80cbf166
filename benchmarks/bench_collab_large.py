"""From one file of a hundred million events to `llr` and `vav`. The file is made in memory."""

from collections.abc import Iterator

from benchmarks.bench_collab import cost, generate
from benchmarks.harness import R4, Figure, Options, timed


def measure(options: Options) -> Iterator[Figure]:
    events, log = 100_000 if options.quick else 100_000_000, options.scratch / "events.csv"
    generate(log, events)
    home = {"R4_HOME": str(options.scratch)}
    imported = timed([*R4, "collab", "import", log], home)
    built = timed([*R4, "collab", "build", "--primary", "purchase", "--models", "llr,vav"], home)
    if f"{events:,} events, " not in built.output:
        raise RuntimeError(f"the build lacks events: {built.output}")
    yield Figure(
        f"collab: import one file of {events:,} events; build llr and vav",
        f"{cost(imported)}; {cost(built)}",
        "",
        "30 minutes together, 6 GB",
        imported.seconds + built.seconds < 1800 and max(imported.peak_megabytes, built.peak_megabytes) < 6144,
    )
