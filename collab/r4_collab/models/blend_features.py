"""The blend's candidates, and what its ranker is told about each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask, best, load_array, save_arrays, sum_by
from r4_collab.catalog import History
from r4_collab.dataset import Dataset
from r4_collab.model import HALF_LIVES
from r4_collab.models import covisits
from r4_collab.models.als import Als
from r4_collab.models.base import Scores, ScoringModel
from r4_collab.models.blend_charts import CHARTED, TRENDS, Charts
from r4_collab.models.content import Content
from r4_collab.models.llr import LINKS_PER_ITEM, Llr
from r4_collab.models.next import Next
from r4_collab.models.vav import Vav
from r4_collab.pulse import Pulse

MODELS_USED = {
    "llr": 50,
    "als": 50,
    "next": 50,
    "vav": 30,
    "graph": 10,
    "popular": 15,
    "content": 20,
    "segment": 20,
    "latest": 15,
    "trending:10m": 10,
    "trending:1h": 20,
    "trending:6h": 15,
    "trending:1d": 20,
    "trending:1w": 10,
    "trending:30d": 10,
}
"""How many candidates each brings."""
_OTHER_SOURCES = {"covisits": 30, "followed": 30, "history": 40, "segment content": 20}
_SHORT_MEMORY = 4
_AGAINST_POPULARITY = ("llr", "als", "vav", "next", "recent als", "recent vav", "followed")
_COMPARABLE_BETWEEN_USERS = (
    "als",
    "next",
    "recent next",
    "history",
    "recent als",
    "followed",
    "content",
    "closeness",
    "segment",
)
NEVER = 1e10
_FACTS = ("users", "choosers", "choosers per user", "events per user", "mean score", "users' activity")


def save_item_facts(data: Dataset, folder: Path) -> None:
    """Shares rather than counts, since the ranker is trained on a part of the log and used on the whole."""
    size = data.catalog.size
    sums = np.zeros((6, size))
    for part in data.parts():
        pairs, scored = part.where(part.latest_of_pairs()), part.where(np.isfinite(part.scores))
        lengths = np.log(np.bincount(part.users - part.users[0])[pairs.users - part.users[0]])
        counted = [(rows.items, None) for rows in (pairs, part, part.choices(), scored)]
        sums += [sum_by(*each, size) for each in (*counted, (scored.items, scored.scores), (pairs.items, lengths))]
    users, events, choosers, scorings, scores, activity = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        facts = [
            users / users.sum(),
            choosers / choosers.sum(),
            choosers / (users + 5),
            events / (users + 1),
            scores / scorings,
            activity / users - activity.sum() / users.sum(),
        ]
    # The last row is that of an item without events.
    unknown = [0, 0, 0, 0, np.nan, np.nan]
    save_arrays(folder, facts=np.vstack([np.stack(facts, axis=1), unknown]).astype(np.float32))


@dataclass(frozen=True)
class Candidates:
    items: Ints
    features: dict[str, Floats]
    """Under a source's name, its score as a share of its best."""
    scores: Mapping[str, Scores]


