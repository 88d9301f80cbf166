"""Typed and learned interests, freshness, mutes, and "why was this not shown?"."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response

from r4_common import keys
from r4_common.errors import R4Error
from r4_common.knowledge import RefusedError
from r4_common.preferences import TIME_WEIGHT_OF, Freshness, PreferenceKind, Priority
from r4_common.profile import Interest, load_profile
from r4_common.records import Feedback, SubscribedFeed
from r4_common.text import counted
from r4_common.urls import shown_url
from r4_common.web_records import Undo
from r4_reader.pages.actions import mute, prefer
from r4_reader.site import Notice
from r4_reader.visit import Poster, Text, Viewer, Visit

router = APIRouter()

Kind = Annotated[Literal["interests", "muted_words", "muted_feeds", "muted_domains"], Form()]
_EFFECT_OF: dict[Freshness, str] = {
    "least": "Age counts for little. An old article that suits you keeps its place.",
    "less": "Older articles that suit you stay longer.",
    "normal": "What is new and what suits you are in balance.",
    "more": "New articles move up, and older ones sink sooner.",
    "most": "Being new counts for most, and your taste for less.",
    "default": "The server’s own setting applies.",
}


@router.get("/interests")
def interests(visit: Viewer, why: Annotated[str, Query(max_length=4000)] = "") -> Response:
    return _page(visit, why=why)


@router.post("/preferences/add")
def add(visit: Poster, kind: Kind, value: Text = "") -> Response:
    name = f"“{' '.join(value.split())}”"
    try:
        if kind != "interests":
            _return_to(visit, kind)
            return mute(visit, kind, value, name)
        new = prefer(visit, kind, value)
    except RefusedError as error:
        if visit.wants_json:
            raise
        return _page(visit, 400, Notice(str(error), problem=True), typed={kind: value})
    if not new:
        return visit.done(f"{name} is among your interests already.")
    visit.services.run_now()
    return visit.done(f"Added {name}.", Undo(remove_preferences=[(kind, each) for each in new]))


@router.post("/preferences/remove")
def remove(visit: Poster, kind: Kind, value: Text) -> Response:
    """Sent again, it gives the same answer."""
    if value in getattr(visit.knowledge.preferences(), kind):
        visit.knowledge.remove_preference(kind, value)
    _return_to(visit, kind)
    name = _feed_names(visit, [value])[value] if kind == "muted_feeds" else value
    verb = "Removed" if kind == "interests" else "Unmuted"
    return visit.done(f"{verb} “{name}”.", Undo(add_preference=(kind, value)))


@router.post("/preferences/freshness")
def choose_freshness(visit: Poster, freshness: Annotated[Freshness, Form()]) -> Response:
    """Sent again, it gives the same answer, with nothing to undo."""
    before = visit.knowledge.preferences().freshness
    visit.knowledge.set_freshness(freshness)
    visit.back = f"{visit.back or '/interests'}#freshness"
    return visit.done(_EFFECT_OF[freshness], Undo(freshness=before) if freshness != before else None)


@router.post("/interests/forget")
def forget(visit: Poster, url: Text, whole: Annotated[bool, Form()] = False) -> Response:
    """An interest is named by one of its articles, since each run may label it anew."""
    urls, knowledge = [url], visit.knowledge
    if whole:
        groups = ([article.url for article in interest.articles] for interest in _learned(visit))
        if not (urls := next((group for group in groups if url in group), [])):
            raise R4Error("Your interests have changed since that page was shown. Choose again.")
    knowledge.give_feedback(Feedback(url, "forget") for url in urls)
    return visit.done(f"Forgot {counted(len(urls), 'article')}.", Undo([Feedback(url, "unforget") for url in urls]))


def _page(
    visit: Visit, status: int = 200, notice: Notice | None = None, why: str = "", typed: dict[str, str] | None = None
) -> Response:
    preferences = visit.knowledge.preferences()
    freshness = _servers_freshness(visit) if preferences.freshness == "default" else preferences.freshness
    return visit.page(
        "interests",
        status,
        notice,
        preferences=preferences,
        feed_names=_feed_names(visit, preferences.muted_feeds),
        prioritised=_prioritised(visit, preferences.priorities()),
        freshness=freshness,
        freshness_steps=list(TIME_WEIGHT_OF),
        freshness_effect=_EFFECT_OF[freshness],
        learned=_learned(visit),
        typed=typed or {},
        why=why,
        standing=visit.knowledge.standing(why) if why.strip() else None,
    )


def _servers_freshness(visit: Visit) -> Freshness:
    """Its weight may be that of none of the steps."""
    if not (weight := visit.knowledge.config(keys.TIME_WEIGHT, keys.PARAMETER_SCOPE)):
        return "normal"
    return next((step for step, its_weight in TIME_WEIGHT_OF.items() if str(its_weight) == weight), "default")


def _return_to(visit: Visit, kind: PreferenceKind) -> None:
    """Keeps the place for a browser without script."""
    if kind != "interests" and visit.back.startswith("/interests"):
        visit.back += "#mutes"


def _feed_names(visit: Visit, urls: list[str]) -> dict[str, str]:
    titles = {item.feed.url: item.title for item in visit.knowledge.subscriptions()} if urls else {}
    return {url: titles.get(url) or shown_url(url) for url in urls}


def _prioritised(visit: Visit, priorities: dict[str, Priority]) -> list[tuple[SubscribedFeed, Priority]]:
    """A feed that its provider has withdrawn keeps its priority out of sight, in case it returns."""
    followed = visit.knowledge.subscriptions() if priorities else []
    return [(item, priorities[item.feed.url]) for item in followed if item.feed.url in priorities]


def _learned(visit: Visit) -> list[Interest]:
    """Without what was forgotten since the profile was made."""
    if not (profile := load_profile(visit.knowledge)):
        return []
    forgotten = visit.client.forgotten_urls()
    learned = (
        replace(interest, articles=[article for article in interest.articles if article.url not in forgotten])
        for interest in profile.interests
        if interest.kind == "read"
    )
    return sorted((interest for interest in learned if interest.articles), key=lambda interest: -interest.weight)
