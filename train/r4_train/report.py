"""How well the ranking foresaw one reader's clicks, beside newest-first."""

import numpy as np

from r4_common.clock import DAY
from r4_common.profile.quality import Quality, QualityPoint
from r4_rank.scorer import Scorer
from r4_train.examples import Examples
from r4_train.metrics import Doubles, Ranks, estimate

MOST_DAYS = 365
LEAST_VISITS_TO_TELL = 10


def quality(examples: Examples, scorer: Scorer, earlier: Quality | None) -> Quality:
    """No visit is scored by a model that saw it: those before the model get the prior, or keep their stored figure."""
    model_since = scorer.model.created_at if scorer.model else 0
    is_later = np.repeat(examples.times > model_since, examples.sizes)
    scores = np.where(is_later, scorer.scores(examples.features, examples.prior), examples.prior)
    ours = Ranks(scores, examples.labels, examples.sizes).auc()
    newest = Ranks(-examples.features["age"], examples.labels, examples.sizes).auc()

    days = examples.times // DAY * DAY
    points = {
        day: QualityPoint(day, int(on.sum()), round(float(ours[on].mean()), 4), round(float(newest[on].mean()), 4))
        for day in np.unique(days).tolist()
        for on in [days == day]
    }
    for point in earlier.points if earlier else []:
        # A day may have begun to leave the window, or have been scored by an earlier model.
        if point.day not in points or point.visits > points[point.day].visits or point.day + DAY <= model_since:
            points[point.day] = point
    return Quality(scorer.name, verdict(ours, newest), [points[day] for day in sorted(points)][-MOST_DAYS:])


def verdict(ours: Doubles, newest: Doubles) -> str:
    """Given each visit's AUC."""
    if len(ours) < LEAST_VISITS_TO_TELL:
        return (
            f"Too early to tell: {len(ours)} of the {LEAST_VISITS_TO_TELL} visits with a click that a comparison needs."
        )
    gain = estimate(ours - newest)
    figures = f"AUC {ours.mean():.2f} against {newest.mean():.2f}, over {len(ours):,} visits"
    if abs(gain.mean) <= gain.margin:
        return f"The ranking and newest-first cannot be told apart for you yet: {figures}."
    return f"The ranking {'beats' if gain.mean > 0 else 'trails'} newest-first for you: {figures}."
