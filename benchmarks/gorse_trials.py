"""Measures Gorse alone on one log, with any of the configurations in gorse_setups.py."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.bench_gorse import measure_gorse
from benchmarks.gorse_setups import SETUPS
from benchmarks.harness import Options


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gorse_trials", description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder with gorse-in-one and gorse-master")
    parser.add_argument("log", choices=SETUPS)
    parser.add_argument("folder", type=Path, help="with train.csv and test.csv")
    parser.add_argument("setups", nargs="*", metavar="SETUP", help="default: the best")
    parser.add_argument("--quick", action="store_true", help="small sizes")
    given = parser.parse_args()
    setups, inputs = SETUPS[given.log], {"gorse": given.programs.absolute(), given.log: given.folder}
    if set(given.setups) - set(setups):
        parser.error(f"choose from {', '.join(setups)}")
    for name in given.setups or list(setups)[:1]:
        with tempfile.TemporaryDirectory(prefix="r4-benchmark-") as scratch:
            measured = measure_gorse(given.log, setups[name], Options(Path(scratch), given.quick, inputs))
        print(f"{name}: " + "; ".join(f"{work} {figure}" for work, figure in measured.figures().items()), flush=True)


if __name__ == "__main__":
    main()
