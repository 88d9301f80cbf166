"""Runs the benchmarks and prints one Markdown table. Each `bench_NAME.py` offers `measure(options)`."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import MissingInputError, Options


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, which prove no target")
    parser.add_argument("--input", action="append", default=[], metavar="NAME=PATH", help="see docs/benchmarks.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    inputs = {name: Path(path).absolute() for name, _, path in (item.partition("=") for item in arguments.input)}

    missed = False
    print("| Work | R4 | Peer | Target | Met |\n|---|---|---|---|---|", flush=True)
    for name in arguments.names or known:
        print(f"measuring {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="r4-benchmark-") as scratch:
            options = Options(Path(scratch), arguments.quick, inputs)
            try:
                for figure in importlib.import_module(f"benchmarks.bench_{name}").measure(options):
                    verdict = "" if figure.met is None or options.quick else "yes" if figure.met else "no"
                    missed |= verdict == "no"
                    print(
                        f"| {figure.work} | {figure.ours} | {figure.peer} | {figure.target} | {verdict} |", flush=True
                    )
            except MissingInputError as needed:
                print(f"| {name} | not run: needs `--input {needed}=PATH` | | | |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
