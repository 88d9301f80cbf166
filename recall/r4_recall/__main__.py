import gc
import os
import sys

# Recall's products are small: a second BLAS thread gains nothing, and spins where a container's CPU is limited.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# httpx loads a command of its own and two libraries for async requests, unless they cannot be imported.
sys.modules.update(dict.fromkeys(["httpx._main", "trio", "anyio"]))  # type: ignore[arg-type]
# Loading modules leaves no garbage, and searching them for it takes a twentieth of a run.
gc.disable()

from r4_common.stage import main  # noqa: E402
from r4_recall.stage import STAGE  # noqa: E402

gc.freeze()
gc.enable()
main(STAGE)
