import os

from r4_common.starting import loading

# Recall's products are small: a second BLAS thread gains nothing, and spins where a container's CPU is limited.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

with loading("trio", "anyio"):
    from r4_common.stage import main
    from r4_recall.stage import STAGE

main(STAGE)
