"""Subscriptions from a form: an OPML file, pasted addresses, or both."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from fastapi import UploadFile

from r4_common import clock
from r4_common.errors import R4Error
from r4_common.knowledge import RefusedError
from r4_common.records import Followed, Subscription
from r4_common.text import counted, shortened
from r4_common.urls import hide_logins
from r4_reader.outlet_links import is_outgoing_feed
from r4_reader.site import Notice
from r4_reader.visit import Visit

MAX_PASTED_ADDRESSES = 100
_LOOKED_UP_AT_ONCE = 6
_NAMED = 5
_BETWEEN_ADDRESSES = re.compile(r"[,;]?\s+|[,;](?=https?://)")
_LIST_MARK = re.compile(r"[-*•]?|\d+[.)]")
_LEFT_OUT = "left out"
_LEFT_OUT_SECONDS = 30 * clock.DAY


@dataclass
class LeftOut:
    """What a form held that could not be followed. No password is in it."""

    problems: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)


@dataclass
class Subscribed:
    followed: list[Followed]
    left_out: LeftOut

    @property
    def new(self) -> list[Followed]:
        return [item for item in self.followed if item.is_new]

    @property
    def summary(self) -> str:
        known = [item for item in self.followed if not item.is_new]
        said = [f"Added {counted(len(self.new), 'feed')}."] if self.new else []
        if len(known) > _NAMED:
            said.append(f"You already follow {len(known):,} of these.")
        elif known:
            said.append(f"You already follow {', '.join(f'“{shortened(item.title, 80)}”' for item in known)}.")
        if renewed := sum(item.has_new_login for item in known):
            said.append(f"Changed the password of {counted(renewed, 'feed')}.")
        return " ".join(said)

    @property
    def notice(self) -> Notice:
        problems = self.left_out.problems
        return Notice("\n".join(filter(None, [self.summary, *problems])), problem=bool(problems))


def subscribe(visit: Visit, opml: UploadFile | None, pasted: str) -> Subscribed:
    """What can be used is subscribed to, whatever is wrong with the rest."""
    left_out, followed = LeftOut(), []
    listed, found = _uploaded(visit, opml, left_out) if opml else [], _looked_up(visit, pasted, left_out)
    wanted = [item for item in (*listed, *found.values()) if not is_outgoing_feed(item.url)]
    try:
        followed = visit.knowledge.follow(wanted)
    except RefusedError as error:
        left_out.problems.append(str(error))
        left_out.addresses += found
    if not followed and not left_out.problems:
        left_out.problems.append("That holds no feed to follow. Choose an OPML file, or paste at least one address.")
    if any(item.is_new or item.has_new_login for item in followed):
        visit.services.run_now()
    # Two spellings of one new feed are one feed, and it is new.
    distinct = {item.url: item for item in sorted(followed, key=lambda item: item.is_new)}
    hidden = LeftOut(list(map(hide_logins, left_out.problems)), list(map(hide_logins, left_out.addresses)))
    return Subscribed(list(distinct.values()), hidden)


def keep_left_out(visit: Visit, left_out: LeftOut) -> None:
    """Feeds shows it until the reader dismisses it or adds feeds again."""
    visit.client.save_memo(_LEFT_OUT, left_out, _LEFT_OUT_SECONDS)


def kept_left_out(visit: Visit) -> LeftOut:
    return visit.client.memo(_LEFT_OUT, LeftOut) or LeftOut()


def drop_left_out(visit: Visit) -> None:
    visit.client.drop_memo(_LEFT_OUT)


def _uploaded(visit: Visit, opml: UploadFile, left_out: LeftOut) -> list[Subscription]:
    def note(problem: object) -> None:
        left_out.problems.append(f"{opml.filename}: {problem}")

    try:
        return visit.services.parse_opml(content, note) if (content := opml.file.read()) else []
    except R4Error as error:
        note(error)
        return []


def _looked_up(visit: Visit, pasted: str, left_out: LeftOut) -> dict[str, Subscription]:
    def look_up(address: str) -> Subscription | R4Error:
        try:
            return visit.services.discover(address)
        except R4Error as error:
            return error

    words = _BETWEEN_ADDRESSES.split(pasted.lstrip("\ufeff") + " ")
    addresses = [word for word in dict.fromkeys(words) if not _LIST_MARK.fullmatch(word)]
    if len(addresses) > MAX_PASTED_ADDRESSES:
        left_out.problems.append(f"Paste up to {MAX_PASTED_ADDRESSES} addresses at a time, or upload them as OPML.")
        left_out.addresses += addresses
        return {}
    found = {}
    with ThreadPoolExecutor(_LOOKED_UP_AT_ONCE) as pool:
        for address, outcome in zip(addresses, pool.map(look_up, addresses), strict=True):
            if isinstance(outcome, R4Error):
                left_out.problems.append(str(outcome))
                left_out.addresses.append(address)
            else:
                found[address] = outcome
    return found
