"""Articles as the pages show them: one page of the list, one article, and what is related to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from r4_common import vectors
from r4_common.errors import NotFoundError
from r4_common.records import Listed
from r4_common.web_records import Card, ListPage
from r4_knowledge.rules import articles, freshness, inbox, listing, origins, preferences, status, subscriptions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import one_of
from r4_knowledge.tables import CANDIDATES, ENTRIES, IMPRESSIONS, INBOX, SUBSCRIPTIONS
from r4_knowledge.web import playback
from r4_knowledge.web.cursor import Cursor

_STATE_COLUMNS = ("opened_at", "visited_at", "finished_at", "starred_at", "less_at", "forgotten", "read_seconds")
_RELATED = 4
_SEARCHED_FOR_RELATED = 1000
_LEAST_RELATED_COSINE = 0.45


def of(scope: Scope, entries: Sequence[str], feed_urls: Sequence[str] = ()) -> list[Card]:
    """Each article that has reached this reader, with what they did with it, in the order given.

    One that several feeds list is shown as that of one of `feed_urls`.
    """
    origin_of = origins.of(scope, entries)
    if strays := [entry for entry, origin in origin_of.items() if feed_urls and origin["feed_url"] not in feed_urls]:
        for row in scope.store.find(INBOX, scope.own | {"entry": one_of(strays)}, ["entry", "feed_url"]):
            origin_of[row["entry"]] |= row if row["feed_url"] in feed_urls else {}
    feed_title = subscriptions.titles(scope, {origin["feed_url"] for origin in origin_of.values()})
    described = articles.described(scope, [origin_of[entry] for entry in entries if entry in origin_of])
    return _with_state(scope, [Card(article, feed_title[row["feed_url"]]) for row, article in described])


def with_reasons(scope: Scope, entries: Sequence[str]) -> list[Card]:
    """Like `of`, with what rank said of those that it has seen."""
    listed = [Card(**vars(each)) for each in listing.cards(scope, entries)]
    card_of = {card.article.id: card for card in _with_state(scope, listed)}
    if rest := [entry for entry in entries if entry not in card_of]:
        card_of |= {card.article.id: card for card in of(scope, rest)}
    return [card_of[entry] for entry in entries if entry in card_of]


def entries_numbered(scope: Scope, numbers: Sequence[int]) -> list[str]:
    """In the order given. An article's number may be gone with its row, and then it is on no list either."""
    row_of = scope.store.by(ENTRIES, "integer_id", {"integer_id": one_of(numbers)}, ["id"]) if numbers else {}
    return [row_of[number]["id"] for number in numbers if number in row_of]


def _with_state(scope: Scope, cards: Sequence[Card]) -> list[Card]:
    entries = [card.article.id for card in cards]
    state_of = scope.store.by(IMPRESSIONS, "entry", scope.own | {"entry": one_of(entries)}, _STATE_COLUMNS)
    stored = scope.store.by(ENTRIES, "id", {"id": one_of(entries)}, ["integer_id"])
    played = playback.played_seconds(scope, entries)
    marked, mutes = inbox.marked_among(scope, entries), preferences.read(scope)

    def completed(card: Card) -> Card:
        article = card.article
        state = state_of.get(article.id, IMPRESSIONS.columns)
        return replace(
            card,
            **{name: state[name] for name in _STATE_COLUMNS},
            number=stored.get(article.id, ENTRIES.columns)["integer_id"],
            unread=not (state["opened_at"] or state["less_at"] or article.id in marked),
            played_seconds=played.get(article.id, 0),
            muted=mutes.mute_cause(url=article.url, feed_url=article.feed_url, title=article.title) or "",
        )

    return list(map(completed, cards))


def texts(scope: Scope, entries: Sequence[str]) -> dict[str, str]:
    return articles.texts(scope, list(origins.of(scope, entries).values()))


def with_text(scope: Scope, entry: str) -> Card:
    for card in of(scope, [entry]):
        return replace(card, html=texts(scope, [entry]).get(entry, ""))
    raise NotFoundError("This article is not in any of your feeds, or it has passed retention.")


def unseen(scope: Scope, seen: Iterable[str], limit: int) -> list[str]:
    """The top of the list without these entries and the stories that they are folded under."""
    skipped = set(seen)
    if skipped:
        skipped |= scope.store.values(CANDIDATES, "story", scope.own | {"entry": one_of(skipped)})
    return list(islice((entry for entry in listing.order(scope) if entry not in skipped), limit))


def folded_entries(listed: Listed | Card) -> list[str]:
    return [articles.entry_id(source.url) for source in listed.other_sources]


def page(scope: Scope, after: Cursor, limit: int) -> ListPage:
    """The best that earlier pages did not hold, so that a new ranking between two pages repeats and skips nothing."""
    store = scope.store
    if limit:
        listing.fresh(scope)
    with store.snapshot():
        entries = unseen(scope, entries_numbered(scope, after.held), limit + 1)
        listed = with_reasons(scope, entries[:limit])
        held = one_of(entry for each in listed for entry in (each.article.id, *folded_entries(each)))
        following = Cursor(after.shown + len(listed), [*after.held, *store.values(ENTRIES, "integer_id", {"id": held})])
        latest = {"entry": entries[0]} if entries else {"ranked": True}
        ranked = store.find(CANDIDATES, scope.own | latest, ["ranked_at"], ["-ranked_at"], 1)
        found = ListPage(
            cards=listed,
            first_position=after.shown + 1,
            next=following.to_text() if len(entries) > limit else "",
            ranked_at=ranked[0]["ranked_at"] if ranked else 0,
            feeds=store.count(SUBSCRIPTIONS, scope.own),
        )
    if entries:
        return found
    # What was marked read leaves the candidates at the next run, and the time of its ranking goes with it.
    has_begun = found.ranked_at or freshness.read(scope).model or inbox.is_all_read(scope)
    return replace(found, is_muted=status.all_muted(scope), is_awaited=not has_begun)


def related(scope: Scope, entry: str) -> list[Card]:
    """The entries of the list that lie nearest in meaning."""
    others = unseen(scope, [entry], _SEARCHED_FOR_RELATED) if origins.of(scope, [entry]) else []
    models = [scope.model, scope.unnamed_model]
    packed = articles.vectors_of(scope, [entry, *others], models, "page")
    packed |= articles.vectors_of(scope, {entry, *others} - packed.keys(), models, "feed")
    own = packed.get(entry, b"")
    others = [other for other in others if own and len(packed.get(other, b"")) == len(own)]
    if not others:
        return []
    matrix = vectors.from_bytes(b"".join(packed[other] for other in others)).reshape(len(others), -1)
    cosines = vectors.unit(matrix) @ vectors.unit(vectors.from_bytes(own))
    nearest = np.argsort(-cosines, kind="stable")[:_RELATED]
    return of(scope, [others[index] for index in nearest if cosines[index] >= _LEAST_RELATED_COSINE])
