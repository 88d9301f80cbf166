from r4_common.starting import loading

with loading():
    from r4_common.stage import main
    from r4_crawler.stage import STAGE

if __name__ == "__main__":
    main(STAGE)
