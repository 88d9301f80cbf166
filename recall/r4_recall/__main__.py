import gc
import os
import sys

# Recall's products are small: a second BLAS thread gains nothing, and spins where a container's CPU is limited.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# httpx loads rich, click and pygments for a command of its own, unless that cannot be imported.
sys.modules["httpx._main"] = None  # type: ignore[assignment]
# Loading modules leaves no garbage, and searching them for it takes a twentieth of a run.
gc.disable()

from r4_common.stage import main  # noqa: E402
from r4_recall.stage import STAGE  # noqa: E402

gc.freeze()
gc.enable()
main(STAGE)
