from r4_common.starting import loading

with loading():
    from r4_common.stage import main
    from r4_prerank.stage import STAGE

main(STAGE)
