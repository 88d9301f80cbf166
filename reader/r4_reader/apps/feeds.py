"""Subscriptions and folders."""

from dataclasses import replace
from typing import Any

from fastapi import HTTPException, Response

from r4_common.app_records import FOR_YOU, FOR_YOU_FOLDER, AppFeed, Stream
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.knowledge import UnavailableError
from r4_common.records import Followed
from r4_common.urls import hide_logins, is_web_url, without_login
from r4_common.web_records import feed_key
from r4_reader.apps import names
from r4_reader.apps.call import Call
from r4_reader.outlet_links import is_outgoing_feed
from r4_reader.personal_data import feeds_to_export

MAX_EDITED = 100
# What ReadYou calls the place of feeds that are in no folder.
_NO_FOLDER = "read_you_app_default_group"

Json = dict[str, Any]


def subscriptions(call: Call) -> Json:
    return {"subscriptions": [_subscription(call, feed) for feed in call.client.feeds()]}


def tags(call: Call) -> Json:
    folders = sorted({feed.folder for feed in call.client.feeds()} - {""}, key=str.casefold)
    kind_of = dict.fromkeys(folders, "folder")
    kind_of |= {label: "tag" for label in call.client.labels() if label not in kind_of}
    listed = (
        {"id": names.stream_id(Stream("label", name)), "label": name, "type": kind} for name, kind in kind_of.items()
    )
    return {"tags": [{"id": names.stream_id(Stream("starred"))}, *listed]}


def quick_add(call: Call) -> Json:
    typed = call.text("quickadd").removeprefix("feed/")
    try:
        followed = _follow(call, typed, "", "")
    except UnavailableError:
        raise
    except R4Error as error:
        return {"numResults": 0, "query": hide_logins(typed), "error": hide_logins(str(error))}
    stream_id = names.stream_id(Stream("feed", feed_key(followed.url)))
    return {"numResults": 1, "query": without_login(followed.url), "streamId": stream_id, "streamName": followed.title}


def edit(call: Call) -> None:
    action, streams, titles = call.text("ac"), call.streams("s", MAX_EDITED), call.values.getlist("t")
    if action not in ("subscribe", "unsubscribe", "edit") or any(stream.kind != "feed" for stream in streams):
        raise R4Error("Give `ac` as subscribe, unsubscribe or edit, and `s` as feed/ID or feed/ADDRESS.")
    feed_of = {feed.key: feed for feed in call.client.feeds()}
    for at, stream in enumerate(streams):
        feed, title = feed_of.get(stream.name), titles[at].strip() if at < len(titles) else ""
        if action == "unsubscribe":
            _unsubscribe(call, feed)
        elif feed:
            _change(call, feed, title)
        elif action == "subscribe":
            _follow(call, stream.name, title, _folder(call, "") or "")
        else:
            raise HTTPException(404, "You do not follow that feed. Refresh the app.")


def rename_tag(call: Call) -> None:
    call.client.rename(_own_label(call.text("s")), names.label(call.text("dest")))


def disable_tag(call: Call) -> None:
    for stream in call.streams("s", MAX_EDITED):
        call.client.rename(names.label(names.stream_id(stream)), "")


def export_opml(call: Call) -> Response:
    feeds = [replace(feed, site_url=without_login(feed.site_url)) for feed in feeds_to_export(call.visit.knowledge)]
    opml = call.visit.services.write_opml(feeds)
    return Response(opml, media_type="text/x-opml", headers={"Content-Disposition": 'attachment; filename="r4.opml"'})


def import_opml(call: Call) -> None:
    # The API has no way to pass a warning on.
    found = call.visit.services.parse_opml(call.upload, log.warning)
    if call.visit.knowledge.subscribe(each for each in found if not is_outgoing_feed(each.url)):
        call.visit.services.run_now()


def site_of(call: Call, feed: AppFeed) -> str:
    if not feed.url:
        return f"{call.visit.origin}/"
    return without_login(feed.site_url) if is_web_url(feed.site_url) else ""


def _subscription(call: Call, feed: AppFeed) -> Json:
    id, folder = names.stream_id(Stream("feed", feed.key)), names.stream_id(Stream("label", feed.folder))
    return {
        "id": id,
        "title": names.inert(feed.title),
        "categories": [{"id": folder, "label": feed.folder}] if feed.folder else [],
        "url": without_login(feed.url) or f"{call.visit.origin}/reader/atom/{id}",
        "htmlUrl": site_of(call, feed),
    } | ({} if feed.url else {"iconUrl": f"{call.visit.origin}{call.visit.site.static_path}/icon.svg"})


def _follow(call: Call, address: str, title: str, folder: str) -> Followed:
    if is_outgoing_feed(address):
        raise R4Error("That is a feed that R4 makes itself. Your list is in the folder For you.")
    found = call.visit.services.discover(address)
    (followed,) = call.visit.knowledge.follow([replace(found, title=title, folder=folder)])
    if followed.is_new:
        call.visit.services.run_now()
    return followed


def _unsubscribe(call: Call, feed: AppFeed | None) -> None:
    """A feed that is gone already is no error, since apps repeat requests."""
    if feed and feed.key == FOR_YOU:
        call.client.switch_picks(False)
    elif feed and not feed.url:
        raise R4Error("This feed goes by itself, once its articles have no star or label.")
    elif feed:
        call.visit.knowledge.unsubscribe(feed.url)


def _change(call: Call, feed: AppFeed, title: str) -> None:
    # Apps send the title back with every edit, which must not pin the feed's own.
    new_title, folder = title if title not in ("", names.inert(feed.title)) else None, _folder(call, feed.folder)
    if feed.url:
        call.visit.knowledge.change_subscription(feed.url, new_title, folder)
    elif new_title or folder not in (None, feed.folder):
        raise R4Error(f"R4 makes the feed {feed.title} itself, so it cannot be renamed or moved.")


def _folder(call: Call, present: str) -> str | None:
    """None where the request leaves it as it is. A feed has one folder, so adding it to another moves it."""
    if added := call.texts("a"):
        folder = names.label(added[-1])
        return "" if folder == _NO_FOLDER else folder
    return "" if present in map(names.label, call.texts("r")) else None


def _own_label(id: str) -> str:
    if (name := names.label(id)) == FOR_YOU_FOLDER:
        raise R4Error(f"R4 makes the folder {FOR_YOU_FOLDER} itself, so it cannot be renamed.")
    return name
