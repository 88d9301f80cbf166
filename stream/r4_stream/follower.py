"""The learner as a collaborative model that follows the local event log."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from r4_collab.log import EventLog, Revision
from r4_collab.model import DISLIKES, Query, Recommendation
from r4_common.console import log
from r4_common.errors import describe
from r4_common.settings import Settings
from r4_stream import snapshot
from r4_stream.model import MAX_SCORE, Floats, Model
from r4_stream.parameters import parameters_of
from r4_stream.snapshot import Learned
from r4_stream.storage import SNAPSHOT

NAME = "stream"
POLL_SECONDS = 2
SAVE_SECONDS = 60
MAX_HISTORY = 1000


class StreamModel:
    """Learns whatever the log has gained before it answers, so an event always counts in the next answer."""

    def __init__(self, settings: Settings) -> None:
        self._log, self._parameters = EventLog(settings), parameters_of(settings.environment)
        self._path = SNAPSHOT.file(settings)
        self._lock = threading.Lock()
        self._learned: Learned | None = None
        self._saved = Revision()
        self._save_at = 0.0
        self._asked = False

    def recommend(self, query: Query, n: int) -> list[Recommendation]:
        with self._lock:
            for kind, model in self._catch_up().models.items():
                if (scores := self._scores(model, kind, query)) is not None:
                    best = model.products.best(scores, n, query.exclude, query.among)
                    what = "rating" if kind == "given" else "interest"
                    return [Recommendation(item, score, NAME, f"predicted {what} {score:.3g}") for item, score in best]
        return []

    def similar(self, item: str, query: Query, n: int) -> list[Recommendation]:
        with self._lock:
            for model in self._catch_up().models.values():
                if item in model.products.index:
                    best = model.products.best(model.likeness(item), n, query.exclude | {item}, query.among)
                    return [
                        Recommendation(other, score, NAME, f"factors like those of {item}") for other, score in best
                    ]
        return []

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keeps up with the log in a thread, and saves now and then and at the end.

        Nothing is read or imported for a model that nobody has ever asked.
        """
        stop = threading.Event()
        thread = threading.Thread(target=self._follow, args=(stop,), name="stream", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _scores(self, model: Model, kind: str, query: Query) -> Floats | None:
        """A user whom the model does not know is placed by the history of the query, if that says anything."""
        if query.user is not None and query.user in model.users.index:
            return model.scores(query.user)
        ratings = [
            (event.item, float(event.action not in DISLIKES) if event.score is None else event.score)
            for event in query.history[-MAX_HISTORY:]
            if event.item in model.products.index
            and (event.score is None) == (kind == "implied")
            and abs(event.score or 0) <= MAX_SCORE
        ]
        if not ratings:
            return None
        from r4_stream.learning import fold_in

        return model.scores_for(fold_in(model, ratings, self._parameters))

    def _catch_up(self) -> Learned:
        self._asked = True
        # Set aside while it changes, so that a failure leaves nothing half learned.
        learned, self._learned = self._learned, None
        if learned is None:
            learned = snapshot.load(self._path, self._parameters)
            self._saved = learned.revision
        revision = self._log.revision()
        if revision.erasures != learned.revision.erasures or revision.end < learned.revision.end:
            # A step cannot be taken back, so forgetting means learning the rest again.
            self._path.unlink(missing_ok=True)
            learned = Learned.nothing(self._parameters, revision.erasures)
        if revision.end > learned.revision.end:
            self._learn(learned)
        self._learned = learned
        return learned

    def _learn(self, learned: Learned) -> None:
        from r4_stream.learning import iterate
        from r4_stream.ratings import given_ratings, implied_ratings, scored, unscored

        events, end = self._log.follow(learned.revision.end)
        for kind, choose, convert in (("given", scored, given_ratings), ("implied", unscored, implied_ratings)):
            if len(chosen := choose(events)):
                ratings = convert(chosen, learned.models[kind])
                for number in range(self._parameters.iterations):
                    iterate(learned.models[kind], ratings, self._parameters, number == 0)
        learned.revision = Revision(end, learned.revision.erasures)

    def _follow(self, stop: threading.Event) -> None:
        while True:
            last, pause = stop.is_set(), POLL_SECONDS
            try:
                if self._asked or self._path.exists():
                    self._keep_up(save_now=last)
            except Exception as error:
                advice, pause = describe(error), SAVE_SECONDS
                log.error("The stream model is behind the event log: %s", advice or error, exc_info=not advice)
            if last:
                return
            stop.wait(pause)

    def _keep_up(self, save_now: bool) -> None:
        with self._lock:
            learned = self._catch_up()
            if learned.revision != self._saved and (save_now or time.monotonic() >= self._save_at):
                snapshot.save(learned, self._path)
                self._saved, self._save_at = learned.revision, time.monotonic() + SAVE_SECONDS
