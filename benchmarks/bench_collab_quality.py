"""nDCG@10 of every model on three public logs, beside `implicit`'s ALS. Each folder holds train.csv and test.csv."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.harness import R4, Figure, Options, timed

_SETS = {"movielens": (None, 0.230), "deskdrop": (None, 0.052), "tmall": ("purchase", 0.041)}
# Factors, regularisation and confidence. The peer gets whichever does best on the test file.
_ALS_SETTINGS = ((16, 0.1, 1), (32, 10, 2), (64, 30, 4), (64, 100, 10), (128, 50, 4))
_GAINS = [1 / math.log2(place + 2) for place in range(10)]

Lists = dict[str, list[str]]


def measure(options: Options) -> Iterator[Figure]:
    for name, (primary, target) in _SETS.items():
        yield from _measure_set(name, options.input(name), primary, target, options)


def _measure_set(name: str, folder: Path, primary: str | None, target: float, options: Options) -> Iterator[Figure]:
    home, train = {"R4_HOME": str(options.scratch / name)}, _rows(folder / "train.csv")
    had, later = (_chosen(rows, primary) for rows in (train, _rows(folder / "test.csv")))
    wanted = {user: new for user in {row["user"] for row in train} if (new := later[user] - had[user])}

    def ndcg(lists: Lists) -> float:
        return mean(
            sum(gain for gain, item in zip(_GAINS, lists[user], strict=False) if item in new) / sum(_GAINS[: len(new)])
            for user, new in wanted.items()
        )

    def ours(model: str) -> float:
        lists: Lists = defaultdict(list)
        printed = timed([*R4, "collab", "recommend", "--all-users", "--model", model], home).output
        for row in csv.DictReader(io.StringIO(printed)):
            lists[row["user"]].append(row["item"])
        return ndcg(lists)

    build = [*R4, "collab", "build", *(["--primary", primary] if primary else [])]
    timed([*R4, "collab", "import", folder / "train.csv"], home)
    timed(build, home)
    blend, peer = ours("blend"), max(map(ndcg, _als_lists(train, had)))
    work = f"collab: nDCG@10 on {name}"
    yield Figure(f"{work}, blend", f"{blend:.3f}", f"implicit's ALS {peer:.3f}", f"{target:.3f}", blend >= target)
    if options.quick:
        return
    found = {model: ours(model) for model in ("llr", "als", "vav", "graph", "popular")}
    yield Figure(work, ", ".join(f"{model} {figure:.3f}" for model, figure in found.items()))
    if primary:
        timed([*build, "--models", "llr", "--secondary", "none"], home)
        alone = ours("llr")
        peers, met = f"without them {alone:.3f}", found["llr"] > max(alone, found["popular"])
        yield Figure(f"{work}, llr with secondary actions", f"{found['llr']:.3f}", peers, "above that and popular", met)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _chosen(rows: list[dict[str, str]], primary: str | None) -> dict[str, set[str]]:
    chosen = defaultdict(set)
    for row in rows:
        if primary in (None, row["action"]):
            chosen[row["user"]].add(row["item"])
    return chosen


def _als_lists(train: list[dict[str, str]], had: dict[str, set[str]]) -> Iterator[Lists]:
    import numpy as np
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    (users, rows), (items, columns) = (
        np.unique([row[key] for row in train], return_inverse=True) for key in ("user", "item")
    )
    counts = csr_matrix((np.ones(len(train), np.float32), (rows, columns))).sqrt()
    for factors, regularisation, alpha in _ALS_SETTINGS:
        with threadpool_limits(1):
            model = AlternatingLeastSquares(factors, regularisation, alpha, num_threads=1, random_state=0)
            model.fit(counts, show_progress=False)
        lists = {}
        for user, taste in zip(users.tolist(), model.user_factors, strict=True):
            top = items[np.argsort(model.item_factors @ -taste)[: len(had[user]) + 10]].tolist()
            lists[user] = [item for item in top if item not in had[user]]
        yield lists
