"""Says why an article is on the list, by the cause that raised its score most."""

from collections.abc import Mapping

import numpy as np

from r4_common.clock import DAY
from r4_common.formats.neighbours import LEAST_READERS, AlsoRead
from r4_common.profile import Interest
from r4_common.records import Article, Reason
from r4_common.text import shortened
from r4_common.vectors import Floats
from r4_rank.features import Features
from r4_rank.kinship import kindred
from r4_rank.similarity import Viewpoint
from r4_rank.wishes import MORE, NEVER_MISS
from r4_rank.wording import name_found, needs_a_gloss, qualifies_a_name, share_found

EXPLORATION = Reason("Something different, from the articles least like your reading", "exploration")
_LEAST_STATED_LIKENESS = 0.4
_LEAST_PARTIAL_LIKENESS = 0.5
_LEAST_NAMELESS_LIKENESS = 0.55
_LEAST_FEED_READS = 3
_LEAST_FEED_SHARE = 0.1
_TITLE_CHARACTERS = 100


def reasons(
    view: Viewpoint, features: Features, terms: Mapping[str, Floats], also_read: Mapping[str, AlsoRead]
) -> list[Reason]:
    """A cause is only named where its sentence is true."""
    history, catalog = view.history, view.history.catalog
    lift = {name: (term - np.median(term)).tolist() for name, term in terms.items()}
    stated = features["stated"].tolist()
    interest_of = view.to_stated().argmax(axis=1).tolist() if history.stated else []
    # The term is zero where the time weight leaves likeness out.
    read_of = kindred(catalog, view.rows, view.liked_rows) if terms["likeness"].any() else {}
    wishes = features["feed_wish"].tolist()
    found = []
    for index, row in enumerate(view.rows.tolist()):
        article = catalog.articles[row]
        causes: list[tuple[float, Reason]] = []
        if wishes[index] == NEVER_MISS:
            causes.append((np.inf, Reason("From a feed that you never want to miss", "feed")))
        if history.stated and (match := _stated(history.stated[interest_of[index]], article, stated[index])):
            causes.append((lift["interest"][index], match))
        if row in read_of:
            read = catalog.articles[read_of[row]]
            sentence = "Because you read “{}”" if read.url in history.opened else "Because you starred “{}”"
            causes.append((lift["likeness"][index], _naming(read, sentence, "similar")))
        if link := also_read.get(article.url):
            read = catalog.articles[catalog.row_of[link.because]]
            # These links bring articles in through recall but add nothing to a score, so any real lift comes first.
            causes.append((0.0, _naming(read, "Readers of “{}” also read this", "also_read")))
        if "crowd_clicks_day" in features and lift["crowd"][index] > 0:
            others = features["crowd_clicks_day"][index] - (article.url in history.opened)
            # With fewer, the reason would tell a reader of a small server what one other person read.
            if others >= LEAST_READERS:
                causes.append((lift["crowd"][index], Reason("Popular with other readers today", "popular")))
        found.append(max(causes, key=lambda cause: cause[0])[1] if causes else _plain(features, index, article))
    return found


def _stated(interest: Interest, article: Article, likeness: float) -> Reason | None:
    label = interest.label
    if likeness < _LEAST_STATED_LIKENESS:
        return None
    if interest.kind != "typed":
        text = f"Close to your other reading, such as “{label}”" if label else "Close to your earlier profile"
        return Reason(text, "profile", keyword=label)
    share, name = share_found(label, article), name_found(label, article)
    # A name outweighs the rest in a vector: all news of Microsoft lies near "Microsoft lawsuits".
    text = f"Mentions “{name}”, from your interest" if name and share < 1 else "Matches your interest"
    is_sure = likeness >= _bar(label, share, name)
    return Reason(f"{text} “{label}”", "interest", keyword=label) if is_sure else None


def _bar(interest: str, share: float, name: str) -> float:
    # The rest of "Go programming language" only says which Go is meant.
    if share == 1 or needs_a_gloss(name):
        return _LEAST_STATED_LIKENESS
    # Without Intel, what lies near "Intel processors" is mostly about a rival.
    if not name and qualifies_a_name(interest):
        return _LEAST_NAMELESS_LIKENESS
    # Part of the wording is often another subject, as a stock car is no stock market.
    return _LEAST_PARTIAL_LIKENESS if share else _LEAST_STATED_LIKENESS


def _naming(read: Article, sentence: str, kind: str) -> Reason:
    return Reason(
        sentence.format(shortened(read.title or read.url, _TITLE_CHARACTERS)), kind, read.id, read.title, read.url
    )


def _plain(features: Features, index: int, article: Article) -> Reason:
    if features["feed_wish"][index] == MORE:
        return Reason("From a feed that you asked for more of", "feed")
    if features["feed_reads"][index] >= _LEAST_FEED_READS and features["feed_share"][index] >= _LEAST_FEED_SHARE:
        return Reason("From a feed that you often read", "feed")
    if features["age"][index] < DAY and not article.undated:
        return Reason("New in the last day", "fresh")
    return Reason("Unread in your subscriptions", "unread")
