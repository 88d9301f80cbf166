"""Writes R4's score for every article of every scored visit."""

import csv
from pathlib import Path

from r4_common.files import replacing
from r4_replay.engine import Replayed
from r4_replay.scored import R4


def write_scores(replayed: Replayed, file: Path) -> None:
    pairs = ((visit.id, key) for visit in replayed.visits for key in visit.shown)
    with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(["impression_id", "article_id", "score"])
        writer.writerows((*pair, f"{score:.9g}") for pair, score in zip(pairs, replayed.scored.scores[R4], strict=True))
