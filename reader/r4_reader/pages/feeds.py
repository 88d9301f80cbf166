"""Subscriptions: their names, folders, priorities and their health."""

from collections.abc import Iterable
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, HTTPException, Query, Response, UploadFile
from pydantic import BaseModel, Field

from r4_common.errors import R4Error
from r4_common.preferences import PreferenceKind, Priority
from r4_common.urls import has_login
from r4_common.web_records import Filing, Undo
from r4_reader.feed_rows import FeedRow
from r4_reader.pages.actions import mute
from r4_reader.personal_data import feeds_to_export
from r4_reader.site import Notice
from r4_reader.subscribing import LeftOut, drop_left_out, kept_left_out, subscribe
from r4_reader.visit import Poster, Text, Viewer, Visit

router = APIRouter()

_FEEDS_PER_PAGE = 500
_MAX_FOLDER_LENGTH = 500
_EFFECT_OF: dict[Priority, str] = {
    "never_miss": "New articles of {} will come first.",
    "more": "You will see more of {}.",
    "normal": "Your reading decides how much you see of {}.",
    "less": "You will see less of {}.",
}


class View(BaseModel):
    only: Literal["all", "failing", "unread", "muted"] = "all"
    q: str = ""
    start: int = Field(default=0, ge=0)
    edit: str = ""
    """The feed whose form is open, by its key."""
    rename: str = ""
    """The folder whose form is open."""

    def link(self, **changes: str | int) -> str:
        """To this view with no form open, but for the changes."""
        query = {"only": "" if self.only == "all" else self.only, "q": self.q, "start": self.start} | changes
        return f"/feeds?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


@router.get("/feeds")
def feeds(visit: Viewer, view: Annotated[View, Query()]) -> Response:
    return _page(visit, view)


@router.post("/feeds")
def add(
    visit: Poster,
    opml: UploadFile | None = None,
    addresses: Text = "",
    folder: Annotated[str, Form(max_length=_MAX_FOLDER_LENGTH)] = "",
) -> Response:
    result = subscribe(visit, opml, addresses)
    drop_left_out(visit)
    if folder.strip() and result.new:
        rows, new = _rows(visit), {item.url for item in result.new}
        name = _folder_named(folder, rows)
        # A folder of the OPML file stands.
        unfiled = (row for row in rows if row.item.feed.url in new and not row.item.folder)
        visit.client.refile(Filing(row.key, folder=name) for row in unfiled)
    if result.left_out.problems:
        return _page(visit, View(), result.notice, result.left_out.addresses, folder)
    return visit.tell(result.notice)


@router.post("/feeds/dismiss")
def dismiss(visit: Poster) -> Response:
    drop_left_out(visit)
    return visit.done("Dismissed.")


@router.post("/feeds/change")
def change(
    visit: Poster, feed: Text, action: Annotated[Literal["retry", "mute", "unmute", "remove"], Form()]
) -> Response:
    rows = _rows(visit)
    if action == "remove" and all(row.key != feed for row in rows):
        return visit.done("That feed is removed already.")
    row, knowledge = _chosen(visit, feed, rows), visit.knowledge
    url, title = row.item.feed.url, row.item.title
    muting_again: tuple[PreferenceKind, str] | None = ("muted_feeds", url) if row.is_muted else None

    match action:
        case "retry":
            visit.client.retry_feeds(feed)
            visit.services.run_now()
            return visit.done(f"Trying {title} again{'' if visit.services.current_step() else ' in the next run'}.")
        case "mute":
            return mute(visit, "muted_feeds", url, title)
        case "unmute":
            if row.is_muted:
                knowledge.remove_preference("muted_feeds", url)
            return visit.done(f"Unmuted {title}.", Undo(add_preference=muting_again) if row.is_muted else None)
        case "remove":
            knowledge.unsubscribe(url)
            at = rows.index(row)
            _return_to(visit, f"feed-{(rows[at + 1 :] or rows[at - 1 :])[0].key}")
            undo = Undo(subscribe=row.subscription, add_preference=muting_again, priority=(url, row.priority))
            return visit.done(f"Removed {title}.", undo if row.item.polled else None)


@router.post("/feeds/priority")
def prioritise(visit: Poster, feed: Text, priority: Annotated[Priority, Form()]) -> Response:
    """Sent again, it gives the same answer, with nothing to undo."""
    row = _chosen(visit, feed, _rows(visit))
    url = visit.knowledge.set_priority(row.item.feed.url, priority)
    if visit.back.startswith("/interests"):
        _return_to(visit, "priorities")
    said = _EFFECT_OF[priority].format(row.item.title) + (" For now it stays muted." if row.is_muted else "")
    return visit.done(said, Undo(priority=(url, row.priority)) if priority != row.priority else None)


