"""Train's shell: gathers visits from knowledge, and stores the winning model and each reader's quality report."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from r4_common.console import progress
from r4_common.knowledge import Knowledge
from r4_common.profile.quality import QUALITY_KEY, load_quality
from r4_common.records import Activity, Article, Impression
from r4_common.stage import Outcome, Run, one_by_one
from r4_rank.catalog import Catalog
from r4_rank.crowd import Crowd
from r4_rank.history import History
from r4_rank.learner import Learner
from r4_rank.loading import Past, crowd_activity, load_history, recent_past
from r4_rank.parameters import load_parameters
from r4_rank.registry import ModelRegistry
from r4_rank.scorer import choose_scorer, scorer_of
from r4_rank.timeline import Ints
from r4_rank.visits import Choice, choices
from r4_train.examples import Examples, examples_of, in_time_order, joined, pools_of
from r4_train.promotion import MOST_CLICKS, WINDOW, contest, latest, reason_to_wait
from r4_train.report import quality

MOST_POOLED_READERS = 500
_LEAST_CLICK_LIMIT = 10

_Gathered = tuple[Examples, Examples | None]
"""Visits, and for a crowd their clicks among all candidates."""


def train(run: Run) -> Iterable[Outcome]:
    trainer = _Trainer(run, crowd_activity(run.readers[0], run.started_at - WINDOW, run.started_at))
    return one_by_one(lambda _, knowledge: trainer.train_for(knowledge))(run)


@dataclass
class _Trainer:
    run: Run
    activity: list[Activity]
    """Empty where there is no crowd, and each reader has a model of their own."""

    def __post_init__(self) -> None:
        self._crowd = Crowd(self.activity) if self.activity else None
        self._since = self.run.started_at - WINDOW
        self._crowd_note = ""

    def train_for(self, knowledge: Knowledge) -> Outcome:
        settings = self.run.settings
        examples, _ = self._examples(knowledge, recent_past(knowledge, load_parameters(knowledge)))
        promoted = False
        if not self._crowd:
            promoted, note = self._try(
                ModelRegistry.personal(settings, knowledge.reader),
                examples.times,
                examples.clicks,
                lambda: self._examples(knowledge, Past(knowledge.impressions())),
            )
        elif not (note := self._crowd_note):
            visits = [visit for visits in self._visits_by_reader.values() for visit in visits]
            times, clicks = np.array([(visit.at, sum(visit.chosen)) for visit in visits], np.int64).reshape(-1, 2).T
            promoted, note = self._try(ModelRegistry.crowd(settings), times, clicks, lambda: self._everyones(knowledge))
            self._crowd_note = note
        if len(examples):
            scorer = choose_scorer(settings, knowledge.reader, examples.features, self._crowd is not None)
            knowledge.set_configs({QUALITY_KEY: quality(examples, scorer, load_quality(knowledge)).to_text()})
        return Outcome(len(examples), int(promoted), note=note)

    def _try(
        self, registry: ModelRegistry, times: Ints, clicks: Ints, gather: Callable[[], _Gathered]
    ) -> tuple[bool, str]:
        if wait := reason_to_wait(times, clicks, 0):
            return False, wait
        with registry.locked():
            if not self.run.force and (wait := reason_to_wait(times, clicks, registry.tried_through())):
                return False, wait
            examples, pools = gather()
            examples = latest(examples, self._click_limit)
            rival = scorer_of(registry, examples.features)
            verdict = contest(examples, rival, self.run.started_at, pools and latest(pools, self._click_limit))
            version = registry.record_attempt(int(times.max()), verdict.winner)
        if verdict.winner:
            return True, f"promoted {registry.name(version)}: {verdict.summary}"
        return False, f"kept {rival.name}, as a new LightGBM model was not clearly better: {verdict.summary}"

    def _examples(self, knowledge: Knowledge, past: Past, with_pools: bool = False) -> _Gathered:
        visits = choices(past.impressions, max(self._since, past.whole_since))
        history = load_history(knowledge, past, knowledge.candidates()) if visits else History(Catalog([]), [])
        learner = Learner(history, self._crowd, load_parameters(knowledge))
        return examples_of(learner, visits), pools_of(learner, visits) if with_pools else None

    def _everyones(self, knowledge: Knowledge) -> _Gathered:
        counts = Counter({reader: len(visits) for reader, visits in self._visits_by_reader.items() if visits})
        parts = []
        with progress("Gathering readers' visits", min(len(counts), MOST_POOLED_READERS)) as advance:
            for reader, _ in counts.most_common(MOST_POOLED_READERS):
                theirs = knowledge.as_reader(reader)
                parts.append(self._examples(theirs, Past(theirs.impressions()), with_pools=True))
                advance(1)
        examples, pools = (in_time_order(joined(kind)) for kind in zip(*parts, strict=True))
        return examples, pools

    @cached_property
    def _visits_by_reader(self) -> dict[str, list[Choice]]:
        """Tells whether a fit is due without fetching anyone's articles."""
        by_reader: dict[str, list[Impression]] = {}
        for item in self.activity:
            acts = item.opened_at, item.finished_at, item.starred_at, item.less_at
            by_reader.setdefault(item.reader, []).append(Impression(Article(item.url), item.shown_at, *acts))
        return {reader: choices(impressions, self._since) for reader, impressions in by_reader.items()}

    @cached_property
    def _click_limit(self) -> int:
        limit = self.run.settings.training_clicks
        return limit if limit >= _LEAST_CLICK_LIMIT else MOST_CLICKS
