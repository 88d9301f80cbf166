"""Upstream's rank also takes flags, which stand for variables here."""

import argparse
import os

from r4_common.starting import loading

with loading():
    from r4_common.stage import main
    from r4_rank.stage import STAGE

parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
parser.add_argument("--model_path_root", dest="MODEL_PATH_ROOT")
parser.add_argument("--recommend_source_name", dest="TERMINUS_RECOMMEND_SOURCE_NAME")
parser.add_argument("--upload_score", dest="R4_UPLOAD_SCORE", nargs="?", const="true")
parser.add_argument("--verbose", nargs="?")
flags, others = parser.parse_known_args()
os.environ.update({name: value for name, value in vars(flags).items() if value and name.isupper()})

main(STAGE, others)
