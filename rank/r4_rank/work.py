"""Rank's shell: fetches each reader's candidates and reading, and stores the list."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from r4_common import clock, keys
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.formats.neighbours import Neighbours, read_neighbours
from r4_common.records import Placement
from r4_common.settings import Settings
from r4_common.stage import Outcome, Run, one_by_one
from r4_rank.crowd import Crowd
from r4_rank.learner import current_weights
from r4_rank.loading import Depth, RankSource, crowd_activity, load_history, recent_past
from r4_rank.parameters import load_parameters
from r4_rank.ranking import Ranking
from r4_rank.scorer import choose_scorer


class Others(NamedTuple):
    """What all readers did, which is the same for each."""

    crowd: Crowd | None
    neighbours: Neighbours


def rank(run: Run) -> Iterable[Outcome]:
    others = load_others(run.readers[0], run.started_at)
    return one_by_one(lambda _, knowledge: rank_for(knowledge, others))(run)


def load_others(knowledge: RankSource, now: int) -> Others:
    activity = crowd_activity(knowledge, now, now)
    return Others(Crowd(activity) if activity else None, _neighbours(knowledge.settings))


def _neighbours(settings: Settings) -> Neighbours:
    try:
        return read_neighbours(settings)
    except R4Error as error:
        # They only give reasons, so the list need not wait for them.
        log.warning("%s", error)
        return Neighbours()


def rank_for(knowledge: RankSource, others: Others, depth: Depth | None = None) -> Outcome:
    settings, (crowd, neighbours) = knowledge.settings, others
    acts = int(knowledge.configs([keys.ACTS]).get(keys.ACTS, 0))
    # Features see what happened before their moment, and that includes every act just counted.
    moment = clock.now() + 1
    if not (candidates := knowledge.candidates()):
        return Outcome(note="there are no candidates")
    parameters = load_parameters(knowledge)
    history = load_history(knowledge, recent_past(knowledge, parameters, depth), candidates)
    preferences = knowledge.preferences()
    muted, unmuted = [], []
    for candidate in candidates:
        article = candidate.article
        if cause := preferences.mute_cause(url=article.url, feed_url=article.feed_url, title=article.title):
            muted.append(Placement(candidate.id, 0.0, "mute", dropped=cause))
        else:
            unmuted.append(candidate)

    placements, note = [], ""
    if unmuted:
        rows = np.array([history.catalog.row_of[candidate.article.url] for candidate in unmuted], np.int64)
        also_read = neighbours.also_read(history.latest_reading(moment)) if neighbours else {}
        weights = current_weights(history, crowd, moment, parameters)
        ranking = Ranking(history, crowd, rows, moment, parameters, weights, preferences)
        scorer = choose_scorer(settings, knowledge.reader, ranking.features, crowd is not None)
        note = f"scored by {scorer.name if scorer.model else 'the built-in formula'}"
        if scorer.trouble:
            note += f", as {scorer.trouble}"
        if scorer.trouble and scorer.needs_mending:
            remedy = "Run `r4 train --force`, or choose a version from `r4 models list` with `r4 models rollback --to`"
            log.warning("For %s, %s. %s.", knowledge.reader, scorer.trouble, remedy)
        placements = ranking.placements(scorer, [candidate.id for candidate in unmuted], also_read)
    if settings.upload_score:
        knowledge.place([*placements, *muted], acts)

    dropped = Counter(
        "folded under their story" if item.story else "read elsewhere"
        for item in placements
        if item.story or item.dropped
    )
    return Outcome(len(candidates), len(placements) - dropped.total(), dropped + Counter(muted=len(muted)), note)
