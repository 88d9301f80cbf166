"""A reader makes their own token, for apps and the command line."""

import hmac

from fastapi import APIRouter, Response

from r4_reader.visit import Text, Viewer, check_csrf

router = APIRouter()


@router.get("/settings/token")
def leave_token_page(visit: Viewer) -> Response:
    """A restored tab asks for the page again, and the token cannot be shown twice."""
    return visit.go_to("/settings#account")


@router.post("/settings/token")
def make_token(visit: Viewer, csrf: Text = "", once: Text = "") -> Response:
    """Answers with the page itself, since a redirect would need the token stored."""
    check_csrf(visit, csrf)
    # The same form gives the same token, so a double click or a reload cannot end the one that is on screen.
    token = "r4_" + hmac.new(visit.secret.encode(), f"token {visit.reader} {once}".encode(), "sha256").hexdigest()[:48]
    visit.client.set_token(token, replace=True, session=visit.secret)
    return visit.page("token", token=token, origin=visit.origin)
