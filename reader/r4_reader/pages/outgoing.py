"""The outgoing feed and the links in it. The address is the credential, so no cookie is needed."""

import hashlib
import hmac
import re
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.responses import RedirectResponse

from r4_common.knowledge import RefusedError
from r4_common.records import Action, Feedback
from r4_common.urls import is_web_url
from r4_common.web_records import Card, Outlet
from r4_reader.atom import write_atom
from r4_reader.client import ReaderClient
from r4_reader.outlet_links import signature
from r4_reader.protection import is_a_person_navigating
from r4_reader.visit import Anyone, Visit

router = APIRouter(prefix="/out/{handle}/{key}")

Verdict = Literal["more", "less"]
_GIVING: dict[Verdict, Action] = {"more": "star", "less": "less"}
_WITHDRAWING: dict[Verdict, Action] = {"more": "unstar", "less": "unless"}
_REPLACING: dict[Verdict, Action] = {"more": "less", "less": "star"}
# Feed readers that fetch full texts, and chat programs that draw previews. CUBOT makes phones.
_MACHINE = re.compile(
    r"miniflux|freshrss|simplepie|tiny tiny|feedfetcher|(?<!\bcu)bot[/ -]|crawler|preview|externalhit", re.IGNORECASE
)


@router.api_route("/feed.atom", methods=["GET", "HEAD"])
def feed(visit: Anyone, handle: str, key: str) -> Response:
    outlet, client = _opened(visit, handle, key)
    document = write_atom(visit.site, visit.origin, outlet, client.deliver())
    tag = f'"{hashlib.sha256(document).hexdigest()[:32]}"'
    if tag in visit.request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers={"ETag": tag})
    return Response(document, media_type="application/atom+xml; charset=utf-8", headers={"ETag": tag})


@router.api_route("/{entry}", methods=["GET", "HEAD"])
def open_original(visit: Anyone, handle: str, key: str, entry: str) -> Response:
    _, client = _opened(visit, handle, key, entry)
    url, headers = client.delivered_url(entry), visit.request.headers
    if not is_web_url(url):
        raise HTTPException(404, "This article has no address on the web.")
    if "prefetch" in headers.get("sec-purpose", ""):
        # Refused, or the browser would answer the real click from its cache and we would never hear of it.
        return Response(status_code=503)
    if is_a_person_navigating(visit.request.method, headers) and not _MACHINE.search(headers.get("user-agent", "")):
        # Past retention there is nothing to learn from, and the link still leads on.
        with suppress(RefusedError):
            client.knowledge.give_feedback([Feedback(url, "open")])
    return RedirectResponse(_page_of(client, entry, url), 302)


def _page_of(client: ReaderClient, entry: str, url: str) -> str:
    """Where the article is now. One that has no page of its own is shown here."""
    if not (cards := client.cards([entry])):
        return url
    return link if is_web_url(link := cards[0].article.link) else f"/article/{entry}"


@router.get("/{entry}/{verdict}")
def ask_for_verdict(
    visit: Anyone, handle: str, key: str, entry: str, verdict: Verdict, replaced: bool = False
) -> Response:
    """Changes nothing: only the button on this page does, which no prefetcher presses."""
    _, client = _opened(visit, handle, key, entry)
    card = client.article(entry)
    return visit.page("verdict", card=card, verdict=verdict, standing=_verdict_on(card), replaced=replaced)


@router.post("/{entry}/{verdict}")
def give_verdict(
    visit: Anyone,
    handle: str,
    key: str,
    entry: str,
    verdict: Verdict,
    undo: Annotated[bool, Form()],
    replaced: Annotated[bool, Form()] = False,
) -> Response:
    """The later verdict stands alone. `replaced` says that there was an earlier one, which undoing brings back."""
    _, client = _opened(visit, handle, key, entry)
    url, path = client.delivered_url(entry), visit.request.url.path
    if not undo:
        client.knowledge.give_feedback([Feedback(url, _GIVING[verdict])])
        return visit.go_to(f"{path}?replaced=true" if replaced else path)
    if _verdict_on(client.article(entry)) == verdict:
        client.knowledge.give_feedback([Feedback(url, (_REPLACING if replaced else _WITHDRAWING)[verdict])])
    return visit.go_to(path)


def _verdict_on(card: Card) -> Verdict | None:
    return "less" if card.less_at else "more" if card.starred_at else None


def _opened(visit: Visit, handle: str, key: str, entry: str = "") -> tuple[Outlet, ReaderClient]:
    service = visit.services.knowledge
    outlet = ReaderClient(service).find_outlet(handle)
    if not outlet or not hmac.compare_digest(
        key.encode(), (signature(outlet, entry) if entry else outlet.secret).encode()
    ):
        raise HTTPException(
            404, "This address is not in use. The feed was turned off, or got a new address in Settings."
        )
    return outlet, ReaderClient(service.as_reader(outlet.reader))
