"""Exports and erases all that R4 holds about one reader."""

import json

from r4_common import keys
from r4_common.errors import R4Error
from r4_common.knowledge import NativeKnowledge, UnavailableError
from r4_common.profile import load_profile
from r4_common.records import Login, Subscription
from r4_common.stage import stages_paused
from r4_common.storage import erase_readers_files
from r4_common.urls import shown_url, with_login, without_login
from r4_reader.client import ReaderClient


def export(client: ReaderClient) -> bytes:
    data = client.export()
    profile = load_profile(client.knowledge)
    data["learned_interests"] = [
        {"label": interest.label, "weight": interest.weight, "urls": [article.url for article in interest.articles]}
        for interest in (profile.interests if profile else [])
        if interest.articles
    ]
    return json.dumps(data, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n"


def feeds_to_export(knowledge: NativeKnowledge, with_logins: bool = False) -> list[Subscription]:
    """For OPML. A mask would mean nothing to another program, so an address has its login or none."""
    logins = knowledge.own_logins() if with_logins else {}
    feeds = []
    for item in knowledge.subscriptions():
        url = item.feed.url
        if (login := logins.get(url, Login())).problem:
            raise R4Error(f"The login of {shown_url(url)} cannot be read: {login.problem}.")
        title = "" if item.title == without_login(url) else item.title
        feeds.append(Subscription(with_login(url, login.text), title, item.folder, item.feed.site_url))
    return feeds


def erase(client: ReaderClient) -> None:
    """Leaves the account, so an erasure that was cut short can be repeated."""
    settings, reader = client.knowledge.settings, client.knowledge.reader
    # A stage in mid-run would write back what it had read. The crawler, which is slow, only fills in what exists.
    with stages_paused(settings, [stage for stage in keys.STAGES if stage != "crawler"]):
        try:
            client.erase()
        except UnavailableError:
            # The rows may be gone, with only the rewriting of a full disk's store left to do.
            erase_readers_files(settings, reader)
            raise
        erase_readers_files(settings, reader)
