"""Signing in with R4_TOKEN, and out again."""

from fastapi import APIRouter, HTTPException, Request, Response

from r4_reader.protection import is_from_another_site
from r4_server.collab.dashboard.visit import Poster, Visit, address

router = APIRouter()


def ask(request: Request, _: Exception) -> Response:
    """The form stands in for the page, so Back never returns to it."""
    visit = Visit(request)
    if request.method != "GET":
        return visit.go_to(address("/"), "You were signed out, so nothing was changed.", is_problem=True)
    return visit.page("sign_in", 401, back=f"{request.url.path}?{request.url.query}".removesuffix("?"))


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    if is_from_another_site(request.headers):
        raise HTTPException(403, "This form came from another site.")
    visit = Visit(request)
    visit.form = await request.form(max_files=0)
    if not visit.is_token(visit.text("token")):
        return visit.go_to(visit.text("back"), "That is not this server’s R4_TOKEN.", is_problem=True)
    if not visit.is_admitted:
        visit.begin_session()
    return visit.go_to(visit.text("back"))


@router.post("/sign-out")
def sign_out(visit: Poster) -> Response:
    visit.end_session()
    return visit.go_to(address("/"))
