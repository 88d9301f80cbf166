"""One refresh of one list."""

from dataclasses import replace

from r4_common import clock, keys
from r4_knowledge.rules import freshness
from r4_knowledge.scope import Scope
from r4_rank.loading import Depth
from r4_rank.work import Others, load_others, rank_for
from r4_server.live import admission, interests
from r4_server.live.articles import ArticleCache
from r4_server.live.source import StoreSource

_SECONDS_OF_A_CROWD = 300
_READERS_KEPT = 8
_DEPTH = Depth(reads=600, skips=1000)


class Refresh:
    """Keeps for a while what is slow to load. No act changes any of it."""

    def __init__(self) -> None:
        self._others: dict[str, tuple[int, Others]] = {}
        self._articles: dict[tuple[str, str, str], ArticleCache] = {}

    def __call__(self, scope: Scope) -> None:
        if not (state := freshness.read(scope)).is_stale:
            return
        # As the stage that made the list saw it, which may have run with other variables than this server.
        settings = replace(scope.settings, source=scope.source, model_name=state.model)
        has_its_encoder = state.model == scope.settings.model_name
        scope = replace(scope, settings=settings, model=state.model)
        source = StoreSource(scope, self._articles_of(scope))
        if state.needs_admission:
            matches = interests.give_vectors(scope, source, has_its_encoder)
            admission.admit(scope, state, matches)
        acts = int(source.configs([keys.ACTS]).get(keys.ACTS, 0))
        rank_for(source, self._others_of(source), _DEPTH)
        # Without candidates rank stores nothing, and the list is up to date all the same.
        source.place([], acts)

    def _articles_of(self, scope: Scope) -> ArticleCache:
        key = scope.reader, scope.source, scope.model
        # A new dictionary each time, since another thread may be reading the old one.
        kept = {name: cache for name, cache in self._articles.items() if not cache.is_expired}
        cache = kept.pop(key, None) or ArticleCache()
        self._articles = dict([*kept.items(), (key, cache)][-_READERS_KEPT:])
        return cache

    def _others_of(self, source: StoreSource) -> Others:
        name, now = source.settings.source, clock.now()
        if name not in self._others or not 0 <= now - self._others[name][0] < _SECONDS_OF_A_CROWD:
            self._others[name] = now, load_others(source, now)
        return self._others[name][1]
