"""Gives a typed interest a vector until the embedding stage does."""

from collections.abc import Sequence

import numpy as np

from r4_common import clock, vectors, words
from r4_common.profile import Interest, Profile
from r4_common.profile.stored import INTERIM_KEY, load_interim_interests, load_learnt_profile, profile_text
from r4_common.vectors import Floats, unit
from r4_embedding.encoder import Encoder
from r4_knowledge.rules import articles, config, freshness, indexing, searching
from r4_knowledge.scope import Scope
from r4_knowledge.tables import CANDIDATES
from r4_server.live.source import StoreSource

_MOST_NEW = 20
_MATCHES = 100
_MATCHES_OF_A_STAND_IN = 20


def give_vectors(scope: Scope, source: StoreSource, has_its_encoder: bool) -> list[str]:
    """Returns the entries that hold the words of the new interests."""
    learnt = {item.label for item in (load_learnt_profile(source) or Profile([])).interests if item.kind == "typed"}
    wanted = [text for text in source.preferences().interests if text not in learnt]
    before = {item.label: item for item in load_interim_interests(source)}
    new = [text for text in wanted if text not in before][-_MOST_NEW:]
    if new:
        indexing.catch_up(scope.store)
    matches = {text: _matching(scope, text) for text in new}
    encoded = _encoded(scope, new) if new and has_its_encoder else {}
    interests = [before[text] for text in wanted if text in before] + [
        Interest(text, 1.0, vector, "typed", since=clock.now())
        for text in new
        if (vector := encoded[text] if encoded else _stand_in(scope, matches[text])) is not None
    ]
    if [item.label for item in interests] != list(before):
        with scope.store.transaction():
            if freshness.read(scope).model:  # or the reader was erased meanwhile
                config.write(scope, scope.source, {INTERIM_KEY: profile_text(Profile(interests), scope.model)})
    return [entry for entries in matches.values() for entry in entries]


def _matching(scope: Scope, text: str) -> list[str]:
    """The articles with all its words, or else with its longest, which is most often the subject."""
    longest = max(words.words(text), key=len, default="")
    return searching.best(scope, text, _MATCHES) or searching.best(scope, longest, _MATCHES)


def _encoded(scope: Scope, texts: Sequence[str]) -> dict[str, Floats]:
    """Empty where the stages have left no int8 copy of the encoder that made the candidates' vectors."""
    from r4_embedding.encoder_cache import cached_copy

    some = (row["entry"] for row in scope.store.find(CANDIDATES, scope.own, ["entry"], limit=10))
    lengths = {
        len(vectors.from_bytes(each)) for each in articles.vectors_of(scope, some, [scope.model], "feed").values()
    }
    runtime = None if scope.settings.plain_encoder else cached_copy(scope.settings, texts)
    if not runtime or runtime.dimension not in lengths:
        return {}
    return dict(zip(texts, Encoder(runtime).encode(texts), strict=True))


def _stand_in(scope: Scope, matches: Sequence[str]) -> Floats | None:
    """The mean of the articles that best match its words."""
    packed = articles.vectors_of(scope, matches[:_MATCHES_OF_A_STAND_IN], [scope.model], "feed").values()
    return unit(unit(np.array([vectors.from_bytes(each) for each in packed])).mean(axis=0)) if packed else None
