"""The affinity graph: items are near when the same users put work or interest into both."""

import math
from pathlib import Path

import numpy as np
import pyarrow as pa

from r4_collab.arrays import Floats, Ints, Mask, best, load_array, offsets_of, save_arrays, sum_by
from r4_collab.catalog import Catalog, History
from r4_collab.formats import JSON
from r4_collab.links import Links, Votes
from r4_collab.metadata import as_number
from r4_collab.model import Query, Recommendation
from r4_collab.models.base import Scores, ScoringModel, Training
from r4_collab.models.graph_joins import NEIGHBOURS, UNIT, derive_affinities, derive_neighbours
from r4_collab.options import ActionWeights

LIST_LENGTH = 20
_WORK, _INTEREST = ActionWeights(1, 0, 1), ActionWeights(0, 0.5, 0.25)
_GITHUB = {"push": _WORK, "pull_request": _WORK, "fork": ActionWeights(0, 1, 0.5), "watch": _INTEREST}


def fit(training: Training, folder: Path) -> str:
    catalog, engine = training.data.catalog, training.engine
    weights, origin = _weights(training)
    engine.put("weights", [pa.table({"act": np.arange(len(weights), dtype=np.int32), "weight": weights[:, 2].copy()})])
    derive_affinities(engine)
    activity, users = np.zeros((2, catalog.size))
    for batch in engine.batches("affinities"):
        activity += sum_by(batch["i"].to_numpy(), batch["score"].to_numpy(), catalog.size)
        users += sum_by(batch["i"].to_numpy(), None, catalog.size)
    activity /= UNIT

    # Without counts of stars and forks, the log's own users stand in for them, and a fork counts twice there too.
    forked = (part.where(part.actions == catalog.action_number("fork")) for part in training.data.parts())
    renown = users + sum(part.users_by_item() for part in forked)
    is_fork, owned = np.zeros(catalog.size, bool), dict[str, list[int]]()
    for item, facts in training.metadata.items():
        if (number := catalog.numbers.get(item)) is None:
            continue
        stars, forks = as_number(facts.get("stars")), as_number(facts.get("forks"))
        if stars is not None and forks is not None:
            renown[number] = max(2 * forks + stars, 0)
        is_fork[number] = str(facts.get("fork")).lower() in ("true", "1")
        if "owner" in facts:
            owned.setdefault(str(facts["owner"]), []).append(number)
    importance = np.sqrt(renown * activity)
    nodes = {"i": np.arange(catalog.size, dtype=np.int32), "activity": activity, "importance": importance}
    engine.put("nodes", [pa.table({**nodes, "is_fork": is_fork})])
    derive_neighbours(engine, training.options)
    Links.read(engine, "links", catalog.size).save(folder)
    save_arrays(folder, importance=importance, weights=weights)
    JSON.write(folder / "owners.json", {"owned": owned})
    return origin


def _weights(training: Training) -> tuple[Floats, str]:
    """A row for each action, and a last row of zeros for the actions that are newer than the build."""
    catalog = training.data.catalog
    if training.options.weights:
        table, origin = dict(training.options.weights), "the given weights"
    elif {"push", "pull_request", "fork"} & set(catalog.actions):
        table, origin = _GITHUB, "GitHub's weights"
    else:
        table = {action: _WORK if catalog.primary in (None, action) else _INTEREST for action in catalog.actions}
        origin = f"{catalog.primary or 'every action'} as specific interest"
    return np.array([*(table.get(action, (0, 0, 0)) for action in catalog.actions), (0, 0, 0)], float), origin


class Graph(ScoringModel):
    source = "graph"

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self.links = catalog, Links.load(folder)
        self.importance, self._weights = load_array(folder, "importance"), load_array(folder, "weights")
        self._owned: dict[str, list[int]] = JSON.read(folder / "owners.json")["owned"]

    def barred(self, user: str | None, touched: Ints) -> Ints:
        return np.concatenate([touched, np.array(self._owned.get(user or "", []), np.int64)])

    def lists(self, query: Query, n: int = LIST_LENGTH, shown: Mask | bool = True) -> dict[str, list[Recommendation]]:
        """The specific and the general list, which share no item."""
        history, allowed = self.catalog.history(query.history), self.allowed(query) & shown
        specific, general = self._by_interest(history, 0), self._by_interest(history, 1)
        lists = {"specific": self.choose(specific, allowed, n)}
        allowed[best(specific.values * allowed, n)] = False
        return lists | {"general": self.choose(general, allowed, n)}

    def score(self, history: History, allowed: Mask) -> Scores:
        specific, general = self._by_interest(history, 0), self._by_interest(history, 1)
        return Scores(
            np.maximum(specific.values, general.values),
            lambda item: (specific if specific.values[item] >= general.values[item] else general).explain(item),
        )

    def likeness(self, item: int) -> Scores:
        return Scores(self.links.dense(item, self.catalog.size), lambda _: f"near {self.catalog.items[item]}")

    def _by_interest(self, history: History, kind: int) -> Scores:
        items, slots = history.slots
        interest = 2 / (1 + np.exp(-sum_by(slots, self._weights[history.actions, kind], len(items)) / 6)) - 1
        items, interest = items[interest > 0], interest[interest > 0]
        places, counts = self.links.select(items, NEIGHBOURS)
        ranks = np.arange(1, len(places) + 1) - np.repeat(offsets_of(counts)[:-1], counts)
        targets = self.links.targets[places]
        importance = self.importance[targets]
        amounts = np.repeat(interest, counts) * np.log(importance) * (importance >= math.e) / (ranks + 1)
        votes, values = Votes(np.repeat(items, counts), targets, amounts), np.zeros(self.catalog.size)
        np.maximum.at(values, targets, amounts)
        name = ActionWeights._fields[kind]
        return Scores(values, lambda item: f"{name} interest in {self.catalog.items[votes.strongest(item)[1]]}")
