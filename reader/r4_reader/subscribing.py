"""Subscriptions from a form: an OPML file, pasted addresses, or both."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from fastapi import UploadFile

from r4_common.errors import R4Error
from r4_common.records import Subscription
from r4_common.text import counted
from r4_reader.outlet_links import is_outgoing_feed
from r4_reader.site import Notice
from r4_reader.visit import Visit

MAX_PASTED_ADDRESSES = 100
_LOOKED_UP_AT_ONCE = 6
_BETWEEN_ADDRESSES = re.compile(r"[,;]?\s+|[,;](?=https?://)")
_LIST_MARK = re.compile(r"[-*•]?|\d+[.)]")


@dataclass
class Subscribed:
    new: int = 0
    known: int = 0
    problems: list[str] = field(default_factory=list)
    failed_addresses: list[str] = field(default_factory=list)

    @property
    def notice(self) -> Notice:
        known = f" You already follow {self.known:,}." if self.known else ""
        added = [f"Added {counted(self.new, 'feed')}.{known}"] if self.new or self.known else []
        return Notice("\n".join([*added, *self.problems]), problem=bool(self.problems))


def subscribe(visit: Visit, opml: UploadFile | None, pasted: str) -> Subscribed:
    """What can be used is subscribed to, whatever is wrong with the rest."""
    result, found = Subscribed(), []
    if opml and (content := opml.file.read()):
        try:
            found += visit.services.parse_opml(content)
        except R4Error as error:
            result.problems.append(f"{opml.filename}: {error}")

    def look_up(address: str) -> Subscription | R4Error:
        try:
            return visit.services.discover(address)
        except R4Error as error:
            return error

    words = _BETWEEN_ADDRESSES.split(pasted.lstrip("\ufeff") + " ")
    addresses = [word for word in dict.fromkeys(words) if not _LIST_MARK.fullmatch(word)]
    if len(addresses) > MAX_PASTED_ADDRESSES:
        result.problems.append(f"Paste up to {MAX_PASTED_ADDRESSES} addresses at a time, or upload them as OPML.")
        result.failed_addresses, addresses = addresses, []
    with ThreadPoolExecutor(_LOOKED_UP_AT_ONCE) as pool:
        for address, outcome in zip(addresses, pool.map(look_up, addresses), strict=True):
            if isinstance(outcome, R4Error):
                result.problems.append(str(outcome))
                result.failed_addresses.append(address)
            else:
                found.append(outcome)

    wanted = {item.url: item for item in found if not is_outgoing_feed(item.url)}
    if not wanted and not result.problems:
        result.problems.append("That holds no feed to follow. Choose an OPML file, or paste at least one address.")
    result.new = visit.knowledge.subscribe(wanted.values())
    result.known = len(wanted) - result.new
    return result
