"""Each multilingual alias by text alone: how well likeness to the mean of a reader's articles foresees the next.

Inputs: `ebnerd` and `blogs`, click logs in EB-NeRD's layout, of which only the earlier period is used; and `papers`, a
folder with `items.csv` (item, title, shelf), `train.csv` and `test.csv` (user, item). Vectors are kept in R4_HOME.
"""

import csv
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, Options
from r4_common.encoders import DEFAULT_ENCODER, EARLIER_DEFAULT_ENCODER
from r4_common.records import Article
from r4_common.settings import Settings
from r4_common.vectors import Floats, unit
from r4_embedding.interests import MOST_READS
from r4_replay.layouts import read_log
from r4_replay.log import Period
from r4_replay.vectors import add_vectors

Vectors = Mapping[str, Floats]
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def measure(options: Options) -> Iterator[Figure]:
    for name in ("ebnerd", "blogs"):
        log = read_log(options.input(name), 20 if options.quick else None)
        yield _compare(f"`{name}`, earlier period, AUC", list(log.articles.values()), partial(_auc, log.periods[0]))

    folder = options.input("papers")
    items = _rows(folder / "items.csv")[: 300 if options.quick else None]
    articles = [Article(item["item"], title=item["title"]) for item in items]
    new = {item["item"] for item in items if item["shelf"] == "new"}
    held_out = {article.url for article in articles if zlib.crc32(article.url.encode()) % 5 == 0} - new
    train = _rows(folder / "train.csv")
    yield _compare("`papers`, a fifth of the old items held out, nDCG@10", articles, partial(_ndcg, train, held_out))
    yield _compare(
        "`papers`, the new items, nDCG@10", articles, partial(_ndcg, train + _rows(folder / "test.csv"), new)
    )


def _compare(work: str, articles: list[Article], by_reader: Callable[[Vectors], list[float]]) -> Figure:
    ours, theirs = (
        np.array(by_reader(_vectors(articles, name))) for name in (DEFAULT_ENCODER, EARLIER_DEFAULT_ENCODER)
    )
    gain, error = (ours - theirs).mean(), 1.96 * (ours - theirs).std() / len(ours) ** 0.5
    found = f"`{DEFAULT_ENCODER}`: {ours.mean():.3f} ({gain:+.3f} ± {error:.3f})"
    return Figure(work, found, f"`{EARLIER_DEFAULT_ENCODER}`: {theirs.mean():.3f}")


def _vectors(articles: list[Article], encoder: str) -> Vectors:
    """Less their mean, as rank compares them."""
    add_vectors(articles, Settings.from_environment({**os.environ, "EMBEDDING_METHOD": encoder}))
    found = {article.url: article.vector for article in articles if article.vector is not None}
    matrix = np.array(list(found.values()))
    return dict(zip(found, unit(matrix - matrix.mean(axis=0)), strict=True))


def _auc(period: Period, vectors: Vectors) -> list[float]:
    reads: dict[str, list[Floats]] = defaultdict(list)
    for reader, history in period.histories.items():
        reads[reader] = [vectors[read.article] for read in history if read.article in vectors]
    aucs = defaultdict(list)
    for visit in period.visits:
        clicked = [vectors[key] for key in visit.clicked if key in vectors]
        skipped = [vectors[key] for key in visit.shown if key in vectors and key not in visit.clicked]
        if reads[visit.reader] and clicked and skipped:
            taste = np.mean(reads[visit.reader][-MOST_READS:], axis=0)
            aucs[visit.reader].append((np.sign((clicked @ taste)[:, None] - skipped @ taste).mean() + 1) / 2)
        reads[visit.reader] += clicked
    return [float(np.mean(each)) for each in aucs.values()]


def _ndcg(saves: list[dict[str, str]], hidden: set[str], vectors: Vectors) -> list[float]:
    saved = defaultdict(set)
    for save in saves:
        if save["item"] in vectors:
            saved[save["user"]].add(save["item"])
    shelf = sorted(hidden)
    matrix = np.array([vectors[item] for item in shelf])
    found = []
    for items in saved.values():
        if (known := items - hidden) and (wanted := items & hidden):
            scores = matrix @ np.mean([vectors[item] for item in sorted(known)], axis=0)
            hits = [shelf[row] in wanted for row in np.argsort(-scores)[: len(_DISCOUNTS)]]
            found.append(float(_DISCOUNTS[: len(hits)] @ hits / _DISCOUNTS[: len(wanted)].sum()))
    return found


def _rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as opened:
        return list(csv.DictReader(opened))
