from r4_common.stage import main
from r4_rank.stage import STAGE

main(STAGE)
