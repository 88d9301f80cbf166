"""Co-occurrence and cross-occurrence, with links chosen by log-likelihood ratio."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from r4_collab.arrays import Floats, Ints, Mask
from r4_collab.catalog import Catalog, History
from r4_collab.cooccurrence import Linking, derive_acts, derive_links
from r4_collab.formats import JSON
from r4_collab.links import Links, Votes
from r4_collab.model import DISLIKES
from r4_collab.models.base import Scores, ScoringModel, Training

LINKS_PER_ITEM = 100
_MOST_SECONDARY_BY_DEFAULT = 16


@dataclass(frozen=True)
class Weights:
    actions: list[str | None]
    """The primary one first; None stands for any."""
    linked: list[float]
    """For each action, the weight of the links of the items that the user took it on."""
    own: list[float]
    """For each action, the weight of those items themselves: what was viewed is often what is bought."""
    memory: float = 32

    def save(self, folder: Path) -> None:
        JSON.write(folder / "weights.json", asdict(self))

    def describe(self) -> str:
        shares = zip(self.actions, self.linked, self.own, strict=True)
        parts = (f"{action} {linked:g}" + (f" (own items {own:g})" if own else "") for action, linked, own in shares)
        memory = f"an event {self.memory:g} steps back counts a quarter"
        return f"{', '.join(parts)}; {memory}" if len(self.actions) > 1 else memory


def fit(training: Training, folder: Path) -> str:
    data, options = training.data, training.options
    catalog = data.catalog
    others = [action for action in catalog.actions if catalog.primary and action not in (catalog.primary, *DISLIKES)]
    wished = others[:_MOST_SECONDARY_BY_DEFAULT] if options.secondary is None else options.secondary
    secondary = [action for action in others if action in wished]
    actions = [catalog.primary, *secondary]
    numbers = [None if action is None else catalog.action_number(action) for action in actions]
    users = sum(int(np.count_nonzero(np.diff(part.users))) + 1 for part in data.parts())
    link = _link_on_a_cluster if options.engine == "spark" else _link_here
    link(training, numbers, Linking(users, options.max_users_per_item, LINKS_PER_ITEM), folder)
    Weights(actions, [1.0] + [0.5] * len(secondary), [0.0] + [1.0] * len(secondary)).save(folder)
    return "default weights, since too few users are left to choose on"


def _link_here(training: Training, actions: Sequence[int | None], linking: Linking, folder: Path) -> None:
    from r4_collab.sparse_links import Targets, acts_of, save_links

    data = training.data
    for number, action in enumerate(actions):
        acts = acts_of(data, action, training.options.max_items_per_user)
        if not number:
            primary = Targets(acts, (len(data.user_ids), data.catalog.size))
        save_links(folder / str(number), acts, primary, linking, is_one_action=not number)


def _link_on_a_cluster(training: Training, actions: Sequence[int | None], linking: Linking, folder: Path) -> None:
    engine = training.engine
    for number, action in enumerate(actions):
        acts = "secondary_acts" if number else "primary_acts"
        derive_acts(engine, acts, action, training.options.max_items_per_user)
        derive_links(engine, "links", acts, "primary_acts", linking)
        Links.read(engine, "links", training.data.catalog.size).save(folder / str(number))


class Llr(ScoringModel):
    source = "llr"

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog = catalog
        self.weights = Weights(**JSON.read(folder / "weights.json"))
        self.links = [Links.load(folder / str(number)) for number in range(len(self.weights.actions))]

    def acted_on(self, history: History, memory: float) -> list[tuple[Ints, Floats]]:
        """For each action, the history's items and how much each counts."""
        recency = history.recency(memory)
        return [
            history.distinct(recency, None if action is None else history.actions == self.catalog.action_number(action))
            for action in self.weights.actions
        ]

    def evidence(self, history: History, memory: float) -> list[Votes]:
        """The votes of each action's links, and then those of each action's own items."""
        acted = self.acted_on(history, memory)
        linked = [links.votes(*own, LINKS_PER_ITEM) for links, own in zip(self.links, acted, strict=True)]
        return linked + [Votes(items, items, weights) for items, weights in acted]

    def score(self, history: History, allowed: Mask) -> Scores:
        weights = self.weights
        evidence = zip(self.evidence(history, weights.memory), weights.linked + weights.own, strict=True)
        weighted = [Votes(votes.sources, votes.targets, votes.amounts * weight) for votes, weight in evidence]

        def explain(item: int) -> str:
            (_, source), kind = max((votes.strongest(item), kind) for kind, votes in enumerate(weighted))
            action = weights.actions[kind % len(weights.actions)]
            if source == item:
                return f"your {action or 'interest'} of this item"
            return f"often goes with {f'your {action} of ' if action else ''}{self.catalog.items[source]}"

        targets, amounts = (
            np.concatenate(parts) for parts in zip(*((v.targets, v.amounts) for v in weighted), strict=True)
        )
        return Scores(Votes(targets, targets, amounts).totals(self.catalog.size), explain)

    def likeness(self, item: int) -> Scores:
        return Scores(
            self.links[0].dense(item, self.catalog.size), lambda _: f"often goes with {self.catalog.items[item]}"
        )
