"""Compares the models on the latest fifth of the log, having built them on the rest."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from r4_collab.answering import make_query
from r4_collab.arrays import best
from r4_collab.build import Build
from r4_collab.building import fit_into, read_log, workspace
from r4_collab.descriptions import UserLog, read_descriptions
from r4_collab.engine import open_engine
from r4_collab.holdout import Case, discounts, hold_out
from r4_collab.metadata import Metadata
from r4_collab.models.popular import Popular
from r4_collab.options import BuildOptions, Split
from r4_collab.terms import field_values
from r4_common.console import progress
from r4_common.errors import R4Error
from r4_common.files import replacing
from r4_common.settings import Settings

_MOST_USERS = 5000


@dataclass(frozen=True)
class Quality:
    model: str
    ndcg: float
    margin: float
    """Half the width of nDCG's 95% confidence interval over users."""
    recall: float
    hit_rate: float
    coverage: float
    """The share of all items that were offered to someone."""
    fallback: float
    """The share of the results that the popular fallback gave."""


@dataclass(frozen=True)
class Evaluation:
    split: Split
    n: int
    users: int
    models: list[Quality]
    """Best first."""


def evaluate(settings: Settings, options: BuildOptions | None = None, split: Split = "time", n: int = 10) -> Evaluation:
    """The build in use is left as it is."""
    options = options or BuildOptions()
    with workspace(settings) as scratch, open_engine(options.engine, settings, scratch) as engine:
        _, data = read_log(settings, options, engine, scratch / "whole")
        held = hold_out(data, split)
        cases = held.cases(_MOST_USERS)
        if not (cases and len(held.past.without_dislikes())):
            raise R4Error(
                "No user of the log's first four fifths goes on to choose a new item, so there is nothing to compare"
                " on. Import more events, or try --split user if they have no times."
            )
        held.past.save(scratch / "build/events")
        fit_into(scratch / "build", settings, held.past, engine, options)
        build = Build(scratch / "build")
        build.warm_up()
        if split == "time":
            # An item that is dated after the cut did not exist yet.
            pulse = build.pulse
            build.data.catalog.offerable[np.isnan(pulse.first) & (pulse.described > pulse.now)] = False
        attributes = read_descriptions(UserLog(settings))
        names = [*options.wanted, *(("trending", "latest") if "blend" in options.wanted else ())]
        models = [_judge(build, name, cases, attributes, n) for name in names]
    return Evaluation(split, n, len(cases), sorted(models, key=lambda quality: -quality.ndcg))


def _judge(build: Build, name: str, cases: list[Case], attributes: Metadata, n: int) -> Quality:
    data, model, popular = build.data, build.model(name), build.typed(Popular)
    rows, offered, gains = [], set[int](), discounts(n)
    with progress(f"judging {name}", len(cases)) as advance:
        for case in cases:
            user = data.user_ids[case.user].as_py()
            query = make_query(user, data.events_of(user), data.catalog.primary)
            allowed = model.allowed(query)
            history = replace(data.catalog.history(query.history), attributes=field_values(attributes.get(user, {})))
            own = best(model.score(history, allowed).values * allowed, n)
            allowed[own] = False
            results = np.concatenate([own, best(popular.scores.values * allowed, n - len(own))])
            hits = np.isin(results, case.wanted)
            ndcg = gains[: len(hits)] @ hits / gains[: len(case.wanted)].sum()
            fallback = (len(results) - len(own)) / max(len(results), 1)
            rows.append((ndcg, hits.sum() / len(case.wanted), hits.any(), fallback))
            offered.update(results.tolist())
            advance(1)
    ndcg, recall, hit_rate, fallback = np.array(rows, float).mean(axis=0).tolist()
    margin = float(1.96 * np.std([row[0] for row in rows]) / len(rows) ** 0.5)
    return Quality(name, ndcg, margin, recall, hit_rate, len(offered) / data.catalog.size, fallback)


def plot(evaluation: Evaluation, target: Path) -> None:
    """PNG, SVG or PDF, by the name's ending."""
    from matplotlib.figure import Figure

    figure, models, n = Figure(figsize=(10, 3.4), layout="constrained"), evaluation.models[::-1], evaluation.n
    panels = {
        f"nDCG@{n}, with 95% interval": ([model.ndcg for model in models], [model.margin for model in models]),
        f"Recall@{n}": ([model.recall for model in models], None),
        "Share of items offered": ([model.coverage for model in models], None),
    }
    for axes, (title, (values, margins)) in zip(figure.subplots(1, 3, sharey=True), panels.items(), strict=True):
        bars = axes.barh([model.model for model in models], values, xerr=margins, color="#3b6ea5")
        axes.bar_label(bars, fmt="%.3f", padding=3)
        axes.set_title(title, fontsize=11)
        axes.margins(x=0.2)
        axes.locator_params(axis="x", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
    cut = "the log" if evaluation.split == "time" else "each user's events"
    figure.suptitle(f"Models on the latest fifth of {cut}, {evaluation.users:,} users")
    with replacing(target) as draft:
        figure.savefig(draft, format=target.suffix[1:].lower(), dpi=130)
