"""The whole funnel: profile, recall, prerank, rank and the list's rules, choosing among all recent articles."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from r4_common.algorithm_config import DEFAULT_SIZE, PRERANK_SIZE, RECALL_SIZE
from r4_common.console import progress
from r4_common.profile import Profile
from r4_embedding.interests import MOST_READS, Lesson, learn_profile
from r4_rank.history import History
from r4_rank.learner import current_weights
from r4_rank.parameters import Parameters
from r4_rank.ranking import Ranking
from r4_rank.scorer import Scorer
from r4_rank.timeline import Ints
from r4_recall.selection import age_penalty, appraise, choose
from r4_replay.engine import Engine, Replayed
from r4_replay.log import Visit
from r4_replay.scored import PRIOR_ALONE
from r4_train.metrics import Estimate, estimate

LIST_LENGTH = 20
FINISHED_LIST, BY_SCORE = "R4's list", "R4 without the list's rules"
# A log may hold fewer recent articles than recall keeps, so its cuts are also tried in proportion to the pool.
TIGHT_RECALL_SHARE, TIGHT_PRERANK_SHARE = 0.5, 0.15


@dataclass(frozen=True)
class Funnel:
    visits: int
    pool: float
    """The mean number of articles to choose from."""
    clicks_in_pool: float
    """The share of the sampled clicks that fell on them. The other shares are of these."""
    hit_rate: dict[str, Estimate]
    feeds: dict[str, float]
    """How many a list draws on."""
    likeness: dict[str, float]
    """The mean cosine between a list's articles."""
    survival: dict[str, Estimate]
    window: int
    """In seconds: how old the articles to choose from may be."""


def measure_funnel(engine: Engine, replayed: Replayed, most_visits: int) -> Funnel | None:
    """None if no sampled click fell on a recent article."""
    with_clicks = [visit for visit in replayed.visits if visit.clicked]
    places = np.unique(np.linspace(0, len(with_clicks) - 1, min(most_visits, len(with_clicks))).astype(int))
    by_reader = defaultdict(list)
    for place in places.tolist():
        by_reader[with_clicks[place].reader].append(with_clicks[place])
    trials, readers = [], []
    with progress("Running the funnel", len(places)) as advance:
        for code, (reader, visits) in enumerate(by_reader.items()):
            history = engine.history(reader, engine.last_period)
            for visit in visits:
                trial = _Trial(engine, history, visit)
                if len(trial.wanted):
                    trial.run(replayed.schedules[reader].at(visit.at))
                    trials.append(trial.figures)
                    readers.append(code)
                advance(1)
    if not trials:
        return None

    def estimates(figure: str) -> dict[str, Estimate]:
        names = trials[0][figure]
        return {name: estimate(np.array([each[figure][name] for each in trials]), np.array(readers)) for name in names}

    def means(figure: str) -> dict[str, float]:
        return {name: found.mean for name, found in estimates(figure).items()}

    counts = means("counts")
    in_pool = counts["wanted"] * len(trials) / sum(len(with_clicks[place].clicked) for place in places.tolist())
    hit_rate, survival = estimates("hit_rate"), estimates("survival")
    variety = means("feeds"), means("likeness")
    return Funnel(len(trials), counts["pool"], in_pool, hit_rate, *variety, survival, engine.world.log.window)


class _Trial:
    def __init__(self, engine: Engine, history: History, visit: Visit) -> None:
        self._engine, self._history, self._catalog, self._moment = engine, history, history.catalog, visit.at
        recent = self._catalog.born_between(visit.at - engine.world.log.window, visit.at)[::-1]
        is_unread = history.reads.by_article.count(recent, np.full(len(recent), visit.at)) == 0
        self._pool = recent[is_unread & self._catalog.has_vector[recent]]
        self.wanted = np.intersect1d(self._pool, [self._catalog.row_of[key] for key in visit.clicked])
        self.figures: dict[str, dict[str, float]] = defaultdict(dict)

    def run(self, scorer: Scorer) -> None:
        pool, profile = self._pool, self._profile()
        self._weights = current_weights(self._history, self._engine.crowd, self._moment, Parameters())
        self.figures["counts"] = {"pool": len(pool), "wanted": len(self.wanted)}
        recalled = self._cut(pool, profile, DEFAULT_SIZE[RECALL_SIZE], "recall")
        self._rank(self._cut(recalled, profile, DEFAULT_SIZE[PRERANK_SIZE], "prerank"), scorer, FINISHED_LIST, BY_SCORE)
        sizes = (max(int(share * len(pool)), LIST_LENGTH) for share in (TIGHT_RECALL_SHARE, TIGHT_PRERANK_SHARE))
        recalled = self._cut(pool, profile, next(sizes), "tight recall")
        self._rank(self._cut(recalled, profile, next(sizes), "tight prerank"), scorer, "R4's list after tight cuts")
        for name, scores in self._engine.baselines(self._history, pool, np.full(len(pool), self._moment)).items():
            self._judge(name, pool[np.argsort(-scores, kind="stable")])

    def _profile(self) -> Profile | None:
        liked, catalog = self._history.liked, self._catalog
        span = liked.latest(self._moment, MOST_READS)
        reading = zip(
            liked.rows[span].tolist(),
            liked.times[span].tolist(),
            liked.weights(span, self._moment).tolist(),
            strict=True,
        )
        taught = [Lesson(catalog.articles[row], catalog.vectors[row], at, weight) for row, at, weight in reading]
        return learn_profile(taught, self._moment) if taught else None

    def _cut(self, rows: Ints, profile: Profile | None, size: int, name: str) -> Ints:
        catalog = self._catalog
        dots = catalog.vectors[rows] @ profile.probes.T if profile else np.empty((len(rows), 0), np.float32)
        scores, sources = appraise(profile, dots, age_penalty(self._moment - catalog.born[rows]))
        kept = rows[choose(scores, catalog.feeds[rows], sources, size)]
        self.figures["survival"][name] = float(np.isin(self.wanted, kept).mean())
        return kept

    def _rank(self, rows: Ints, scorer: Scorer, name: str, name_by_score: str = "") -> None:
        ranking = Ranking(self._history, self._engine.crowd, rows, self._moment, Parameters(), self._weights)
        self._judge(name, rows[ranking.arrange(scorer, LIST_LENGTH)[0].places])
        if name_by_score:
            self._judge(name_by_score, rows[np.argsort(-ranking.scores(scorer), kind="stable")])
            self._judge(PRIOR_ALONE, rows[np.argsort(-ranking.scores(Scorer()), kind="stable")])

    def _judge(self, name: str, ordered: Ints) -> None:
        top = ordered[:LIST_LENGTH]
        cosines = self._catalog.vectors[top] @ self._catalog.vectors[top].T
        self.figures["hit_rate"][name] = float(np.isin(self.wanted, top).mean())
        self.figures["feeds"][name] = len(np.unique(self._catalog.feeds[top]))
        self.figures["likeness"][name] = float(cosines.sum() - cosines.trace()) / max(len(top) * (len(top) - 1), 1)
