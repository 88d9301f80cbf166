"""The first run: from an empty home to a list."""

from fastapi import APIRouter, Response, UploadFile

from r4_common.knowledge import RefusedError
from r4_common.stage_names import PURPOSES
from r4_common.text import shortened
from r4_reader.site import Notice
from r4_reader.subscribing import keep_left_out, kept_left_out, subscribe
from r4_reader.visit import Poster, Text, Viewer, Visit

router = APIRouter()

# What the reader is told, the stages that do it, and the count of the funnel that shows it has been done.
_STEPS = (
    ("Fetching your feeds", ("sync",), "articles"),
    ("Choosing what is worth reading", ("embedding", "recall", "prerank"), "candidates"),
    ("Fetching the full texts", ("crawler", "extractor"), "extracted"),
    ("Ranking", ("embedding", "train", "rank"), "listed"),
)
_MAX_INTERESTS = 50


@router.get("/welcome")
def welcome(visit: Viewer) -> Response:
    return visit.page("welcome", addresses="", interests="")


@router.post("/welcome")
def begin(visit: Poster, opml: UploadFile | None = None, addresses: Text = "", interests: Text = "") -> Response:
    # First, so that the run which new feeds start knows them. Adding one again changes nothing.
    refused = _add_interests(visit, interests)
    has_feeds_to_add = addresses.strip() or (opml and opml.filename)
    result = subscribe(visit, opml, addresses)
    # A form that came back for an interest's sake is sent again without its feeds.
    problems = result.left_out.problems if has_feeds_to_add or not visit.knowledge.feed_urls() else []
    if refused or (problems and not result.followed):
        notice = Notice("\n".join(filter(None, [result.summary, *problems, *refused])), problem=True)
        kept = "\n".join(result.left_out.addresses)
        return visit.page("welcome", 400, notice, addresses=kept, interests=interests)
    if not result.new:
        visit.services.run_now()
    if problems:
        keep_left_out(visit, result.left_out)
    visit.back = "/welcome/progress"
    return visit.done(result.summary or "Saved your interests.")


def _add_interests(visit: Visit, typed: str) -> list[str]:
    """Returns what stood in the way."""
    lines = [line for line in typed.splitlines() if line.strip()]
    if len(lines) > _MAX_INTERESTS:
        return [f"Type up to {_MAX_INTERESTS} interests here. You can add others later, under Interests."]
    refused = []
    for line in lines:
        try:
            visit.knowledge.add_preference("interests", line)
        except RefusedError as error:
            refused.append(f"The interest “{shortened(line.strip(), 40)}” was not added. {error}")
    return refused


@router.get("/welcome/progress")
def progress(visit: Viewer) -> Response:
    status, left_out = visit.knowledge.status(), kept_left_out(visit)
    funnel = status.funnel
    # Moving on would take what was left out from a reader who looked away.
    if not funnel["feeds"] or (funnel["listed"] and not left_out.problems):
        return visit.go_to("/")
    running = visit.services.current_step() or next((run.stage for run in status.stages if run.running_since), None)
    reached = len(_STEPS) if funnel["listed"] else sum(1 for _, _, count in _STEPS if funnel[count])
    doing = [index for index, (_, stages, _) in enumerate(_STEPS) if running in stages and not funnel["listed"]]
    return visit.page(
        "progress",
        steps=[name for name, _, _ in _STEPS],
        position=doing[-1 if funnel["candidates"] else 0] if doing else reached,
        running=bool(running),
        state=status,
        purposes=PURPOSES,
        checked=sum(1 for item in visit.knowledge.subscriptions() if item.feed.checked_at),
        left_out=left_out,
    )
