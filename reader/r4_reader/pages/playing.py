"""The player's place, which the server keeps so that every device has it."""

from typing import Annotated

from fastapi import APIRouter, Form

from r4_common.web_records import Card, Playback
from r4_reader.media import Players, players_of
from r4_reader.visit import Poster, Text, Viewer, Visit

router = APIRouter()

Seconds = Annotated[float, Form(ge=0, allow_inf_nan=False)]


def players(visit: Visit, card: Card) -> Players:
    found = players_of(card)
    return found.at(_places(visit, card.article.id)) if found.has_files else found


@router.get("/played")
def place(visit: Viewer, id: str, file: str = "") -> Playback:
    return next((place for place in _places(visit, id) if place.url == file), Playback(file))


@router.post("/played", status_code=204)
def save_place(visit: Poster, id: Text, position: Seconds, seconds: Seconds = 0, file: Text = "") -> None:
    visit.knowledge.call("PUT", "/reading/playback", Playback(file, position, seconds), id=id)


def _places(visit: Visit, id: str) -> list[Playback]:
    return visit.knowledge.get(list[Playback], "/reading/playback", id=id)
