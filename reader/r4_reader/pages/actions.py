"""What a reader does with an article, and what the browser reports."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Response

from r4_common import clock
from r4_common.errors import R4Error
from r4_common.preferences import PreferenceKind
from r4_common.records import Action, Feedback
from r4_common.web_records import Card, Undo, feed_key
from r4_reader.site import site_of, source_of
from r4_reader.visit import Poster, Text, Visit

router = APIRouter()

Reaction = Literal["star", "unstar", "less", "unless", "unforget", "read", "unread"]
_WORDS: dict[Reaction, str] = {
    "star": "Starred.",
    "unstar": "The star is gone.",
    "less": "You will see less like this.",
    "unless": "It no longer counts against similar articles.",
    "unforget": "It counts towards your interests again.",
    "read": "Marked as read.",
    "unread": "Marked as unread.",
}
# Later than this, a tab that was left open is another visit.
_SECONDS_OF_ONE_VISIT = clock.HOUR


@router.post("/act")
def act(
    visit: Poster, id: Text, action: Annotated[Reaction | Literal["mute_feed", "mute_site"], Form()], feed: Text = ""
) -> Response:
    card = _card(visit, id)
    url = card.article.url
    if action == "mute_feed":
        # Several feeds may list the article, and `feed` is the one that the page named.
        for shelf in (shelf for folder in visit.client.shelves().folders for shelf in folder.feeds):
            if feed_key(shelf.url) == feed:
                return mute(visit, "muted_feeds", shelf.url, site_of(shelf.title) or shelf.title)
        return mute(visit, "muted_feeds", card.article.feed_url, source_of(card))
    if action == "mute_site":
        return mute(visit, "muted_domains", site_of(url), site_of(url))
    visit.knowledge.give_feedback([Feedback(url, action)])
    if action == "unread" and visit.back.startswith("/article/"):
        visit.back = "/"  # to load the article again would be to open it
    back = _taking_back(card, action)
    return visit.done(_WORDS[action], Undo(back) if back else None)


def _taking_back(before: Card, action: Reaction) -> list[Feedback]:
    """What restores the card. Nothing for an act that changed nothing, or was itself an undoing."""

    def again(done: Action, at: int) -> list[Feedback]:
        return [Feedback(before.article.url, done, at, before.read_seconds)] if at else []

    now = clock.now()
    match action:
        case "star" if not before.starred_at:
            return again("unstar", now) + again("less", before.less_at)
        case "less" if not before.less_at:
            return again("unless", now) + again("star", before.starred_at)
        case "unstar":
            return again("star", before.starred_at)
        case "unforget" if before.forgotten:
            return again("forget", now)
        case "read" if before.unread:
            return again("unread", now)
        case "unread" if not before.unread:
            reading = again("open", before.opened_at) + again("finish", before.finished_at)
            return reading + again("less", before.less_at) or again("read", now)
    return []


def prefer(visit: Visit, kind: PreferenceKind, typed: str) -> list[str]:
    """Adds it, and returns the values that are new: none, one, or several from a list with commas."""
    before = getattr(visit.knowledge.preferences(), kind)
    visit.knowledge.add_preference(kind, typed)
    return [value for value in getattr(visit.knowledge.preferences(), kind) if value not in before]


def mute(visit: Visit, kind: PreferenceKind, typed: str, name: str) -> Response:
    if not (new := prefer(visit, kind, typed)):
        return visit.done(f"You have muted {name} already.")
    return visit.done(f"Muted {name}.", Undo(remove_preferences=[(kind, value) for value in new]))


@router.post("/undo")
def undo(visit: Poster, key: Text) -> Response:
    if not (take_back := visit.client.memo(f"undo {key}", Undo)):
        raise R4Error("That can no longer be undone here. History and Interests let you change it.")
    knowledge = visit.knowledge
    knowledge.give_feedback(take_back.feedback)
    if take_back.subscribe:
        knowledge.subscribe([take_back.subscribe])
        visit.services.run_now()
    if take_back.add_preference:
        knowledge.add_preference(*take_back.add_preference)
    for kind, value in filter(None, [take_back.remove_preference, *take_back.remove_preferences]):
        if value in getattr(knowledge.preferences(), kind):
            knowledge.remove_preference(kind, value)
    if take_back.priority:
        knowledge.set_priority(*take_back.priority)
    if take_back.freshness:
        knowledge.set_freshness(take_back.freshness)
    visit.client.refile(take_back.refile)
    if take_back.unmark:
        visit.client.unmark_all(take_back.unmark)
    visit.client.drop_memo(f"undo {key}")
    return visit.done("Undone.")


@router.post("/shown", status_code=204)
def shown(
    visit: Poster,
    id: Annotated[list[str], Form(max_length=200)],
    position: Annotated[list[int], Form(max_length=200, default_factory=list)],
    method: Annotated[list[str], Form(max_length=200, default_factory=list)],
    at: Annotated[int, Form()] = 0,
) -> None:
    """The entries of one page share its time, so that training compares those that were shown together."""
    moment = at if 0 <= clock.now() - at < _SECONDS_OF_ONE_VISIT else 0
    position_of, method_of = dict(zip(id, position, strict=False)), dict(zip(id, method, strict=False))
    visit.knowledge.give_feedback(
        Feedback(
            article.url, "show", moment, 0, position_of.get(article.id, 0), "for_you", method_of.get(article.id, "")
        )
        for article in (card.article for card in visit.client.cards(id))
    )


@router.post("/read", status_code=204)
def read(
    visit: Poster, id: Text, seconds: Annotated[int, Form(ge=0)], finished: Annotated[bool, Form()] = False
) -> None:
    """`seconds` are those since the page's last report, so that all visits add up."""
    card = _card(visit, id)
    total = card.read_seconds + min(seconds, clock.DAY)
    visit.knowledge.give_feedback([Feedback(card.article.url, "finish" if finished else "open", 0, total)])


def _card(visit: Visit, id: str) -> Card:
    for card in visit.client.cards([id]):
        return card
    raise HTTPException(404, "This article is no longer in any of your feeds.")