class Sources:
    def __init__(self, model: Callable[[str], ScoringModel], pulse: Pulse, folder: Path) -> None:
        self._models = {name: model(name) for name in MODELS_USED if name not in CHARTED}
        self.pulse, self._charts = pulse, Charts(model, pulse)
        self.llr, self.als, self.vav = cast(Llr, model("llr")), cast(Als, model("als")), cast(Vav, model("vav"))
        self.content, self.catalog = cast(Content, model("content")), self.llr.catalog
        self.next = cast(Next, model("next"))
        self._facts = load_array(folder, "facts")

    def candidates(self, history: History, allowed: Mask, every: bool = False) -> Candidates:
        size, charts = self.catalog.size, self._charts.current()
        # Stored trees know their features by place, so the order is that of `MODELS_USED`.
        scores = {
            name: charts[name].scores if name in charts else self._models[name].score(history, allowed)
            for name in MODELS_USED
        }
        likeness, touches = covisits.taste(self.pulse, *history.distinct(history.recency(100)), size)
        lately = history.distinct(history.recency(1), history.ages < 6)
        scores["covisits"] = Scores(likeness, lambda _: "lately chosen by users like you")
        scores["followed"] = Scores(covisits.following(self.pulse, *lately, size), lambda _: "others went on to it")
        scores["history"] = Scores(
            sum_by(history.items, history.recency(16), size), lambda _: "you came across it before"
        )
        # The segments know only the build's items, and their descriptions lead to newer ones.
        favourites = best(scores["segment"].values, 50)
        alike = self.content.like(favourites, scores["segment"].values[favourites])
        scores["segment content"] = Scores(alike, lambda _: "described like what users with your attributes chose")
        counts = {} if every else MODELS_USED | _OTHER_SOURCES
        chosen = [
            charts[name].best(n, allowed) if name in charts else best(scores[name].values, n, allowed)
            for name, n in counts.items()
        ]
        items = np.unique(np.concatenate(chosen)) if chosen else np.flatnonzero(allowed)

        signals = {name: found.values[items] for name, found in scores.items()} | self._other_memories(history, items)
        signals |= {name: np.exp2(signals[name] - signals[name].max(initial=0)) for name in TRENDS}
        features = {name: values / (float(values.max(initial=0)) or 1) for name, values in signals.items()}
        features |= dict(zip(_FACTS, self._facts[np.minimum(items, len(self._facts) - 1)].T, strict=True))
        features |= self._now(history, items) | own_acts(history, items, self.llr)
        popularity = np.sqrt(features["share 30d"] + features["users"] + 1e-6)
        features |= {f"{name} per user": features[name] / popularity for name in _AGAINST_POPULARITY}
        features |= {f"raw {name}": signals[name] for name in _COMPARABLE_BETWEEN_USERS}
        features["covisits per user"] = (likeness[items] + 1) / (touches[items] + 1)
        features |= {name: np.full(len(items), value) for name, value in self._habits(history).items()}
        return Candidates(items, features, scores)

    def _other_memories(self, history: History, items: Ints) -> dict[str, Floats]:
        """The sources again, as if the user had done only the last few things, or all things at once."""
        size, als = self.catalog.size, self.als
        factors = als.factors[np.minimum(items, len(als.factors) - 1)] * (items < len(als.factors))[:, None]
        recent = history.distinct(history.recency(_SHORT_MEMORY))
        return {
            "recent als": factors @ als.taste(*als.known(history, _SHORT_MEMORY)),
            "lasting als": factors @ als.taste(*als.known(history, np.inf)),
            "recent vav": self.vav.score(history, self.catalog.offerable, _SHORT_MEMORY / 2).values[items],
            "recent llr": self.llr.links[0].votes(*recent, LINKS_PER_ITEM).totals(size)[items],
            "recent next": self.next.score(history, self.catalog.offerable, 4).values[items],
            "lasting next": self.next.score(history, self.catalog.offerable, 0.3).values[items],
            "closeness": self.content.closeness(history, items),
        }

    def _now(self, history: History, items: Ints) -> dict[str, Floats]:
        pulse, latest_visit = self.pulse, history.times[-1] if len(history.times) else -NEVER
        first, last, described = pulse.first[items], pulse.last[items], pulse.described[items]
        counts = {scale: pulse.counts(scale, items) for scale in HALF_LIVES}
        shares = {f"share {scale}": count / max(pulse.total(scale), 1e-9) for scale, count in counts.items()}
        described = np.where(np.isnan(first), np.minimum(described, pulse.now), np.nan)
        return shares | {
            "count 1h": counts["1h"],
            "count 1d": counts["1d"],
            "count 30d": counts["30d"],
            "rise 10m": (counts["10m"] + 1e-3) / (counts["1h"] + 1e-2),
            "rise 1h": (counts["1h"] + 1e-3) / (counts["1d"] + 1e-2),
            "rise 1d": (counts["1d"] + 1e-3) / (counts["30d"] + 1e-2),
            "since first event": np.fmin(pulse.now - first, NEVER),
            "since last event": np.fmin(pulse.now - last, NEVER),
            "since description": np.fmin(pulse.now - described, NEVER),
            "age at last visit": np.fmin(latest_visit - first, NEVER),
        }

    def _habits(self, history: History) -> dict[str, float]:
        if not len(history.items):
            return dict.fromkeys(("events", "occasions", "primary share", "span", "mainstream"), 0.0) | {
                "away": NEVER,
                "usual age": np.nan,
            }
        ages = np.log(np.fmax(history.times - self.pulse.first[history.items], 0) + 600)
        return {
            "events": len(history.items),
            "occasions": history.ages[0],
            "primary share": self.catalog.is_primary(history.actions).mean(),
            "span": history.times[-1] - history.times[0],
            "mainstream": np.log(self._facts[np.minimum(history.items, len(self._facts) - 1), 0] + 1e-6).mean(),
            "away": max(self.pulse.now - history.times[-1], 0),
            "usual age": ages[-50:].mean(),
        }


def own_acts(history: History, items: Ints, llr: Llr) -> dict[str, Floats]:
    """How often, how lately and on how many occasions the user came across each candidate, and by which actions."""
    slots = items.searchsorted(history.items)
    known = np.append(items, -1)[slots] == history.items
    slots, ages, actions = slots[known], history.ages[known], history.actions[known]
    since = np.full((2, len(items)), np.nan)
    since[:, slots] = ages, history.times[-1:] - history.times[known]
    occasions = np.unique(ages * len(items) + slots) % max(len(items), 1)
    return {
        "own steps since": since[0],
        "own seconds since": since[1],
        "own occasions": sum_by(occasions, None, len(items)),
        **{
            f"own {action}": sum_by(slots[actions == llr.catalog.action_number(action or "")], None, len(items))
            for action in llr.weights.actions[1:]
        },
    }