@router.post("/feeds/edit")
def edit(visit: Poster, feed: Text, title: Text = "", folder: Text = "") -> Response:
    rows = _rows(visit)
    row = _chosen(visit, feed, rows)
    title, folder = " ".join(title.split()), _folder_named(folder, rows)
    # A name that was only left standing goes on following the feed's.
    filing = Filing(feed, None if title == row.item.title else title, folder)
    if not (before := visit.client.refile([filing])):
        return visit.done("Nothing was changed.")
    said = []
    if before[0].title is not None:
        said.append(f"Renamed {row.item.title} to {title}." if title else f"{row.item.title} has its own name again.")
    if before[0].folder is not None:
        said.append(f"Moved {'it' if said else row.item.title} {f'to {folder}' if folder else 'out of its folder'}.")
    return visit.done(" ".join(said), Undo(refile=before))


@router.post("/feeds/folder")
def rename_folder(visit: Poster, folder: Text, name: Text = "") -> Response:
    rows = _rows(visit)
    if not (inside := [row for row in rows if row.item.folder == folder]):
        raise R4Error(f"You no longer have a folder {folder}.")
    others = [row for row in rows if row.item.folder != folder]
    name = _folder_named(name, others)
    _return_to(visit, f"feed-{inside[0].key}")
    if not (before := visit.client.refile(Filing(row.key, folder=name) for row in inside)):
        return visit.done("Nothing was changed.")
    if not name:
        said = f"The feeds of {folder} are now in no folder."
    elif any(row.item.folder == name for row in others):
        said = f"Merged {folder} into {name}."
    else:
        said = f"Renamed {folder} to {name}."
    return visit.done(said, Undo(refile=before))


@router.get("/feeds.opml")
def export(visit: Viewer) -> Response:
    return _opml(visit, with_logins=False)


@router.post("/feeds.opml")
def export_with_passwords(visit: Poster) -> Response:
    return _opml(visit, with_logins=True)


def _opml(visit: Visit, with_logins: bool) -> Response:
    opml = visit.services.write_opml(feeds_to_export(visit.knowledge, with_logins))
    return Response(opml, media_type="text/x-opml", headers={"Content-Disposition": 'attachment; filename="r4.opml"'})


def _rows(visit: Visit) -> list[FeedRow]:
    preferences = visit.knowledge.preferences()
    muted, priorities = set(preferences.muted_feeds), preferences.priorities()
    return [
        FeedRow(item, item.feed.url in muted, priorities.get(item.feed.url, "normal"))
        for item in visit.knowledge.subscriptions()
    ]


def _chosen(visit: Visit, key: str, rows: Iterable[FeedRow]) -> FeedRow:
    if not (row := next((row for row in rows if row.key == key), None)):
        raise HTTPException(404, "You no longer follow that feed.")
    _return_to(visit, f"feed-{key}")
    return row


def _return_to(visit: Visit, anchor: str) -> None:
    """Keeps the place for a browser without script."""
    visit.back = f"{visit.back.partition('#')[0] or '/feeds'}#{anchor}"


def _folder_named(typed: str, rows: Iterable[FeedRow]) -> str:
    """Typing "news" finds the folder "News"."""
    name, folders = " ".join(typed.split()), sorted({row.item.folder for row in rows})
    return name if name in folders else next((each for each in folders if each.casefold() == name.casefold()), name)


def _page(
    visit: Visit, view: View, notice: Notice | None = None, addresses: Iterable[str] = (), folder: str = ""
) -> Response:
    every, wanted = _rows(visit), view.q.strip().casefold()
    found = [row for row in every if wanted in f"{row.item.title} {row.item.folder} {row.address}".casefold()]
    tabs = {
        "all": found,
        "failing": [row for row in found if row.item.feed.error],
        "unread": [row for row in found if row.item.articles and not row.item.read],
        "muted": [row for row in found if row.is_muted],
    }
    rows = tabs[view.only]
    if view.edit:
        view.start = next((at - at % _FEEDS_PER_PAGE for at, row in enumerate(rows) if row.key == view.edit), 0)
    end = view.start + _FEEDS_PER_PAGE
    shown, left_out = rows[view.start : end], kept_left_out(visit) if view == View() else LeftOut()
    is_unchecked = any(row.item.polled and not row.item.feed.checked_at for row in shown)
    is_changing = any(row.is_awaited for row in shown) or (is_unchecked and visit.services.current_step())
    return visit.page(
        "feeds",
        notice=notice,
        view=view,
        rows=shown,
        total=len(every),
        folders=sorted({row.item.folder for row in every} - {""}, key=str.casefold),
        has_logins=any(has_login(row.item.feed.url) for row in every),
        following=end if end < len(rows) else 0,
        counts={name: len(selected) for name, selected in tabs.items()},
        # Fetching the page again would take a notice or an open form away.
        is_live=is_changing and not (notice or view.edit or view.rename),
        left_out=left_out,
        addresses="\n".join(addresses or left_out.addresses),
        folder=folder,
        here=view.link(),
    )
