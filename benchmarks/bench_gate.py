"""What each stage costs when it has nothing to do, beside an interpreter that only loads httpx and numpy."""

import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import Figure, Options, timed
from benchmarks.live_server import live_server

_STAGES = ("sync", "embedding", "recall", "prerank", "crawler", "extractor", "train", "rank")
_PEER = (sys.executable, "-c", "import httpx, numpy")
_HEAVY = ("torch", "lightgbm")
_LIST_IMPORTS = """
import atexit, runpy, sys
atexit.register(lambda: print(*sys.modules))
runpy.run_module(sys.argv.pop(), run_name="__main__")
"""


def measure(options: Options) -> Iterator[Figure]:
    with live_server(options.scratch) as environment:
        for stage in _STAGES:
            module = f"r4_{stage}"
            command = (sys.executable, "-m", module)
            timed(command, environment)  # A stage's first run may be what shuts its gate.
            output = timed([sys.executable, "-c", _LIST_IMPORTS, module], environment).output
            if not output.startswith(f"{stage}: skipped"):
                raise RuntimeError(f"the gate of {stage} is not shut: {output.splitlines()[0]}")
            heavy = [name for name in _HEAVY if name in output.split()]
            # In turns, so that a change in the machine's load meets both alike.
            pairs = [(timed(command, environment), timed(_PEER)) for _ in range(1 if options.quick else 7)]
            ours, peer = (median(usage.seconds for usage in usages) for usages in zip(*pairs, strict=True))
            yield Figure(
                f"{stage.capitalize()} with its gate shut",
                f"{ours:.2f} s: {ours / peer:.2f} times" + "".join(f", imports {name}" for name in heavy),
                f"importing httpx and numpy: {peer:.2f} s",
                "at most twice; neither torch nor lightgbm",
                ours <= 2 * peer and not heavy,
            )
