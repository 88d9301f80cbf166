from r4_common.stage import main
from r4_recall.stage import STAGE

main(STAGE)
