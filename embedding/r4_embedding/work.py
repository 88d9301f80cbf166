"""Embedding's shell: fetches texts and reading from knowledge, and stores vectors and the profile."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import get_args

from r4_common import keys
from r4_common.batches import batches
from r4_common.keys import OTHER_SOURCES
from r4_common.knowledge import Knowledge
from r4_common.profile import PROFILE_KEY, Interest, Profile
from r4_common.profile.stored import load_learnt_profile, profile_text
from r4_common.records import Impression, VectorKind
from r4_common.stage import Outcome, Run, one_by_one
from r4_common.text import counted
from r4_common.vectors import Floats
from r4_embedding.encoder import article_text, load_encoder
from r4_embedding.interests import MOST_READS, learn_profile, lessons_of
from r4_embedding.remembered import encode_once
from r4_embedding.single_vector import FOLDED_KEY, MOST_REMEMBERED, fold
from r4_embedding.storage import TITLE_VECTORS

Encode = Callable[[Sequence[str]], Floats]

_TEXTS_PER_SAVE = 1000
_READS_THAT_OUTGROW_INHERITANCE = 20


def embed(run: Run) -> Iterable[Outcome]:
    encoder = cache(lambda: load_encoder(run.settings))

    def encode_queries(texts: Sequence[str]) -> Floats:
        return encoder().encode_queries(texts)

    def for_reader(run: Run, knowledge: Knowledge) -> Outcome:
        return update(knowledge, lambda texts: encoder().encode(texts), run.started_at, encode_queries)

    return one_by_one(for_reader)(run)


def update(knowledge: Knowledge, encode: Encode, now: int, encode_queries: Encode | None = None) -> Outcome:
    encoded = _encode_articles(knowledge, encode)
    model_name = knowledge.settings.model_name
    stored = knowledge.configs([keys.USER_EMBEDDING, FOLDED_KEY])
    before = load_learnt_profile(knowledge) or Profile([])

    typed = {interest.label: interest for interest in before.interests if interest.kind == "typed"}
    wanted = knowledge.preferences().interests
    if new := [text for text in wanted if text not in typed]:
        rows = (encode_queries or encode)(new)
        typed |= {text: Interest(text, 1.0, row, "typed", since=now) for text, row in zip(new, rows, strict=True)}

    own = knowledge.latest_impressions(MOST_REMEMBERED, skips=0)
    own_urls = {impression.article.url for impression in own if impression.closed}
    taught = lessons_of([*own, *_read_elsewhere(knowledge, own_urls, encode)])
    profile = learn_profile(taught, now)
    interests = [typed[text] for text in wanted] + [
        item if any(article.url in own_urls for article in item.articles) else replace(item, kind="elsewhere")
        for item in profile.interests
    ]
    if len(taught) < _READS_THAT_OUTGROW_INHERITANCE:
        interests += [interest for interest in before.interests if interest.kind == "inherited"][-1:]
    length = len(taught[0].vector) if taught else len(interests[0].vector) if interests else 0
    profile = replace(profile, interests=[interest for interest in interests if len(interest.vector) == length])

    single = fold(stored, taught, model_name, now)
    if single or profile_text(profile, model_name) != profile_text(before, model_name):
        # It covers the single vector before and after, in case the writes are cut short between them.
        covers = [values.get(keys.USER_EMBEDDING, "") for values in (stored, stored | single)]
        knowledge.set_configs({PROFILE_KEY: profile_text(profile, model_name, covers)} | single)
    return Outcome(encoded + len(new), len(profile.interests), note=f"learnt from {counted(len(taught), 'article')}")


def _encode_articles(knowledge: Knowledge, encode: Encode) -> int:
    texts = knowledge.texts_to_encode()
    for kind in get_args(VectorKind):
        for batch in batches([text for text in texts if text.kind == kind], _TEXTS_PER_SAVE):
            vectors = encode([article_text(text.title, text.text) for text in batch])
            knowledge.save_vectors(kind, {text.url: vector for text, vector in zip(batch, vectors, strict=True)})
    return len(texts)


def _read_elsewhere(knowledge: Knowledge, own_urls: set[str], encode: Encode) -> list[Impression]:
    """Such reading comes without vectors, so its titles are encoded."""
    found: dict[str, Impression] = {}
    for source in OTHER_SOURCES:
        for impression in knowledge.impressions(source) if source != knowledge.source else []:
            # Wise files an impression of a subscription only for what the reader looked at.
            if source == "wise" and not impression.closed:
                impression.opened_at = impression.changed_at
            if impression.closed and impression.article.title and impression.article.url not in own_urls:
                found[impression.article.url] = impression
    latest = sorted(found.values(), key=lambda impression: impression.changed_at)[-MOST_READS:]
    if bare := [impression.article for impression in latest if impression.article.vector is None]:
        settings = knowledge.settings
        folder = TITLE_VECTORS.path(settings, knowledge.reader)
        vectors = encode_once([article.title for article in bare], folder / f"{settings.model_name}.npz", encode)
        for article, vector in zip(bare, vectors, strict=True):
            article.vector = vector
    return latest
