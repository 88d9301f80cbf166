"""The first run: from an empty home to a list."""

from fastapi import APIRouter, Response, UploadFile

from r4_common.errors import R4Error
from r4_reader.subscribing import subscribe
from r4_reader.visit import Poster, Text, Viewer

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
    result = subscribe(visit, opml, addresses)
    if not result.new and not result.known:
        return visit.page("welcome", 400, result.notice, addresses=addresses, interests=interests)
    typed = [line for line in interests.splitlines() if line.strip()]
    if len(typed) > _MAX_INTERESTS:
        result.problems.append(f"The first {_MAX_INTERESTS} interests were kept. Add others under Interests.")
    for interest in typed[:_MAX_INTERESTS]:
        try:
            visit.knowledge.add_preference("interests", interest)
        except R4Error as error:
            result.problems.append(f"The interest “{interest[:40]}…” was left out. {error}")
    visit.services.run_now()
    visit.back = "/welcome/progress"
    return visit.tell(result.notice)


@router.get("/welcome/progress")
def progress(visit: Viewer) -> Response:
    running = visit.services.current_step()
    status = visit.knowledge.status()
    if status.funnel["listed"] or not status.funnel["feeds"]:
        return visit.go_to("/")
    feeds = [item.feed for item in visit.knowledge.subscriptions()]
    reached = sum(1 for _, _, count in _STEPS if status.funnel[count])
    doing = [index for index, (_, stages, _) in enumerate(_STEPS) if running in stages]
    position = doing[-1 if status.funnel["candidates"] else 0] if doing else reached
    return visit.page(
        "progress",
        steps=[name for name, _, _ in _STEPS],
        position=position,
        running=bool(running),
        funnel=status.funnel,
        checked=sum(1 for feed in feeds if feed.checked_at),
        failing=sum(1 for feed in feeds if feed.error),
        failures=[report for report in status.stages if report.outcome == "failed"],
    )
