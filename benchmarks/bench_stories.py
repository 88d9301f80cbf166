"""How many repeated stories are folded, and how many reasons are true, with the encoder that `EMBEDDING_METHOD` names.

Inputs: `articles` and `articles-mixed`, as for `extraction`. The peers are thresholds on the vectors alone.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.harness import Figure, Options
from benchmarks.story_samples import BORN, Labels, page_labels, pages, written_stories
from r4_common.profile import Interest
from r4_common.records import Article, Impression, Reason
from r4_common.settings import Settings
from r4_embedding.encoder import load_encoder
from r4_rank.catalog import Catalog
from r4_rank.features import features
from r4_rank.history import History
from r4_rank.parameters import Parameters
from r4_rank.reasons import reasons
from r4_rank.similarity import Viewpoint
from r4_rank.stories import leads
from r4_rank.timeline import Ints

_LEAST_FOLDED, _MOST_WRONG, _LEAST_TRUE = 0.7, 0.01, 0.9
_PEER_STORY_COSINE, _PEER_READ_LIKENESS, _PEER_INTEREST_LIKENESS = 0.86, 0.25, 0.22
_ORDERS, _READERS, _READS = 20, 20, (5, 30, 120)
_NOW = BORN + 100


def measure(options: Options) -> Iterator[Figure]:
    folders = options.input("articles"), options.input("articles-mixed")
    encoder = load_encoder(Settings.from_environment())
    news, mixed = (pages(folder, encoder) for folder in folders)
    labels = page_labels(news["page text"] + mixed["page text"])
    for known in news:
        yield _folding(f"`articles`, {known}", news[known], labels.stories)
    yield _folding("`articles-mixed`, page text", mixed["page text"], [])
    yield _folding("model-written items in many languages", *written_stories(encoder))
    vectors = encoder.encode_queries(list(labels.interests))
    interests = [Interest(label, 1, vector, "typed") for label, vector in zip(labels.interests, vectors, strict=True)]
    for known in news:
        catalog = Catalog(news[known] + mixed[known])
        rows = _held_out(catalog, labels)
        yield _truth(f"Reasons that name an article, {known}", *_naming_articles(catalog, rows, labels))
        yield _truth(f"Reasons that name an interest, {known}", *_naming_interests(catalog, rows, labels, interests))


def _folding(what: str, articles: Sequence[Article], stories: list[set[str]]) -> Figure:
    catalog, ids = Catalog(articles), [article.id for article in articles]
    story_of = {name: min(story) for story in stories for name in story}
    truth = np.array([story_of.get(name, name) for name in ids])
    repeats, counts = len(ids) - len(set(truth)), np.zeros((2, 2))
    for seed in range(_ORDERS):
        rows = np.random.default_rng(seed).permutation(len(ids))
        for count, rule in zip(counts, (leads, _leads_by_cosine), strict=True):
            lead_rows = rows[rule(catalog, rows)]
            is_true = truth[lead_rows] == truth[rows]
            count += (is_true & (lead_rows != rows)).sum(), (~is_true).sum()
    (right, wrong), (peer_right, peer_wrong) = counts / _ORDERS
    return Figure(
        f"Folding {len(ids)} of {what}",
        f"{right:.1f} of {repeats} repeats, {wrong:.1f} wrong",
        f"a cosine of {_PEER_STORY_COSINE}: {peer_right:.1f}, {peer_wrong:.1f} wrong",
        f"{_LEAST_FOLDED:.0%}, and under {_MOST_WRONG * len(ids):.1f} wrong",
        bool(right >= _LEAST_FOLDED * repeats and wrong < _MOST_WRONG * len(ids)),
    )


def _leads_by_cosine(catalog: Catalog, rows: Ints) -> Ints:
    lead_of, vectors, feeds = np.arange(len(rows)), catalog.vectors[rows], catalog.feeds[rows]
    for place in range(len(rows)):
        is_same = (vectors[:place] @ vectors[place] >= _PEER_STORY_COSINE) & (feeds[:place] != feeds[place])
        lead_of[place] = min(np.flatnonzero(is_same & (lead_of[:place] == np.arange(place))), default=place)
    return lead_of


def _held_out(catalog: Catalog, labels: Labels) -> Ints:
    """The rules were shaped on the other half. A story lies whole in one."""
    story_of = {name: min(story) for story in labels.stories for name in story}
    names = [story_of.get(article.id, article.id) for article in catalog.articles]
    return np.flatnonzero([hashlib.sha256(name.encode()).digest()[0] % 2 for name in names])


Verdicts = Counter[bool | None]
"""Of entries: whether the reason was true, or None where it named nothing."""


def _naming_articles(catalog: Catalog, rows: Ints, labels: Labels) -> tuple[Verdicts, Verdicts]:
    articles = catalog.articles

    def are_related(one: str, other: str) -> bool:
        return any(one in subject and other in subject for subject in labels.subjects)

    ours, peers = Verdicts(), Verdicts()
    for seed, count in enumerate(_READS * _READERS):
        read = np.random.default_rng(seed).permutation(len(articles))[:count]
        history = History(catalog, [Impression(articles[row], opened_at=BORN + 1) for row in read])
        view, given = _reasons(history, np.setdiff1d(rows, read))
        for row, reason, likeness in zip(view.rows, given, view.to_liked, strict=True):
            name, nearest = articles[row].id, articles[view.liked_rows[likeness.argmax()]].id
            ours[are_related(name, reason.article_id) if reason.article_id else None] += 1
            peers[are_related(name, nearest) if likeness.max() >= _PEER_READ_LIKENESS else None] += 1
    return ours, peers


def _naming_interests(
    catalog: Catalog, rows: Ints, labels: Labels, interests: list[Interest]
) -> tuple[Verdicts, Verdicts]:
    ours, peers = Verdicts(), Verdicts()
    for interest in interests:
        view, given = _reasons(History(catalog, [], [interest]), rows)
        centred = interest.vector - catalog.centre(_NOW)
        likenesses = view.vectors @ centred / np.linalg.norm(centred) * catalog.scale(_NOW)
        for row, reason, likeness in zip(rows, given, likenesses, strict=True):
            is_true = catalog.articles[row].id in labels.interests[interest.label]
            ours[is_true if reason.kind == "interest" else None] += 1
            peers[is_true if likeness >= _PEER_INTEREST_LIKENESS else None] += 1
    return ours, peers


def _reasons(history: History, rows: Ints) -> tuple[Viewpoint, list[Reason]]:
    found = features(history, None, rows, np.full(len(rows), _NOW), Parameters())
    found["feed_wish"] = np.zeros(len(rows), np.float32)
    view = Viewpoint(history, rows, _NOW, Parameters())
    return view, reasons(view, found, {"likeness": found["nearest"], "interest": found["stated"]}, {})


def _truth(work: str, ours: Verdicts, peers: Verdicts) -> Figure:
    def told(verdicts: Verdicts) -> str:
        named = verdicts[True] + verdicts[False]
        return f"{verdicts[True] / max(named, 1):.0%} true of {named:,}, on {named / verdicts.total():.1%} of entries"

    is_met = ours[True] >= _LEAST_TRUE * (ours[True] + ours[False]) > 0
    return Figure(work, told(ours), f"likeness alone: {told(peers)}", f"{_LEAST_TRUE:.0%} true", is_met)
