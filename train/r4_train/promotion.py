"""Train's core: fits on the earlier visits, and judges against the scorer in use on the later ones."""

from dataclasses import dataclass, replace

import numpy as np

from r4_common.clock import DAY
from r4_common.vectors import Floats
from r4_rank.model import Model
from r4_rank.scorer import Scorer
from r4_rank.timeline import Ints
from r4_train.examples import Examples
from r4_train.fitting import fit, fit_pools
from r4_train.metrics import Doubles, Ranks, deviations_above_chance, estimate

WINDOW = 60 * DAY
MOST_CLICKS = 50_000
LEAST_CLICKS = 24
LEAST_VISITS = 6
_JUDGED_SHARE = 0.3
_MOST_JUDGED_VISITS = 2000
_GROWTH = 0.5
_LONGEST_WAIT = 7 * DAY
_LEAST_DEVIATIONS_ABOVE_CHANCE = 3.5
# Of the 95% margin of the gain: a model must be more likely better than not, by a little.
_LEAST_GAIN_IN_MARGINS = 0.25


@dataclass(frozen=True)
class Verdict:
    summary: str
    winner: Model | None = None


def reason_to_wait(times: Ints, clicks: Ints, tried_through: int) -> str:
    """Given each visit's time and clicks. Empty when a model should be fitted."""
    if clicks.sum() < LEAST_CLICKS or len(times) < LEAST_VISITS:
        return (
            f"not enough data: {clicks.sum():,} clicks beside skipped articles in {len(times):,} visits,"
            f" and a model needs {LEAST_CLICKS} in {LEAST_VISITS}"
        )
    new = clicks[times > tried_through].sum()
    needed = int(np.ceil(_GROWTH * (clicks.sum() - new)))
    if new < (needed := min(needed, LEAST_CLICKS) if times.max() - tried_through >= _LONGEST_WAIT else needed):
        return f"not enough new data: {new:,} clicks since the last fit, and the next needs {needed:,}"
    return ""


def latest(examples: Examples, most_clicks: int) -> Examples:
    visits = int(np.searchsorted(np.cumsum(examples.clicks[::-1]), most_clicks, side="right"))
    return examples.span(max(len(examples) - max(visits, LEAST_VISITS), 0), len(examples))


def contest(examples: Examples, rival: Scorer, now: int, pools: Examples | None = None) -> Verdict:
    """The winner is the very model that was judged. A crowd's also learns from `pools`."""
    split = len(examples) - min(int(np.ceil(_JUDGED_SHARE * len(examples))), _MOST_JUDGED_VISITS)
    if rival.model:
        split = max(split, int(np.searchsorted(examples.times, rival.model.fitted_through, side="right")))
    if len(examples) - split < 2:
        return Verdict(f"not enough data later than {rival.name} to judge by")
    model, later = fit(examples.span(0, split), now), examples.span(split, len(examples))
    scores, rivals = (scorer.scores(later.features, later.prior) for scorer in (Scorer(model=model), rival))
    # Without the pull of each place, whatever ordered the page would seem to have foreseen its clicks.
    ours, theirs = _auc(scores + later.offsets, later), _auc(rivals + later.offsets, later)
    gain = estimate(ours - theirs)
    summary = f"AUC {ours.mean():.3f} on the latest {len(later):,} visits, against {theirs.mean():.3f} by {rival.name}"
    is_better = gain.mean > _LEAST_GAIN_IN_MARGINS * gain.margin + 1e-9
    if is_better and _is_beyond_chance(_auc(scores, later), examples):
        model = _with_pool_trees(model, pools) if pools else model
        return Verdict(summary, replace(model, auc=float(ours.mean()), rival_auc=float(theirs.mean())))
    return Verdict(summary)


def _with_pool_trees(model: Model, pools: Examples) -> Model:
    """Unless they foresee the later clicks no better than the prior, which then picks the pages."""
    earlier = pools.through(model.fitted_through)
    later = pools.span(len(earlier), len(pools))
    if len(earlier) < LEAST_CLICKS or not later:
        return model
    fitted = replace(model, pool_trees=fit_pools(earlier))
    ours, theirs = (
        _auc(Scorer(model=each).pool_scores(later.features, later.prior) + later.offsets, later)
        for each in (fitted, model)
    )
    return fitted if ours.mean() > theirs.mean() else model


def _auc(scores: Floats, examples: Examples) -> Doubles:
    return Ranks(scores, examples.labels, examples.sizes).auc()


def _is_beyond_chance(later_auc: Doubles, examples: Examples) -> bool:
    """Among random clicks one model beats another half the time, so the clicks must show some pattern first.

    The later visits can show it alone, or together with the earlier ones as scored by the prior, which never saw them.
    """
    split, clicks, sizes = len(examples) - len(later_auc), examples.clicks, examples.sizes
    auc = _auc(examples.prior, examples)
    auc[split:] = later_auc
    deviations = (deviations_above_chance(auc[first:], clicks[first:], sizes[first:]) for first in (0, split))
    return max(deviations) >= _LEAST_DEVIATIONS_ABOVE_CHANCE
