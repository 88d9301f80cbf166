"""How the API writes the ids of items and streams, and the text of titles."""

import re

from r4_common.app_records import Stream
from r4_common.errors import R4Error
from r4_common.text import shortened

_ITEM = "tag:google.com,2005:reader/item/"
STATE = "user/-/state/com.google/"
_LABEL = "user/-/label/"
_STATES = {
    "reading-list": Stream("all"),
    "read": Stream("read"),
    "starred": Stream("starred"),
    "unread": Stream("unread"),
    "kept-unread": Stream("unread"),
    "fresh": Stream("unread"),
}
_ITEM_ID = re.compile(rf"{re.escape(_ITEM)}([0-9a-f]{{1,16}})|([0-9a-f]{{16}})|(-?[0-9]{{1,20}})", re.IGNORECASE)
# ReadYou doubles the prefix for a folder that it has just made, and others do so for feeds.
_STREAM_ID = re.compile(r"(?:feed/)+(.+)|(?:user/[^/]*/label/)+(.*)|user/[^/]*/state/(?:[^/]+/)?(.+)", re.DOTALL)
_LARGEST_ID = 2**63 - 1
_LOOKS_LIKE_MARKUP = re.compile(r"<(?=[a-z/!?])|&(?=#?\w+;)", re.IGNORECASE)


def item_id(number: int) -> str:
    return f"{_ITEM}{number:016x}"


def item_number(id: str) -> int:
    """Takes the long form, its 16 hexadecimal digits alone, and decimal. 0 stands for one that R4 never gives."""
    if not (found := _ITEM_ID.fullmatch(id.strip())):
        raise R4Error(f"{shortened(id, 80)!r} is not an item's id. stream/items/ids gives them.")
    number = int(found[3]) if found[3] else int(found[1] or found[2], 16)
    return number if 0 < number <= _LARGEST_ID else 0


def stream_id(stream: Stream) -> str:
    if stream.kind in ("feed", "label"):
        return ("feed/" if stream.kind == "feed" else _LABEL) + stream.name
    return STATE + ("reading-list" if stream.kind == "all" else stream.kind)


def stream(id: str) -> Stream:
    """A feed may be named by its address here. States that R4 lacks, such as `broadcast`, hold nothing."""
    if not (found := _STREAM_ID.fullmatch(id.strip())):
        raise R4Error("That is not a stream's id. One starts with feed/, user/-/label/ or user/-/state/com.google/.")
    feed, label, state = found.groups()
    if state:
        return _STATES.get(state, Stream("nothing"))
    return Stream("feed", feed) if feed else Stream("label", " ".join(label.split()))


def label(id: str) -> str:
    if (named := stream(id)).kind != "label" or not named.name:
        raise R4Error(f"Name a folder or label as {_LABEL}NAME.")
    return named.name


def inert(title: str) -> str:
    """Some apps read a title as HTML and others as text. Full-width signs, which FreshRSS uses too, suit both."""
    return _LOOKS_LIKE_MARKUP.sub(lambda sign: "＜" if sign[0] == "<" else "＆", title)
