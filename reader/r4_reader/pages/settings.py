"""The outgoing feed's address, what apps need, connected readers, export and erasure."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from r4_common.errors import R4Error
from r4_common.text import counted
from r4_reader import personal_data
from r4_reader.apps.client import AppsClient
from r4_reader.outlet_links import feed_address
from r4_reader.visit import Poster, Text, Viewer

router = APIRouter()


@router.get("/settings")
def settings(visit: Viewer) -> Response:
    outlet = visit.client.outlet()
    return visit.page(
        "settings",
        outlet=outlet,
        address=feed_address(visit.origin, outlet) if outlet else "",
        connections=visit.client.connections(),
        account=visit.client.account(),
        picks_offered=AppsClient(visit.knowledge).offers_picks(),
        origin=visit.origin,
        is_signed_in=visit.is_signed_in,
    )


@router.post("/settings/outgoing")
def outgoing(
    visit: Poster,
    action: Annotated[Literal["open", "save", "rotate", "close"], Form()],
    per_day: Annotated[int, Form(ge=1, le=100)] = 10,
    handle: Text = "",
) -> Response:
    """`handle` is of the address that the page showed."""
    match action:
        case "open":
            visit.client.open_outlet(per_day)
            return visit.done("The feed is on. Add its address to your reader.")
        case "save":
            visit.client.set_outlet_rate(per_day)
            return visit.done(f"The feed delivers {counted(per_day, 'article')} a day.")
        case "rotate":
            visit.client.readdress_outlet(handle)
            return visit.done("The feed has a new address. The old one and its links no longer work.")
        case "close":
            visit.client.close_outlet()
            return visit.done("The feed is off. Its address and links no longer work.")


@router.post("/settings/disconnect")
def disconnect(visit: Poster, url: Text) -> Response:
    if any(connection.url == url for connection in visit.client.connections()):
        visit.client.disconnect(url)
    return visit.done("Disconnected. What was imported stays.")


@router.get("/settings/export")
def export(visit: Viewer) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="r4-{visit.reader}.json"'}
    return Response(personal_data.export(visit.client), media_type="application/json", headers=disposition)


@router.post("/settings/erase")
def erase(visit: Poster, confirm: Text = "") -> Response:
    if confirm.strip() != visit.reader:
        raise R4Error(f"Nothing was erased. Type {visit.reader} to confirm.")
    personal_data.erase(visit.client)
    visit.back = "/welcome"
    return visit.done("All your data is erased.")
